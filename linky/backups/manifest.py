"""Write and verify a backup's manifest and checksums."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from django.utils import timezone

from datasets.storage.backends.local import LocalStorage
from linkage import InputError
from linky.server.home import SECRET_KEY_FILE
from linky.server.manifest import Migration, check_version_supported

MANIFEST_FILE = "backup.json"
CHECKSUMS_FILE = "SHA256SUMS"
# The storage prefixes that contain an installation's data.
STORAGE_PREFIXES = ("datasets", "uploads")


@dataclass(frozen=True)
class Backup:
    """A backup directory and the metadata that is needed to restore it."""

    directory: Path
    storage_format: int
    migrations: set[Migration]
    secret_key: str

    def write_manifest(self) -> None:
        """Write the manifest, the secret key and the checksums. Call it after all other files are written."""
        manifest = {
            "format": self.storage_format,
            "made": str(timezone.now()),
            "migrations": sorted(self.migrations),
        }
        (self.directory / MANIFEST_FILE).write_text(json.dumps(manifest) + "\n")
        (self.directory / SECRET_KEY_FILE).write_text(self.secret_key)
        lines = (f"{checksum}  {name}\n" for name, checksum in _compute_checksums(self.directory).items())
        (self.directory / CHECKSUMS_FILE).write_text("".join(lines))

    @classmethod
    def load_verified(cls, directory: Path) -> Backup:
        """Return the backup in `directory`. Raise InputError if it is corrupt or from a newer Linky."""
        if not (directory / MANIFEST_FILE).is_file():
            raise InputError(f"{directory} is not a backup: it has no {MANIFEST_FILE}.")
        try:
            manifest = json.loads((directory / MANIFEST_FILE).read_text())
            # Check the format first, since a newer format may have changed the other keys.
            check_version_supported("The backup", manifest["format"], set())
            migrations = {(app, name) for app, name in manifest["migrations"]}
            check_version_supported("The backup", manifest["format"], migrations)
        except InputError:
            raise
        except ValueError, LookupError, TypeError:
            raise InputError(f"The backup is corrupt: {MANIFEST_FILE} cannot be read.") from None
        _verify_checksums(directory)
        return cls(directory, manifest["format"], migrations, (directory / SECRET_KEY_FILE).read_text())

    def list_stored_files(self) -> dict[str, Path]:
        """Return the path in the backup of each stored file, by storage name."""
        storage = LocalStorage(self.directory / "files")
        names = (name for prefix in STORAGE_PREFIXES for name in storage.list_files(prefix))
        return {name: storage.get_local_path(name) for name in names}


def _verify_checksums(directory: Path) -> None:
    checksums_path = directory / CHECKSUMS_FILE
    if not checksums_path.is_file():
        raise InputError(f"The backup is corrupt: {CHECKSUMS_FILE} is missing.")
    entries = (line.partition("  ") for line in checksums_path.read_text(errors="replace").splitlines())
    expected = {name: checksum for checksum, _, name in entries}
    actual = _compute_checksums(directory)
    for name in sorted(expected.keys() | actual.keys()):
        if name not in actual:
            raise InputError(f"The backup is corrupt: {name} is missing.")
        if name not in expected:
            raise InputError(f"The backup is corrupt: {name} is not in {CHECKSUMS_FILE}.")
        if actual[name] != expected[name]:
            raise InputError(f"The backup is corrupt: {name} has changed.")


def _compute_checksums(directory: Path) -> dict[str, str]:
    def hash_file(name: str) -> str:
        with (directory / name).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    names = sorted(LocalStorage(directory).list_files("").keys() - {CHECKSUMS_FILE})
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(hash_file, names), strict=True))
