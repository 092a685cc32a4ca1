"""The temporary files of requests. Each is locked while in use, so that an orphan is recognised at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler

from datasets.locks import lock_file

_DIRECTORY_SUFFIX = ".export"
# Django names an upload's file NAME.upload.EXTENSION.
_LOCKED_SUFFIXES = {_DIRECTORY_SUFFIX, ".upload"}


class LockingUploadHandler(TemporaryFileUploadHandler):
    """Streams an upload to a temporary file, which stays locked until it is closed."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        with _lock_creation(shared=True):
            super().new_file(*args, **kwargs)
            fcntl.flock(self.file.fileno(), fcntl.LOCK_SH)


@contextmanager
def create_locked_directory() -> Iterator[Path]:
    """Yield a temporary directory that is locked until it is deleted."""
    with ExitStack() as stack:
        with _lock_creation(shared=True):
            name = stack.enter_context(
                TemporaryDirectory(_DIRECTORY_SUFFIX, dir=settings.FILE_UPLOAD_TEMP_DIR)
            )
            fcntl.flock(stack.enter_context(_open_descriptor(Path(name))), fcntl.LOCK_SH)
        yield Path(name)


def is_lockable(path: Path) -> bool:
    """Return whether `path` is named like the temporary files and directories of this module."""
    return not _LOCKED_SUFFIXES.isdisjoint(path.suffixes)


def is_locked(path: Path) -> bool:
    """Return whether a running process uses the lockable `path`."""
    with _lock_creation(shared=False), _open_descriptor(path) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _lock_creation(shared: bool) -> AbstractContextManager[bool]:
    """Hold the lock that keeps `is_locked` from running between a file's creation and its locking."""
    return lock_file(settings.LINKY_HOME / ".scratch.lock", shared)


@contextmanager
def _open_descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
