"""Read a command's input dataset, and validate and write its output files."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from linkage import Dataset, InputError, read_dataset, unpacked
from linky.cli.output import print_notes, show_progress


def load_dataset(path: Path, **read_options: Any) -> Dataset:
    """Read the dataset at `path` with `read_options`, showing progress and printing its notes."""
    with show_progress("Reading the dataset") as progress:
        dataset = read_dataset(path, progress, **read_options)
    print_notes(dataset.notes)
    return dataset


@contextmanager
def open_dataset(path: Path, **read_options: Any) -> Iterator[Dataset]:
    """Yield the dataset at `path`. A zip stays extracted within the block, so its images can be read."""
    with ExitStack() as stack:
        with show_progress("Unpacking the dataset"):
            directory = stack.enter_context(unpacked(path))
        yield load_dataset(directory, **read_options)


def check_empty_directory(directory: Path) -> None:
    """Raise InputError unless `directory` is absent or empty: existing files would join the new dataset."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError("the output path must be a new or empty directory.", str(directory))


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` only if the block completes without an exception."""
    if path.is_dir():
        raise InputError("the output path must be a file, but is a directory.", str(path))
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced, so it is written directly.
        with path.open("wb") as device:
            yield device
        return
    final_path = path.resolve()
    if final_path.exists() and not os.access(final_path, os.W_OK):
        raise InputError("cannot be written (Permission denied).", str(path))
    temp_path = final_path.with_name(f".linky-{os.urandom(4).hex()}.part")
    try:
        stream = temp_path.open("wb")
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror}).", str(path)) from None
    try:
        with stream:
            yield stream
        temp_path.replace(final_path)
    finally:
        temp_path.unlink(missing_ok=True)
