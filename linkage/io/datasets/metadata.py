"""Read and write dataset.json, which holds the names and profile URL patterns of the networks."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linkage.dataset import SIDES, Dataset
from linkage.exceptions import InputError
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.json import parse_json

METADATA_FILE = "dataset.json"
_EXAMPLE = '{"source": {"name": "Twitter", "profile_urls": ["twitter.com/{username}"]}, "target": ...}'
_MAX_NAME_LENGTH = 100
_MAX_URL_PATTERNS = 20
_MAX_URL_LENGTH = 200


@dataclass(frozen=True)
class DatasetMetadata:
    # Both are keyed by side.
    names: dict[str, str]
    profile_urls: dict[str, tuple[str, ...]]
    synthetic: bool


def read_metadata(path: Path) -> DatasetMetadata:
    """Return the metadata at `path`, or the defaults if the file does not exist."""
    content = parse_json(InputFile(path, METADATA_FILE)) if path.is_file() else {}
    if not isinstance(content, dict):
        raise InputError(f"expected {_EXAMPLE}", METADATA_FILE)
    names = {}
    profile_urls = {}
    for side in SIDES:
        fields = content.get(side, {})
        fields = {"name": fields} if isinstance(fields, str) else fields
        if not isinstance(fields, dict):
            raise InputError(f"expected {_EXAMPLE}", METADATA_FILE)
        names[side] = _parse_name(side, fields)
        profile_urls[side] = _parse_profile_urls(side, fields)
    return DatasetMetadata(names, profile_urls, content.get("synthetic") is True)


def _parse_name(side: str, fields: dict[str, Any]) -> str:
    name = fields.get("name") or side.title()
    if not (isinstance(name, str) and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        message = f"the name of the {side} must be one line of at most {_MAX_NAME_LENGTH} characters."
        raise InputError(message, METADATA_FILE)
    return name


def _parse_profile_urls(side: str, fields: dict[str, Any]) -> tuple[str, ...]:
    patterns = fields.get("profile_urls", fields.get("profile_url", []))
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not (
        isinstance(patterns, list)
        and len(patterns) <= _MAX_URL_PATTERNS
        and all(map(_is_url_pattern, patterns))
    ):
        raise InputError(
            f"each of the {side}'s profile_urls (at most {_MAX_URL_PATTERNS}) must hold {{username}} or "
            f"{{id}} once.",
            METADATA_FILE,
        )
    return tuple(patterns)


def _is_url_pattern(value: object) -> bool:
    if not (isinstance(value, str) and value.isprintable() and len(value) <= _MAX_URL_LENGTH):
        return False
    return value.count("{username}") + value.count("{id}") == 1


def write_metadata(dataset: Dataset, directory: Path) -> None:
    """Write the metadata of `dataset` to dataset.json in `directory`."""
    content: dict[str, object] = {
        side: {"name": network.name, "profile_urls": network.profile_urls}
        for side, network in dataset.networks.items()
    }
    if dataset.synthetic:
        content["synthetic"] = True
    text = json.dumps(content, indent=2, ensure_ascii=False)
    (directory / METADATA_FILE).write_text(f"{text}\n", encoding="utf-8")
