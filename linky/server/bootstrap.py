"""Set up Django for a command, and verify that the database and the stored files belong together.

`linky.server.manifest` imports models, so each function imports it after `django.setup()`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import django
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection

from datasets.locks import lock_database
from linkage.exceptions import InputError
from linky.server.home import acquire_file_lock, create_home_directories

_SITE_URL_FILE = "address"


def initialize_installation() -> None:
    """Set up Django, migrate the database, and write the storage manifest if it is absent or outdated."""
    with open_migrated_installation() as manifest:
        from linky.server.manifest import build_manifest, check_secret_key_matches, write_manifest

        check_secret_key_matches(manifest)
        current_manifest = build_manifest(settings.SECRET_KEY)
        if manifest != current_manifest:
            write_manifest(current_manifest)


@contextmanager
def open_installation() -> Iterator[dict[str, Any]]:
    """Set up Django and yield the storage manifest. Raise InputError if a newer Linky wrote the data."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linky.settings")
    django.setup()
    from linky.server.manifest import check_version_supported, get_applied_migrations, read_manifest

    try:
        manifest = read_manifest()
        check_version_supported("This installation", manifest.get("format", 0), get_applied_migrations())
        yield manifest
    except OperationalError as error:
        raise InputError(f"The database is unavailable: {error}") from None
    finally:
        connection.close()


@contextmanager
def open_migrated_installation() -> Iterator[dict[str, Any]]:
    """Migrate the database and yield the storage manifest, blocking other commands' start-up meanwhile."""
    with (
        open_installation(),
        acquire_file_lock(settings.LINKY_HOME, "migrate"),
        lock_database("linky migrate"),
    ):
        from linky.server.manifest import check_database_matches, read_manifest

        call_command("migrate", verbosity=0, skip_checks=True)
        manifest = read_manifest()
        check_database_matches(manifest)
        yield manifest


def save_site_url(url: str) -> None:
    """Record the `url` that the web server listens on, for `get_site_url` in other commands.

    This does not need `django.setup()`, so it can precede the migration.
    """
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linky.settings")
    create_home_directories(settings.LINKY_HOME)
    # Renamed into place, so that a concurrent command never reads an empty file.
    temp_path = settings.LINKY_HOME / f".{_SITE_URL_FILE}.{os.getpid()}"
    temp_path.write_text(url)
    temp_path.replace(settings.LINKY_HOME / _SITE_URL_FILE)


def get_site_url() -> str:
    """Return LINKY_URL if it is set, and otherwise the URL at which this installation was last served."""
    url_path = settings.LINKY_HOME / _SITE_URL_FILE
    return settings.LINKY_URL or (url_path.read_text() if url_path.exists() else "http://127.0.0.1:8000")
