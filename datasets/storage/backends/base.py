"""The interface of a storage back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any, NamedTuple

from django.core.files import File

THREAD_COUNT = 8


class FileInfo(NamedTuple):
    """A stored file's size in bytes, and its modification time as a Unix timestamp."""

    size: int
    modified: float


class StorageBackend(ABC):
    """Stores files under names such as "datasets/ID/upload". A prefix is a name's leading directories."""

    @abstractmethod
    def file_exists(self, name: str) -> bool:
        """Return whether the file `name` is stored."""

    @abstractmethod
    def get_local_path(self, name: str) -> Path:
        """Return a local path for reading `name`. The path does not exist if the file is not stored."""

    @abstractmethod
    def get_local_directory(self, prefix: str) -> Path:
        """Return a local directory for reading all files under `prefix`."""

    @abstractmethod
    def prefetch_files(self, names: Iterable[str]) -> None:
        """Make later calls of `get_local_path` for `names` fast."""

    @abstractmethod
    def download_file(self, name: str, destination: Path) -> None:
        """Copy the file `name` to `destination`. Raises FileNotFoundError if it is not stored."""

    @abstractmethod
    def list_names(self, prefix: str) -> list[str]:
        """Return the sorted relative names of the files and directories directly under `prefix`."""

    @abstractmethod
    def list_files(self, prefix: str) -> dict[str, FileInfo]:
        """Return the files at any depth under `prefix`, by full name."""

    @abstractmethod
    def save_stream(self, name: str, stream: IO[bytes] | File[Any]) -> None:
        """Durably store the content of `stream` under `name`, which must be unused."""

    @abstractmethod
    def upload_file(self, name: str, source: Path) -> None:
        """Atomically store a copy of `source` under `name`. Call `sync_directories` afterwards."""

    @abstractmethod
    def create_temp_path(self, name: str) -> AbstractContextManager[Path]:
        """Yield a path at which to write the content of `name`, for `commit_temp_file`."""

    @abstractmethod
    def commit_temp_file(self, name: str, temp_path: Path) -> None:
        """Atomically store `temp_path` under `name`. Call `sync_directories` afterwards."""

    @abstractmethod
    def sync_directories(self, names: Iterable[str]) -> None:
        """Make the directory entries of the files `names` durable."""

    @abstractmethod
    def write_if_prefix_exists(self, prefix: str, name: str, content: bytes) -> None:
        """Store `content` as `prefix`/`name`, without recreating a `prefix` that was deleted concurrently."""

    @abstractmethod
    def delete_files(self, names: Iterable[str]) -> None:
        """Delete the files or entire prefixes `names`, ignoring those that do not exist."""

    @abstractmethod
    def evict_stale_files(self) -> None:
        """Delete this host's cached copies of deleted files, and enforce the cache's size limit."""


def run_concurrently[T](function: Callable[[T], object], items: Iterable[T]) -> None:
    """Call the I/O-bound `function` for each of `items` in a thread pool, and propagate any exception."""
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        list(pool.map(function, items))
