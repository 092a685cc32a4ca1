"""Read and write stored files by name, with either back end. Every change holds the shared storage lock."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import polars as pl
from django.utils.functional import SimpleLazyObject
from numpy.typing import NDArray

from datasets.locks import lock_storage_shared
from datasets.storage.backends import create_backend
from datasets.storage.backends.base import FileInfo, StorageBackend, run_concurrently

# Files are sorted by key, so reading one identity's rows decodes only one small row group.
ROW_GROUP_SIZE = 20_000

storage = cast(StorageBackend, SimpleLazyObject(create_backend))


class LazyPaths(Mapping[str, Path]):
    """Maps labels to the local paths of stored files. The first lookup downloads all files concurrently."""

    def __init__(self, names_by_label: dict[str, str]) -> None:
        self._names_by_label = names_by_label
        self._is_prefetched = False

    def __getitem__(self, label: str) -> Path:
        if not self._is_prefetched:
            self._is_prefetched = True
            storage.prefetch_files(set(self._names_by_label.values()))
        return get_local_path(self._names_by_label[label])

    def __contains__(self, label: object) -> bool:
        return label in self._names_by_label

    def __iter__(self) -> Iterator[str]:
        return iter(self._names_by_label)

    def __len__(self) -> int:
        return len(self._names_by_label)


def get_local_path(name: str) -> Path:
    """Return a local path for reading `name`. The path does not exist if the file is not stored."""
    return storage.get_local_path(name)


def get_local_directory(prefix: str) -> Path:
    """Return a local directory for reading all files under `prefix`."""
    return storage.get_local_directory(prefix)


def file_exists(name: str) -> bool:
    """Return whether the file `name` is stored."""
    return storage.file_exists(name)


@contextmanager
def write_atomic(name: str) -> Iterator[Path]:
    """Yield a temporary path, whose content is atomically stored under `name` if the block succeeds."""
    with storage.create_temp_path(name) as temp_path:
        yield temp_path
        with lock_storage_shared():
            storage.commit_temp_file(name, temp_path)
            storage.sync_directories([name])


def upload_files(paths_by_name: dict[str, Path]) -> None:
    """Store a copy of each local file of `paths_by_name` under its name."""
    with lock_storage_shared():
        run_concurrently(lambda name: storage.upload_file(name, paths_by_name[name]), paths_by_name)
        storage.sync_directories(paths_by_name)


def write_frame(name: str, frame: pl.DataFrame) -> None:
    """Store `frame` under `name` in Parquet format."""
    # Python writes the file, because polars reports a full disk without an errno.
    buffer = io.BytesIO()
    frame.write_parquet(buffer, row_group_size=ROW_GROUP_SIZE, compression_level=1)
    with write_atomic(name) as temp_path:
        temp_path.write_bytes(buffer.getbuffer())


def write_array(name: str, array: NDArray[Any]) -> None:
    """Store `array` under `name` in NPY format."""
    with write_atomic(name) as temp_path, temp_path.open("wb") as file:
        # For a real file object, NumPy writes from C and reports a full disk without an errno.
        np.save(SimpleNamespace(write=file.write), array)


def map_array(name: str) -> NDArray[Any]:
    """Return the array `name` as a read-only memory map."""
    return np.asarray(np.load(get_local_path(name), mmap_mode="r"))


def scan_frame(name: str) -> pl.LazyFrame:
    """Return a lazy scan of the Parquet file `name`."""
    return pl.scan_parquet(get_local_path(name), glob=False)


def read_frame(name: str) -> pl.DataFrame:
    """Return the Parquet file `name`, loaded in one read so that a concurrent deletion cannot corrupt it."""
    return pl.read_parquet(get_local_path(name).read_bytes())


def get_or_build_frame(prefix: str, name: str, build_frame: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Return the frame cached as `prefix`/`name`, or else call `build_frame` and cache its result."""
    with suppress(FileNotFoundError):
        return read_frame(f"{prefix}/{name}")
    frame = build_frame()
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1)
    # During a backup the frame is not cached, so that the request does not block.
    with lock_storage_shared(blocking=False) as is_acquired:
        if is_acquired:
            storage.write_if_prefix_exists(prefix, name, buffer.getvalue())
    return frame


def list_names(prefix: str) -> list[str]:
    """Return the sorted relative names of the files and directories directly under `prefix`."""
    return storage.list_names(prefix)


def list_files(prefix: str) -> dict[str, FileInfo]:
    """Return the files at any depth under `prefix`, by full name."""
    return storage.list_files(prefix)


def get_total_size(prefix: str) -> int:
    """Return the size in bytes of all files under `prefix`."""
    return sum(info.size for info in list_files(prefix).values())


@lru_cache(maxsize=1024)
def delete_versions_below(prefix: str, version: int) -> None:
    """Delete the entries of `prefix` numbered below `version`. Memoised, to save repeated S3 requests."""
    delete_files(*(f"{prefix}/{name}" for name in list_names(prefix) if int(name) < version))


def delete_files(*names: str) -> None:
    """Delete the files or entire prefixes `names`, ignoring those that do not exist."""
    if names:
        with lock_storage_shared():
            storage.delete_files(names)
