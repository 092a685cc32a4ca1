"""Peak memory measurement and garbage collector settings of the current process."""

import gc
import resource
import sys
from contextlib import suppress
from pathlib import Path


def get_peak_rss() -> int:
    """Return the peak resident set size in bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def reset_peak_rss() -> None:
    """Reset the peak resident set size to the current size. This has an effect only on Linux."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def tune_gc() -> None:
    """Exclude existing objects from garbage collection, and collect less often.

    Call this after start-up. Otherwise, loading many rows rescans every imported module repeatedly.
    """
    gc.freeze()
    gc.set_threshold(50_000)
