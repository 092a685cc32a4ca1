"""Restore a backup into an empty installation, embedded or production."""

import os
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from accounts.models import Researcher, Workspace
from datasets.storage import files
from linkage import InputError
from linky.backups.database import get_historical_models, replace_rows
from linky.backups.manifest import STORAGE_PREFIXES, Backup
from linky.server.home import SECRET_KEY_FILE
from linky.server.host import check_not_serving
from linky.server.manifest import Migration, build_manifest, get_applied_migrations, write_manifest


def restore_backup(directory: Path) -> None:
    """Load the backup in `directory` and migrate it. If loading fails, the installation stays empty."""
    if Researcher.objects.exists() or Workspace.objects.exists():
        raise InputError(
            "This installation is not empty. Restore into a new LINKY_HOME, database and bucket."
        )
    check_not_serving()
    backup = Backup.load_verified(directory)
    if os.environ.get("LINKY_SECRET_KEY") and backup.secret_key != settings.SECRET_KEY:
        raise InputError(
            "LINKY_SECRET_KEY is not the backup's key. "
            f"Set it to the content of {directory / SECRET_KEY_FILE}."
        )
    # Write the manifest first, so that files left by a killed restore are orphans of this database.
    _install_secret_key(settings.SECRET_KEY)
    _delete_stored_files()
    try:
        with ExitStack() as rollback:
            rollback.callback(_delete_stored_files)
            rollback.callback(_install_secret_key, settings.SECRET_KEY)
            files.upload_files(backup.list_stored_files())
            _install_secret_key(backup.secret_key)
            os.sync()
            _unapply_newer_migrations(backup.migrations)
            with transaction.atomic(), connection.wrap_database_errors:
                replace_rows(get_historical_models(backup.migrations), directory / "tables")
            rollback.pop_all()
    except DatabaseError as error:
        raise InputError(f"The database rejected the backup, and nothing was restored: {error}") from None
    call_command("migrate", verbosity=0, skip_checks=True)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _delete_stored_files() -> None:
    files.delete_files(
        *(f"{prefix}/{name}" for prefix in STORAGE_PREFIXES for name in files.list_names(prefix))
    )


def _install_secret_key(secret_key: str) -> None:
    """Record `secret_key` in the storage manifest, and in LINKY_HOME unless the environment provides it."""
    if not os.environ.get("LINKY_SECRET_KEY"):
        (settings.LINKY_HOME / SECRET_KEY_FILE).write_text(secret_key)
    write_manifest(build_manifest(secret_key))


def _unapply_newer_migrations(migrations: set[Migration]) -> None:
    """Revert the schema to `migrations`, so that the rows load unchanged and later migrations update them."""
    for app in sorted({app for app, _ in get_applied_migrations() - migrations}):
        latest_name = max((name for label, name in migrations if label == app), default=None)
        MigrationExecutor(connection).migrate([(app, latest_name)])
