"""The storage back end for a local directory."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage

from datasets.storage.backends.base import FileInfo, StorageBackend


class LocalStorage(StorageBackend):
    """Stores each file at its name's path under `directory`."""

    def __init__(self, directory: Path | str) -> None:
        # It rejects names outside the directory, and moves a large upload instead of copying it.
        self._file_system = FileSystemStorage(directory)
        self._directory = Path(self._file_system.location)

    def file_exists(self, name: str) -> bool:
        return self._file_system.exists(name)

    def get_local_path(self, name: str) -> Path:
        return Path(self._file_system.path(name))

    def get_local_directory(self, prefix: str) -> Path:
        return self.get_local_path(prefix)

    def prefetch_files(self, names: Iterable[str]) -> None:
        """Do nothing: all files are local."""

    def download_file(self, name: str, destination: Path) -> None:
        shutil.copyfile(self.get_local_path(name), destination)

    def list_names(self, prefix: str) -> list[str]:
        try:
            return sorted(os.listdir(self.get_local_path(prefix)))  # noqa: PTH208
        except FileNotFoundError:
            return []

    def list_files(self, prefix: str) -> dict[str, FileInfo]:
        file_infos = {}
        for directory, _, names in os.walk(self.get_local_path(prefix)):
            relative_directory = Path(directory).relative_to(self._directory)
            # The name of a temporary file starts with a dot.
            for name in (name for name in names if not name.startswith(".")):
                with suppress(FileNotFoundError):
                    status = Path(directory, name).stat()
                    file_infos[str(relative_directory / name)] = FileInfo(status.st_size, status.st_mtime)
        return file_infos

    def save_stream(self, name: str, stream: IO[bytes] | File[Any]) -> None:
        self._file_system.save(name, stream)
        _sync_to_disk(self.get_local_path(name))
        self.sync_directories([name])

    def upload_file(self, name: str, source: Path) -> None:
        with self.create_temp_path(name) as temp_path:
            shutil.copyfile(source, temp_path)
            self.commit_temp_file(name, temp_path)

    def create_temp_path(self, name: str) -> AbstractContextManager[Path]:
        destination = self.get_local_path(name)
        destination.parent.mkdir(parents=True, exist_ok=True)
        return _create_temp_path_for(destination)

    def commit_temp_file(self, name: str, temp_path: Path) -> None:
        destination = self.get_local_path(name)
        _sync_to_disk(temp_path)
        try:
            temp_path.replace(destination)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # A rename is atomic only within one file system.
            with _create_temp_path_in(destination.parent, destination.suffix) as sibling_path:
                shutil.copyfile(temp_path, sibling_path)
                _sync_to_disk(sibling_path)
                sibling_path.replace(destination)

    def sync_directories(self, names: Iterable[str]) -> None:
        for directory in {directory for name in names for directory in Path(name).parents}:
            _sync_to_disk(self._directory / directory)

    def write_if_prefix_exists(self, prefix: str, name: str, content: bytes) -> None:
        with suppress(FileNotFoundError):
            # Without parents=True, mkdir fails if `prefix` no longer exists.
            for subdirectory in reversed(Path(name).parents[:-1]):
                (self.get_local_path(prefix) / subdirectory).mkdir(exist_ok=True)
            with _create_temp_path_for(self.get_local_path(f"{prefix}/{name}")) as temp_path:
                temp_path.write_bytes(content)
                self.commit_temp_file(f"{prefix}/{name}", temp_path)

    def delete_files(self, names: Iterable[str]) -> None:
        for path in map(self.get_local_path, names):
            if path.is_dir():
                # A file that is written concurrently makes the first pass leave its directory.
                for _ in range(2):
                    shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def delete_and_prune(self, names: Iterable[str]) -> None:
        """Delete the files `names`, and the subdirectories that this leaves empty."""
        for name in names:
            self.get_local_path(name).unlink(missing_ok=True)
            with suppress(OSError):
                for directory in Path(name).parents[:-1]:
                    self.get_local_path(str(directory)).rmdir()

    def evict_stale_files(self) -> None:
        """Do nothing: this back end has no cache."""


def _sync_to_disk(path: Path) -> None:
    """Call fsync on a file or directory, so that no row refers to a missing file after a power failure."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _create_temp_path_for(destination: Path) -> AbstractContextManager[Path]:
    """Use a job's temporary directory, which is deleted even if the job is killed, or else a sibling path."""
    temp_directory = Path(tempfile.gettempdir())
    is_in_job = temp_directory.is_relative_to(settings.LINKY_HOME)
    return _create_temp_path_in(temp_directory if is_in_job else destination.parent, destination.suffix)


@contextmanager
def _create_temp_path_in(directory: Path, suffix: str) -> Iterator[Path]:
    temp_path = directory / f".{secrets.token_hex(8)}{suffix}"
    try:
        yield temp_path
    finally:
        temp_path.unlink(missing_ok=True)
