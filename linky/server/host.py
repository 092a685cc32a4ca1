"""Maintain the host's local files during `linky serve`, and detect a running installation."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event, Thread

from django.conf import settings
from django.db import connection

from datasets.locks import lock_file
from datasets.maintenance import cleanup_host
from linkage import InputError

logger = logging.getLogger(__name__)

_SERVING_LOCK_FILE = ".serving.lock"


@contextmanager
def run_host_maintenance() -> Iterator[None]:
    """Hold the serving lock and clean up local files periodically, since `sweep` may run on another host."""
    stop_event = Event()

    def run_cleanup_loop() -> None:
        while not stop_event.wait(settings.LINKY_STALE_SECONDS / 6):
            _try_cleanup_host()

    with lock_file(settings.LINKY_HOME / _SERVING_LOCK_FILE, shared=True):
        # Runs before any service starts: cached files may contain data erased while this host was offline.
        _try_cleanup_host()
        Thread(target=run_cleanup_loop, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()


def _try_cleanup_host() -> None:
    try:
        with closing(connection):
            cleanup_host()
    except Exception as error:
        logger.warning("Cleaning up this host's local files failed, and will be retried: %r", error)


def check_not_serving() -> None:
    """Raise InputError if Linky is running on this host, or another client is connected to PostgreSQL."""
    if _is_serving_locally() or _has_other_database_clients():
        raise InputError("Linky is running on this installation, or its database is in use. Stop it first.")


def _is_serving_locally() -> bool:
    with lock_file(settings.LINKY_HOME / _SERVING_LOCK_FILE, blocking=False) as is_acquired:
        return not is_acquired


def _has_other_database_clients() -> bool:
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
            " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        return cursor.fetchone() is not None
