"""Locks between processes: file locks on one host, and PostgreSQL advisory locks across hosts.

Each context manager yields whether the lock was acquired, which is always true if `blocking` is set.
"""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection


@contextmanager
def lock_file(path: Path, shared: bool = False, blocking: bool = True) -> Iterator[bool]:
    """Hold an flock on `path`, which is created if it does not exist."""
    operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with path.open("a") as file:
        try:
            fcntl.flock(file, operation if blocking else operation | fcntl.LOCK_NB)
            is_acquired = True
        except BlockingIOError:
            is_acquired = False
        yield is_acquired


@contextmanager
def lock_database(name: str, shared: bool = False, blocking: bool = True) -> Iterator[bool]:
    """Hold the PostgreSQL advisory lock `name`. On SQLite, which serves one host, this locks nothing."""
    if connection.vendor != "postgresql":
        yield True
        return
    suffix = "_shared" if shared else ""
    function = "pg_advisory_lock" if blocking else "pg_try_advisory_lock"
    # The blocking functions return void.
    is_acquired = _call_lock_function(function + suffix, name) is not False
    try:
        yield is_acquired
    finally:
        if is_acquired:
            _call_lock_function("pg_advisory_unlock" + suffix, name)


def lock_storage_shared(blocking: bool = True) -> AbstractContextManager[bool]:
    """Hold the storage lock in shared mode, as every process must while it changes stored files."""
    return _lock_installation("files", shared=True, blocking=blocking)


def lock_storage_exclusive() -> AbstractContextManager[bool]:
    """Block all changes to stored files on all hosts, so that a backup can copy a consistent state."""
    return _lock_installation("files", shared=False, blocking=True)


def lock_uploads(shared: bool, blocking: bool = True) -> AbstractContextManager[bool]:
    """Hold the lock that a request shares from storing an upload until the upload's job is committed."""
    return _lock_installation("uploads", shared, blocking)


def _lock_installation(name: str, shared: bool, blocking: bool) -> AbstractContextManager[bool]:
    if connection.vendor == "postgresql":
        return lock_database(f"linky {name}", shared, blocking)
    return lock_file(settings.LINKY_HOME / f".{name}.lock", shared, blocking)


def _call_lock_function(function: str, name: str) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtext(%s))", [name])
        return cursor.fetchone()[0]
