"""Read and write a solution's training record: a JSON sidecar file, or variables beside its arrays."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from linkage.exceptions import InputError
from linkage.training_record import ID_PAIRS_SCHEMA, TrainingRecord

SIDECAR_SUFFIX = ".training.json"
FINGERPRINT_VARIABLE = "training_fingerprint"
MAX_SIDECAR_BYTES = 2**27
_FORMAT_VERSION = 1


def get_sidecar_path(solution_path: Path) -> Path:
    """Return the path of the sidecar of `solution_path`, which compressing the file does not change."""
    path = solution_path.resolve()
    return path.parent / (path.name.removesuffix(".gz") + SIDECAR_SUFFIX)


def serialize_training_record(record: TrainingRecord) -> bytes:
    """Return the content of the sidecar file for `record`."""
    content = {
        "format": _FORMAT_VERSION,
        "fingerprint": record.fingerprint,
        "details": record.details,
        "pairs": None if record.pairs is None else record.pairs.rows(),
    }
    return json.dumps(content).encode()


def read_sidecar(solution_path: Path) -> TrainingRecord | None:
    """Return the training record beside `solution_path`, or None if there is none."""
    path = get_sidecar_path(solution_path)
    return read_training_record(path) if path.is_file() else None


def read_training_record(path: Path) -> TrainingRecord:
    """Read the sidecar file at `path`."""
    with path.open("rb") as stream:
        return parse_training_record(stream.read(MAX_SIDECAR_BYTES + 1), path.name)


def parse_training_record(data: bytes, file: str) -> TrainingRecord:
    """Parse the `data` of the sidecar called `file`. Raise InputError if it is invalid or was edited."""
    if len(data) > MAX_SIDECAR_BYTES:
        raise InputError(f"a training record may have at most {MAX_SIDECAR_BYTES // 2**20} MB.", file)
    invalid_error = InputError(
        f"this is not a training record of format {_FORMAT_VERSION}, or it is damaged.",
        file,
    )
    try:
        content = json.loads(data)
    except ValueError, RecursionError:
        raise invalid_error from None
    match content:
        case {"format": 1, "fingerprint": str(fingerprint), "details": dict(details), "pairs": None}:
            return TrainingRecord(fingerprint, None, details)
        case {"format": 1, "fingerprint": str(fingerprint), "details": dict(details), "pairs": list(rows)}:
            if all(map(_is_id_pair, rows)):
                record = TrainingRecord.from_pairs(pl.DataFrame(rows, ID_PAIRS_SCHEMA, orient="row"), details)
                if record.fingerprint == fingerprint:
                    return record
    raise invalid_error


def _is_id_pair(row: object) -> bool:
    """Return whether `row` is a list of two strings without the lone surrogates that JSON permits."""
    match row:
        case [str(source), str(target)]:
            return not re.search("[\ud800-\udfff]", source + target)
    return False


def extract_fingerprint(variables: Mapping[str, Any]) -> TrainingRecord | None:
    """Return the record for the variable `training_fingerprint`, or None if `variables` lacks it."""
    if FINGERPRINT_VARIABLE not in variables:
        return None
    values = np.asarray(variables[FINGERPRINT_VARIABLE]).ravel()
    if len(values) != 1 or not re.fullmatch("[0-9a-f]{64}", str(values[0])):
        raise InputError("expected the 64 hexadecimal digits from the exported arrays.", FINGERPRINT_VARIABLE)
    return TrainingRecord(str(values[0]))
