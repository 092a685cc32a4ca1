"""Print progress and notes to stderr."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from linkage.parse_report import Note
from linkage.utils.progress import ProgressCallback, ignore_progress


@contextmanager
def show_progress(initial_activity: str) -> Iterator[ProgressCallback]:
    """Yield a callback that updates a transient progress line, shown only if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    # Imported lazily to keep the start-up of non-interactive runs fast.
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    # The activity may contain user input, which must not be parsed as markup.
    activity_column = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), TimeElapsedColumn(), TaskProgressColumn(), activity_column)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(initial_activity, total=None)

        def update_progress(fraction: float, activity: str) -> None:
            # rich stops the elapsed time at 100%.
            display.update(task, total=1, completed=min(fraction, 0.99), description=activity)

        yield update_progress


def print_notes(notes: Iterable[Note | str]) -> None:
    """Print each of `notes` on its own line of stderr."""
    for note in notes:
        text = note.format_with_examples() if isinstance(note, Note) else note
        print(f"linky: note: {text}", file=sys.stderr)
