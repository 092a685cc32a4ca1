"""Read the pairs of a truth or of a split, with their labels."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from linkage.dataset import CONFIRMED, REJECTED, SIDES, STATUSES
from linkage.exceptions import quote_value
from linkage.io.datasets.edges import check_id_cardinality
from linkage.io.file_names import split_words
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import open_table
from linkage.io.ids import IdsBySide, lookup_pair_keys
from linkage.io.report import ReportBuilder
from linkage.io.tables import schemas
from linkage.io.tables.converters import parse_choices
from linkage.io.tables.raw import RawTable
from linkage.io.tables.schemas import normalize_name
from linkage.io.tables.table import ParsedTable

_SPLIT_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_STATUSES = {status: status for status in STATUSES}
_GRADES_BY_WORD = {
    **dict.fromkeys(("true", "t", "yes", "y", "match", "+", "same", "pos", "positive"), "1"),
    **dict.fromkeys(("no match", "no_match", "non_match", "mismatch", "different", "neg", "negative"), "0"),
    **dict.fromkeys(("false", "f", "no", "n", "non-match", "nonmatch", "-"), "0"),
}
_ROW_NUMBER_NAMES = ("id", "index", "row", "pairid")
# The last word of a column name such as match_score or is_correct.
_LABEL_WORDS = {"label", "score", "match", "matched", "correct", "duplicate", "verified", "confidence"}
_MAX_CATEGORIES = 5


def read_pair_file(path: Path, file: str) -> ParsedTable:
    """Read the true pairs in the table at `path`, which messages call `file`."""
    return read_pair_table(open_table(InputFile(path, file)))


def read_pair_table(raw: RawTable, role: str = "truth") -> ParsedTable:
    """Read pairs of ids. Raise ColumnError if a column that is not understood could mark non-matches."""
    table = raw.read(schemas.SCHEMAS_BY_ROLE[role])
    if table.is_inferred and "label" not in table:
        check_id_cardinality(raw, table, SIDES)
    if "label" in table and "label" not in raw.overrides:
        _check_integer_labels(raw, table)
    elif "label" not in raw.overrides:
        names = {*table.unread, None if "status" in table else table.column_names.get("reason")}
        indices = {index: str(index) for index, name in enumerate(raw.column_names) if name in names}
        unread = raw.load_columns(indices).frame if indices else pl.DataFrame()
        for index, column in indices.items():
            name = raw.column_names[index]
            if name in table.unread and "status" not in table:
                is_suspect = _could_be_label(raw, name, unread[column])
            else:
                is_suspect = _is_binary_label(unread[column])
            if is_suspect:
                raw.raise_column_error(
                    f"the column {quote_value(name)} could mark which pairs are matches. "
                    f"Make it the label to keep the pairs above 0 (--column {raw.file}:label=NAME). If all "
                    "pairs are matches, remove it, or state that there is no label (--column "
                    f"{raw.file}:label=).",
                    optional_column="label",
                )
    return table


def _check_integer_labels(raw: RawTable, table: ParsedTable) -> None:
    """Raise ColumnError if a label is fractional, as a score is."""
    if row := table.find_row(_parse_grades(table.frame["label"]) % 1 != 0):
        raw.raise_column_error(
            f"the label {quote_value(row['label'])} is fractional, so the column could hold scores. Replace "
            f"them with 0 and 1, select the column to keep the pairs above 0 (--column {raw.file}:label=NAME)"
            f", or state that there is no label if all pairs are matches (--column {raw.file}:label=).",
            optional_column="label",
        )


def _could_be_label(raw: RawTable, name: str, column: pl.Series) -> bool:
    """Return whether `column` is a score, has a value that denotes a non-match, or has few categories."""
    if name in raw.find_columns(schemas.SOLUTION).values() or _LABEL_WORDS & set(split_words(name)[-1:]):
        return True
    cells = column.str.strip_chars().replace("", None).drop_nulls()
    if normalize_name(name) in _ROW_NUMBER_NAMES and cells.is_unique().all():
        return False
    grades = _parse_grades(cells)
    has_low_grade = not grades.has_nulls() and (grades < 1).any()
    if len(cells) and cells.str.ends_with("%").all():
        return True
    return has_low_grade or 1 < cells.n_unique() <= min(_MAX_CATEGORIES, len(cells) - 1)


def _is_binary_label(column: pl.Series) -> bool:
    """Return whether every value of `column` denotes a match or a non-match, and both occur."""
    cells = column.str.strip_chars().replace("", None).drop_nulls()
    return set(_parse_grades(cells).unique()) == {0, 1}


def _parse_grades(cells: pl.Series) -> pl.Series:
    numbers = cells.str.to_lowercase().replace(_GRADES_BY_WORD).str.replace(",", ".")
    return numbers.cast(pl.Float64, strict=False).fill_nan(None)


def read_loose_pairs(raw: RawTable, role: str = "truth") -> ParsedTable:
    """Read published pairs, which may be headed from,to, or be one column of ids common to both sides."""
    if len(raw.column_names) > 1:
        if not raw.matches(schemas.TRUTH) and raw.find_name("from") and raw.find_name("to"):
            raw = raw.with_defaults({"source": "from", "target": "to"})
        return read_pair_table(raw, role)
    table = replace(raw, overrides={"source": "1"}).read(schemas.ColumnSchema({"source": ""}, ("source",)))
    table = table.with_columns(pl.col("source").alias("target"))
    return replace(table, column_names=dict.fromkeys(SIDES, raw.column_names[0]))


def read_pairs(table: ParsedTable, ids: IdsBySide, report: ReportBuilder) -> pl.DataFrame:
    """Return the pairs of `table` with keys in place of ids, and with a status for each."""
    keys = lookup_pair_keys(table, ids)
    table = table.with_columns(*(keys[side].alias(f"{side} key") for side in SIDES))
    status = parse_choices(table, "status", _STATUSES) if "status" in table else pl.lit(None, pl.String)
    table = table.with_columns(status.fill_null(CONFIRMED).alias("status"))
    if "split" in table:
        table = table.with_columns(parse_choices(table, "split", _SPLIT_ROLES))
    if "label" in table:
        table = _reject_non_matches(table)
    columns = [column for column in (*SIDES, "status", "split") if column in table]
    table = report.drop_rows(table, ~pl.struct(columns).is_first_distinct(), "repeated pairs")
    table.check_unique(list(SIDES), lambda row: "give one pair two different splits or statuses.")
    return table.frame.drop(SIDES).rename({f"{side} key": side for side in SIDES})


def parse_labels(table: ParsedTable) -> pl.Series:
    """Return whether each pair of `table` is a match, which is whether its label is above 0."""
    grades = _parse_grades(table.frame["label"])
    if row := table.find_row(grades.is_null()):
        label = quote_value(row["label"] or "")
        table.raise_row_error(row, f"the label must be a number, true or false, got {label}.")
    return grades > 0


def _reject_non_matches(table: ParsedTable) -> ParsedTable:
    """Mark the non-matches as rejected, and remove them from their split."""
    is_match = parse_labels(table)
    table = table.with_columns(pl.when(is_match).then("status").otherwise(pl.lit(REJECTED)).alias("status"))
    return table.with_columns(pl.when(is_match).then("split").alias("split")) if "split" in table else table
