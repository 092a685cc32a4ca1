"""One host's LRU cache of the files in an S3 bucket."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from datasets.storage.backends.local import LocalStorage
from linkage.limits import GIGABYTE


class FileCache(LocalStorage):
    """Local copies of stored files. A copy's modification time records its last use."""

    def __init__(self) -> None:
        super().__init__(settings.LINKY_HOME / "fetched")
        self._incoming_directory = self.get_local_path("incoming")
        self._incoming_directory.mkdir(parents=True, exist_ok=True)
        self._last_trimmed_growth_time = 0.0
        # A caller that has received a path may not have opened it yet.
        self._grace_seconds = 10 * settings.LINKY_STALE_SECONDS

    def touch_file(self, name: str) -> bool:
        """Mark the file `name` as recently used, and return whether it is cached."""
        try:
            os.utime(self.get_local_path(name))
        except FileNotFoundError:
            return False
        return True

    @contextmanager
    def add_file(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, and then atomically cache its content under `name`."""
        temp_path = self._incoming_directory / secrets.token_hex(8)
        try:
            yield temp_path
            while temp_path.exists():
                # A concurrent `delete_and_prune` may delete the new directory while it is empty.
                with suppress(FileNotFoundError):
                    self.get_local_path(name).parent.mkdir(parents=True, exist_ok=True)
                    self.commit_temp_file(name, temp_path)
        finally:
            temp_path.unlink(missing_ok=True)

    def enforce_size_limit(self) -> None:
        """Evict the least recently used files until the cache is within LINKY_CACHE_GB."""
        cutoff = time.time() - self._grace_seconds
        partial_files = self.list_files("incoming")
        self.delete_files(name for name, info in partial_files.items() if info.modified < cutoff)
        # Every file passes through this directory, so its modification time is when the cache last grew.
        growth_time = self._incoming_directory.stat().st_mtime
        if growth_time == self._last_trimmed_growth_time:
            return
        cached_files = self.list_files("datasets")
        excess_bytes = sum(info.size for info in cached_files.values()) - settings.LINKY_CACHE_GB * GIGABYTE
        for name, info in sorted(cached_files.items(), key=lambda item: item[1].modified):
            if excess_bytes <= 0 or info.modified > cutoff:
                break
            self.delete_and_prune([name])
            excess_bytes -= info.size
        if excess_bytes <= 0:
            self._last_trimmed_growth_time = growth_time
