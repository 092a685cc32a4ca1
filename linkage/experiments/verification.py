"""Compare a repeated experiment with its stored results."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from linkage.exceptions import InputError
from linkage.experiments.bundle import KEY_COLUMNS, RESULTS_FILE, build_results_frame, describe_inputs
from linkage.experiments.checksums import get_versions
from linkage.experiments.config import Experiment
from linkage.experiments.runner import RunResult

TOLERANCE = 1e-9
type Row = dict[str, str | None]


def read_stored_rows(directory: Path) -> list[Row]:
    """Return the rows of results.csv in `directory`, as text."""
    path = directory / RESULTS_FILE
    try:
        frame = pl.read_csv(path.read_bytes(), infer_schema=False)
    except pl.exceptions.PolarsError:
        raise InputError("this is not a valid CSV file.", str(path)) from None
    if missing_columns := [name for name in KEY_COLUMNS if name not in frame.columns]:
        raise InputError(f"the column {missing_columns[0]} is missing.", str(path))
    return frame.to_dicts()


def describe_version_changes(manifest: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each version that differs from that in `manifest`."""
    stored = manifest["versions"]
    return [
        f"the version of {name} was {stored.get(name)!s:.16}, and is {version:.16}."
        for name, version in get_versions().items()
        if stored.get(name) != version
    ]


def find_differences(
    manifest: Mapping[str, Any], stored_rows: list[Row], experiment: Experiment, results: Sequence[RunResult]
) -> Iterator[str]:
    """Yield a line for each input, run or value that differs. Time and memory are not compared."""
    for name, checksum in describe_inputs(experiment, results).items():
        if manifest["inputs"].get(name) != checksum:
            yield f"{name}: the checksum differs."
    text = build_results_frame(experiment, results).write_csv()
    rows = pl.read_csv(io.StringIO(text), infer_schema=False).to_dicts()
    unmatched_rows = {_get_key(row): (row, result) for row, result in zip(rows, results, strict=True)}
    for stored_row in stored_rows:
        if _get_key(stored_row) not in unmatched_rows:
            description = ", ".join(stored_row[name] or "" for name in KEY_COLUMNS)
            yield f"{description}: this row of {RESULTS_FILE} is repeated, or is not a run of the experiment."
            continue
        row, result = unmatched_rows.pop(_get_key(stored_row))
        for name in ("status", "selected", *experiment.metrics):
            if not _are_equal(stored_row.get(name), row[name]):
                change = f"was {stored_row.get(name) or 'empty'}, and is {row[name] or 'empty'}"
                yield f"{result.run}: {name} {change}."
    for _, result in unmatched_rows.values():
        yield f"{result.run}: this run is missing from {RESULTS_FILE}."


def _parse_value(text: str | None) -> float | str:
    try:
        return float(text or "")
    except ValueError:
        return text or ""


def _get_key(row: Row) -> tuple[float | str, ...]:
    return tuple(
        _parse_value(row[name]) if name == "noise_level" else row[name] or "" for name in KEY_COLUMNS
    )


def _are_equal(stored_text: str | None, text: str | None) -> bool:
    match _parse_value(stored_text), _parse_value(text):
        case float(stored_value), float(value):
            return abs(stored_value - value) <= TOLERANCE
        case stored_value, value:
            return stored_value == value
