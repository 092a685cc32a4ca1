"""Create a backup of a running installation.

The stored files are first copied without a lock. The exclusive storage lock is then held only to open a
database snapshot and copy the remaining changes. The result is crash-consistent, and after a restore periodic
maintenance completes the operations that were in progress.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings

from datasets.locks import lock_storage_exclusive
from datasets.storage import files
from datasets.storage.backends.base import FileInfo, run_concurrently
from datasets.storage.backends.local import LocalStorage
from linkage import InputError
from linky.backups.database import get_historical_models, open_snapshot, write_tables
from linky.backups.manifest import STORAGE_PREFIXES, Backup
from linky.server.manifest import (
    STORAGE_FORMAT,
    check_database_matches,
    check_secret_key_matches,
    get_applied_migrations,
)


def create_backup(output_directory: Path, storage_manifest: dict[str, Any]) -> None:
    """Back up the installation that `storage_manifest` describes, creating `output_directory` atomically."""
    _validate_output_directory(output_directory)
    migrations = get_applied_migrations()
    if not migrations:
        raise InputError("There is no installation to back up. Check LINKY_HOME and DATABASE_URL.")
    check_database_matches(storage_manifest)
    check_secret_key_matches(storage_manifest)

    with TemporaryDirectory(prefix=f".{output_directory.name}-", dir=output_directory.parent) as temp_name:
        temp_directory = Path(temp_name)
        staging_directory = temp_directory / "backup"
        staging_directory.mkdir(mode=0o700)
        mirror = StorageMirror(staging_directory / "files")
        # The second pass copies the files written during the first, which shortens the locked pass.
        for _ in range(2):
            mirror.sync_files()
        with ExitStack() as stack:
            with lock_storage_exclusive():
                create_cursor = stack.enter_context(open_snapshot(temp_directory))
                mirror.sync_files()
            write_tables(create_cursor, get_historical_models(migrations), staging_directory / "tables")
        if get_applied_migrations() != migrations:
            raise InputError("The database was migrated during the backup. Run linky backup again.")
        storage_format = storage_manifest.get("format", STORAGE_FORMAT)
        Backup(staging_directory, storage_format, migrations, settings.SECRET_KEY).write_manifest()
        os.sync()
        staging_directory.rename(output_directory)


def _validate_output_directory(directory: Path) -> None:
    if directory.exists():
        raise InputError(f"The backup directory must not exist yet, got {directory}.")
    if not directory.parent.is_dir():
        raise InputError(f"The backup directory's parent, {directory.parent}, does not exist.")
    if directory.resolve().is_relative_to(settings.LINKY_HOME):
        raise InputError(
            f"The backup directory must be outside LINKY_HOME ({settings.LINKY_HOME}), got {directory}."
        )


class StorageMirror:
    """An incrementally updated copy of the stored files in a local `directory`."""

    def __init__(self, directory: Path) -> None:
        self._destination = LocalStorage(directory)
        self._copied_files: dict[str, FileInfo] = {}

    def sync_files(self) -> None:
        """Delete the copies of removed or changed files, and copy the files that are missing."""
        stored_files = {
            name: file_info
            for prefix in STORAGE_PREFIXES
            for name, file_info in files.list_files(prefix).items()
        }
        outdated_names = [
            name for name, file_info in self._copied_files.items() if stored_files.get(name) != file_info
        ]
        self._destination.delete_and_prune(outdated_names)
        for name in outdated_names:
            del self._copied_files[name]

        def copy_file(name: str) -> None:
            path = self._destination.get_local_path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            # Unless the storage lock is held, the file may have been deleted since it was listed.
            with suppress(FileNotFoundError):
                files.storage.download_file(name, path)
                self._copied_files[name] = stored_files[name]

        run_concurrently(copy_file, stored_files.keys() - self._copied_files.keys())
