"""Progress reporting for long-running functions."""

from collections.abc import Callable

# Receives the completed fraction, in [0, 1], and a description of the current activity.
ProgressCallback = Callable[[float, str], None]


def ignore_progress(fraction: float, activity: str) -> None:
    """Discard a progress report. This is the default callback."""


def scale_progress(progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return the callback for a step that covers the range [`start`, `end`] of `progress`."""
    return lambda fraction, activity: progress(start + fraction * (end - start), activity)
