"""Write a table as CSV, as an Excel workbook, or in one of TREC's formats."""

from collections.abc import Callable
from typing import IO, Any

import polars as pl

from linkage.dataset import CONFIRMED, REJECTED, SIDES
from linkage.exceptions import InputError, quote_value
from linkage.io.formats.excel import MAX_SHEET_ROWS, escape_cell_text
from linkage.io.formats.formulas import guard_formulas

TableWriter = Callable[[pl.DataFrame, IO[bytes]], object]

_MAX_CELL_LENGTH = 32_767
_CONTROL_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


def write_guarded_csv(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write `frame` as CSV that is safe to open in a spreadsheet."""
    guard_formulas(_format_columns(frame)).write_csv(file)


def _format_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` with its times and lists as text."""

    def format_column(column: pl.Series) -> pl.Series:
        if column.dtype == pl.Datetime:
            return column.dt.to_string(_TIME_FORMAT)
        return column.list.join("|") if column.dtype == pl.List else column

    return pl.DataFrame([format_column(column) for column in frame])


def write_workbook(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write `frame` as a workbook in which text stays text."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    frame = _format_columns(frame)
    _check_fits_workbook(frame)
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def create_cell(value: object) -> Any:
        if value is None or isinstance(value, int):
            return value
        cell = WriteOnlyCell(sheet, repr(value) if isinstance(value, float) else escape_cell_text(str(value)))
        # Without an explicit type, =1+1 would be a formula and a score would be cut to 16 digits.
        cell.data_type = "n" if isinstance(value, float) else "s"
        if isinstance(value, str):
            cell.number_format = "@"
        return cell

    for row in (frame.columns, *frame.iter_rows()):
        sheet.append([create_cell(value) for value in row])
    workbook.save(file)


def _check_fits_workbook(frame: pl.DataFrame) -> None:
    if frame.height >= MAX_SHEET_ROWS:
        raise InputError(
            f"A workbook holds at most {MAX_SHEET_ROWS - 1:,} rows, got {frame.height:,}. Choose CSV."
        )
    for column in (pl.Series(frame.columns), *(column for column in frame if column.dtype == pl.String)):
        cells = column.alias("cell")
        if (cells.str.len_chars() > _MAX_CELL_LENGTH).any():
            raise InputError(f"A workbook cell holds at most {_MAX_CELL_LENGTH:,} characters. Choose CSV.")
        if cells.str.contains(_CONTROL_CHARACTER).any():
            raise InputError("A workbook cannot hold a control character. Choose CSV.")


def write_trec(frame: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a solution as a run, the truth as qrels, or per-source results as `trec_eval -q` prints them."""
    for side in set(SIDES) & set(frame.columns):
        if len(invalid_ids := frame[side].filter(frame[side].str.contains(r'\s|^["#%]'))):
            raise InputError(
                f"TREC's files cannot hold an id such as {quote_value(invalid_ids[0])}. Choose CSV."
            )
    if "target" not in frame.columns:
        lines = frame.unpivot(index="source").drop_nulls().select("variable", "source", "value")
    elif "status" in frame.columns:
        # trec_eval would score 0 for a source with only rejected pairs, which is not a test source.
        has_match = (pl.col("status") == CONFIRMED).any().over("source")
        decided = frame.filter(pl.col("status").is_in([CONFIRMED, REJECTED]), has_match)
        lines = decided.select("source", pl.lit(0), "target", (pl.col("status") == CONFIRMED).cast(pl.Int8))
    else:
        score = pl.col("score") if "score" in frame.columns else 0 - pl.nth(2)
        rank = score.rank("ordinal", descending=True).over("source")
        lines = frame.select("source", pl.lit("Q0"), "target", rank=rank, score=score, run=pl.lit("linky"))
        lines = lines.sort("source", "rank")
    lines.write_csv(file, include_header=False, separator=" ", quote_style="never")
