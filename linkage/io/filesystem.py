"""List the files of a dataset or solution directory."""

import re
from pathlib import Path

from linkage.dataset import SIDES
from linkage.exceptions import InputError

_MAX_DEPTH = 30
_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_DOCUMENTATION_NAME = re.compile(
    r"^(read_?me|licen[cs]e|copying|citation(\.(cff|txt))?$|changelog|notes?\b|requirements|makefile)"
    r"|^(statistics|stats)(\.txt)?$"
    r"|\.(md|rst|pdf|docx?|html?|bib|tex|py|ipynb|m|r|sh|java|log|ya?ml|toml|metadata)$"
)


def list_entries(directory: Path) -> list[Path]:
    """Return the sorted entries of `directory`, without hidden files and those of the operating system."""
    paths = sorted(directory.iterdir()) if directory.is_dir() else []
    return [
        path for path in paths if not path.name.startswith((".", "~$")) and path.name not in _SYSTEM_FILES
    ]


def list_files(directory: Path, depth: int = 0) -> list[Path]:
    """Return the files under `directory`, recursively."""
    if depth > _MAX_DEPTH:
        raise InputError(f"Directories may be nested at most {_MAX_DEPTH} deep.")
    files = []
    for path in list_entries(directory):
        if path.is_dir():
            files += list_files(path, depth + 1)
        elif path.is_file():
            files.append(path)
    return files


def find_entry(directory: Path, name: str) -> Path:
    """Return the entry of `directory` called `name` in any letter case. The path may not exist."""
    return next((path for path in list_entries(directory) if path.name.lower() == name), directory / name)


def skip_wrapper_directories(directory: Path) -> Path:
    """Descend from `directory` while its only content is one subdirectory, as is common in a zip."""
    for _ in range(_MAX_DEPTH):
        content = [
            path for path in list_entries(directory) if path.is_dir() or not is_documentation_file(path)
        ]
        if len(content) != 1 or not content[0].is_dir() or content[0].name.lower() in (*SIDES, "splits"):
            break
        directory = content[0]
    return directory


def is_documentation_file(path: Path) -> bool:
    """Return whether `path` is named like the documents and scripts that accompany published data."""
    return bool(_DOCUMENTATION_NAME.search(path.name.lower()))
