"""A per-process LRU cache of data read from one network of one dataset revision."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from threading import Lock, Thread
from typing import Any, NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import Error, connection

from datasets.models import Dataset

MAX_ENTRIES = 24


class CacheKey(NamedTuple):
    """Identifies the result of one loader for one network of one revision."""

    dataset_id: UUID
    revision: int
    side: str
    loader: Callable[..., Any]


# Ordered from the least to the most recently used.
entries: dict[CacheKey, Any] = {}
_entries_lock = Lock()
# Each keystroke in a search field is a request. Without these locks, each would load the same data.
_loader_locks: dict[Callable[..., Any], Lock] = {}


def get_or_load[T](loader: Callable[[Dataset, str], T], dataset: Dataset, side: str) -> T:
    """Return `loader(dataset, side)`, from the cache if it has the result for the dataset's revision."""
    key = CacheKey(dataset.pk, dataset.revision, side, loader)
    with _loader_locks.setdefault(loader, Lock()):
        value: T | None = entries.get(key)
        if value is None:
            value = loader(dataset, side)
        with _entries_lock:
            _start_eviction_thread()
            entries.pop(key, None)
            entries[key] = value
            if len(entries) > MAX_ENTRIES:
                del entries[next(iter(entries))]
    return value


def evict_stale_entries() -> None:
    """Evict the entries of deleted datasets and of superseded revisions."""
    with _entries_lock:
        dataset_ids = {key.dataset_id for key in entries}
        datasets = Dataset.objects.filter(pk__in=dataset_ids, state=Dataset.State.READY)
        revisions = dict(datasets.values_list("pk", "revision"))
        for key in [key for key in entries if revisions.get(key.dataset_id) != key.revision]:
            del entries[key]


@cache
def _start_eviction_thread() -> None:
    """Poll for stale entries: erasures run in another process, and no later request may use the dataset."""

    def evict_periodically() -> None:
        while True:
            time.sleep(settings.LINKY_STALE_SECONDS / 6)
            with suppress(Error), closing(connection):
                evict_stale_entries()

    Thread(target=evict_periodically, daemon=True).start()
