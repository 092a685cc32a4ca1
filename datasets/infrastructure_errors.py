"""Recognise failures that are neither invalid input nor a bug: a full disk, lack of memory, an outage.

An exception's message is never inspected, since it can quote a researcher's data.
"""

import errno
import mmap
import shutil
import sqlite3
import time
from collections.abc import Callable
from enum import Enum

from django import db
from django.conf import settings

from datasets.exceptions import StorageUnavailableError
from linkage import InputError

# Reserved for the database, which needs disk space even to record a failure or to delete rows.
RESERVED_BYTES = 64 * 2**20
# More than a thread's stack or a shared library needs.
MEMORY_PROBE_BYTES = 256 * 2**20
RETRY_DELAY = 0.2


class InfrastructureFailure(Enum):
    """A failure of the host or of a service. The lower-case member name is its REST error code."""

    FULL_DISK = "The server's disk is full."
    NO_MEMORY = "The server ran out of memory."
    NO_DATABASE = "The database is unavailable."
    NO_STORAGE = "The file storage is unavailable."

    @property
    def is_outage(self) -> bool:
        """Whether a service is unavailable, so that a later retry may succeed."""
        return self in (InfrastructureFailure.NO_DATABASE, InfrastructureFailure.NO_STORAGE)

    @property
    def message_with_hint(self) -> str:
        """The message, followed by what the researcher can do."""
        return f"{self.value} {_HINTS.get(self, 'Try again later.')}"


_HINTS = {
    InfrastructureFailure.FULL_DISK: (
        "Delete what you no longer need, or ask the operator for more disk space, and try again."
    ),
    InfrastructureFailure.NO_MEMORY: "Try again with less data, or ask the operator for more memory.",
}
_FAILURES_BY_ERRNO: dict[int | None, InfrastructureFailure] = {
    errno.ENOSPC: InfrastructureFailure.FULL_DISK,
    errno.EDQUOT: InfrastructureFailure.FULL_DISK,
    errno.ENOMEM: InfrastructureFailure.NO_MEMORY,
}
_FAILURES_BY_SQLSTATE = {"53100": InfrastructureFailure.FULL_DISK, "53200": InfrastructureFailure.NO_MEMORY}
# Connection exception, transaction rollback (deadlock), insufficient resources and server shutdown.
_OUTAGE_SQLSTATE_PREFIXES = ("08", "40", "53", "57P")


def classify_error(error: BaseException | None) -> InfrastructureFailure | None:
    """Return the infrastructure failure that caused `error`, or None.

    The entire exception chain is examined, since a file reader reports any failure as an InputError.
    """
    causes = _list_causes(error)
    # Native libraries and Thread.start report an exhausted resource with neither an errno nor a specific
    # exception type, so the host is probed for the errors that remain unclassified.
    return _classify_causes(causes) or (_probe_host() if causes else None)


def check_free_disk_space() -> None:
    """Raise OSError (ENOSPC) if less than RESERVED_BYTES are free under LINKY_HOME."""
    if _is_disk_full():
        raise OSError(errno.ENOSPC, f"Less than {RESERVED_BYTES:,} bytes are free under LINKY_HOME")


def retry_on_database_error[T](operation: Callable[[], T]) -> T:
    """Call `operation`, which must be idempotent, until the database is available for it."""
    while True:
        try:
            return operation()
        except db.Error as error:
            if db.connection.in_atomic_block or not _classify_causes(_list_causes(error)):
                raise
        db.connection.close()
        time.sleep(RETRY_DELAY)


def _list_causes(error: BaseException | None) -> list[BaseException]:
    """Return the exceptions in the chain of `error`, except InputErrors."""
    causes = []
    while error:
        if not isinstance(error, InputError):
            causes.append(error)
        error = error.__cause__ or error.__context__
    return causes


def _classify_causes(causes: list[BaseException]) -> InfrastructureFailure | None:
    return next(filter(None, map(_classify_exception, causes)), None)


def _classify_exception(error: BaseException) -> InfrastructureFailure | None:
    if isinstance(error, StorageUnavailableError):
        return InfrastructureFailure.NO_STORAGE
    if isinstance(error, MemoryError):
        return InfrastructureFailure.NO_MEMORY
    if isinstance(error, OSError):
        return _FAILURES_BY_ERRNO.get(error.errno)
    if isinstance(error, db.connection.Database.Error):  # type: ignore[attr-defined]
        if isinstance(error, sqlite3.Error):
            return _classify_sqlite_error(error)
        return _classify_postgresql_error(error)
    return None


def _classify_sqlite_error(error: sqlite3.Error) -> InfrastructureFailure | None:
    name = getattr(error, "sqlite_errorname", "")
    if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
        return InfrastructureFailure.FULL_DISK
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return InfrastructureFailure.NO_DATABASE
    return None


def _classify_postgresql_error(error: BaseException) -> InfrastructureFailure | None:
    sqlstate = getattr(error, "sqlstate", None) or ""
    if sqlstate in _FAILURES_BY_SQLSTATE:
        return _FAILURES_BY_SQLSTATE[sqlstate]
    is_operational = isinstance(error, db.connection.Database.OperationalError)  # type: ignore[attr-defined]
    # A lost connection has no SQLSTATE.
    if (is_operational and not sqlstate) or sqlstate.startswith(_OUTAGE_SQLSTATE_PREFIXES):
        return InfrastructureFailure.NO_DATABASE
    return None


def _probe_host() -> InfrastructureFailure | None:
    """Return the resource that is exhausted at this moment, if any."""
    try:
        # The pages are never touched, so this reserves address space and uses no memory.
        mmap.mmap(-1, MEMORY_PROBE_BYTES, mmap.MAP_PRIVATE).close()
    except OSError:
        return InfrastructureFailure.NO_MEMORY
    return InfrastructureFailure.FULL_DISK if _is_disk_full() else None


def _is_disk_full() -> bool:
    return shutil.disk_usage(settings.LINKY_HOME).free < RESERVED_BYTES
