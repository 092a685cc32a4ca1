"""Read, write and verify the storage manifest: the file format, and fingerprints of the database and key.

Without this check, maintenance against the wrong database would delete every stored file as orphaned.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils.crypto import salted_hmac

from datasets.models import Dataset
from datasets.storage import files
from linkage import InputError

# Increment with any change to the stored files that an earlier Linky would misread.
STORAGE_FORMAT = 1
MANIFEST_FILE = "linky.json"
# Stored fingerprints depend on this value. It is not a module path, and must never change.
_KEY_FINGERPRINT_SALT = "linky.installation"

# An app label and a migration name.
Migration = tuple[str, str]


def read_manifest() -> dict[str, Any]:
    """Return the storage manifest, or an empty dictionary if the storage has none."""
    # Bypass the local cache: the manifest is the only mutable stored file.
    with TemporaryDirectory() as temp_directory:
        local_path = Path(temp_directory, MANIFEST_FILE)
        try:
            files.storage.download_file(MANIFEST_FILE, local_path)
        except FileNotFoundError:
            return {}
        content = local_path.read_bytes()
    with suppress(ValueError):
        manifest = json.loads(content)
        if isinstance(manifest, dict) and isinstance(manifest.get("format"), int):
            return manifest
    raise InputError(
        f"{MANIFEST_FILE} in {_describe_storage_location()} is corrupt. Delete it, and Linky recreates it."
    )


def build_manifest(secret_key: str) -> dict[str, Any]:
    """Return the manifest for the current format and database, and for `secret_key`."""
    return {
        "format": STORAGE_FORMAT,
        "database": _fingerprint_database(),
        "key": _fingerprint_key(secret_key),
    }


def write_manifest(manifest: dict[str, Any]) -> None:
    """Replace the stored manifest with `manifest` atomically."""
    with files.write_atomic(MANIFEST_FILE) as temp_path:
        temp_path.write_text(json.dumps(manifest, indent=2) + "\n")


def get_applied_migrations() -> set[Migration]:
    """Return the migrations that the database records as applied."""
    return set(MigrationRecorder(connection).applied_migrations())


def check_version_supported(subject: str, storage_format: int, migrations: set[Migration]) -> None:
    """Raise InputError about `subject` if `storage_format` or any of `migrations` is from a newer Linky."""
    if storage_format > STORAGE_FORMAT:
        raise InputError(
            f"{subject} has storage format {storage_format}, and this Linky reads formats up to "
            f"{STORAGE_FORMAT}. Upgrade Linky."
        )
    known_migrations = set(MigrationLoader(None).disk_migrations)
    known_apps = {app for app, _ in known_migrations}
    unknown = sorted((app, name) for app, name in migrations - known_migrations if app in known_apps)
    if unknown:
        raise InputError(
            f"{subject} was written by a newer Linky: the migration {'.'.join(unknown[0])} is unknown. "
            "Upgrade Linky."
        )


def check_database_matches(manifest: dict[str, Any]) -> None:
    """Raise InputError unless the stored files, described by `manifest`, belong to the current database."""
    if manifest:
        is_match = manifest.get("database") == _fingerprint_database()
    else:
        stored_ids = set(files.list_names("datasets"))
        states = dict(Dataset.objects.values_list("pk", "state"))
        is_new = not stored_ids and Dataset.State.READY not in states.values()
        is_match = is_new or bool(stored_ids & set(map(str, states)))
    if not is_match:
        raise InputError(
            f"The database and the files in {_describe_storage_location()} are not of the same installation. "
            "Check DATABASE_URL, S3_URL and LINKY_HOME. To move an installation, use linky backup and "
            "linky restore."
        )


def check_secret_key_matches(manifest: dict[str, Any]) -> None:
    """Raise InputError if `manifest` was written with a different secret key."""
    if manifest.get("key") not in (None, _fingerprint_key(settings.SECRET_KEY)):
        raise InputError(
            "The secret key does not match this installation's. Set LINKY_SECRET_KEY to its value on the "
            "first host, or to the content of the file secret-key in that host's LINKY_HOME."
        )


def _fingerprint_database() -> str:
    """Return the time of the first migration, which a dump preserves and no other database shares."""
    return str(MigrationRecorder(connection).migration_qs.earliest("pk").applied.isoformat())


def _fingerprint_key(secret_key: str) -> str:
    return salted_hmac(_KEY_FINGERPRINT_SALT, "", secret_key, algorithm="sha256").hexdigest()[:16]


def _describe_storage_location() -> str:
    return "the bucket" if settings.S3_URL else str(settings.MEDIA_ROOT)
