"""Create LINKY_HOME, the directory that contains an installation's data and its secret key."""

import secrets
from contextlib import AbstractContextManager
from pathlib import Path

from datasets.locks import lock_file

SECRET_KEY_FILE = "secret-key"


def create_home_directories(home: Path) -> None:
    """Create `home` and its subdirectories, accessible to their owner only."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("database", "files", "broker", "scratch"):
        (home / name).mkdir(mode=0o700, exist_ok=True)


def acquire_file_lock(home: Path, name: str) -> AbstractContextManager[bool]:
    """Hold the exclusive lock `name` in `home`, so that concurrent commands do one-time work only once."""
    return lock_file(home / f".{name}.lock")


def get_or_create_secret_key(home: Path) -> str:
    """Return the secret key stored in `home`, generating it on first use."""
    key_path = home / SECRET_KEY_FILE
    with acquire_file_lock(home, "secret-key"):
        key_path.touch(mode=0o600)
        if not key_path.read_text():
            key_path.write_text(secrets.token_urlsafe(50))
        return key_path.read_text()
