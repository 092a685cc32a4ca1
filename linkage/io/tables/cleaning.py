"""The normalization and checks that apply to every table."""

from collections.abc import Callable

import polars as pl

from linkage import limits
from linkage.exceptions import InputError
from linkage.io.tables.table import ROW, ParsedTable

NAME_COLUMNS = ("id", "username", "name", "image", "from", "to", "author", "source", "target", "origin")


def check_row_count(row_count: int, file: str) -> None:
    """Raise InputError if `row_count` exceeds the limit of a table."""
    if row_count > limits.TABLE_ROWS:
        raise InputError(f"a table may hold at most {limits.TABLE_ROWS:,} rows, got {row_count:,}.", file)


def clean_table(table: ParsedTable, required: tuple[str, ...]) -> ParsedTable:
    """Strip cells, drop empty rows and repeated headers, and check the `required` cells and all lengths."""
    check_row_count(table.frame.height, table.file)
    # Selected by index, because polars would treat a name such as ^a.*$ as a pattern.
    cells = {column.name: pl.nth(i) for i, column in enumerate(table.frame) if column.dtype == pl.String}

    def aggregate_columns(aggregate: Callable[[pl.Expr], pl.Expr]) -> dict[str, int | None]:
        query = table.frame.lazy().select(map(aggregate, cells.values()))
        return query.collect(engine="streaming").row(0, named=True)

    if not table.is_trimmed:
        # Stripping copies a column, so it is applied only where it changes something.
        padded = [name for name, is_padded in aggregate_columns(_has_padding).items() if is_padded]
        stripped = (cells[name].str.strip_chars() for name in padded)
        table = table.with_columns(*(pl.when(cell != "").then(cell) for cell in stripped))
    if all(table.frame[name].has_nulls() for name in cells):
        table = table.filter_rows(pl.any_horizontal(cell.is_not_null() for cell in cells.values()))
    table = _drop_repeated_headers(table, cells)
    for column in required:
        if table.frame[column].has_nulls() and (row := table.find_row(pl.col(column).is_null())):
            table.raise_row_error(row, f"the cell '{column}' is empty.")
    for column, byte_count in aggregate_columns(lambda cell: cell.str.len_bytes().max()).items():
        max_length = limits.NAME_CHARACTERS if column in NAME_COLUMNS else limits.CELL_CHARACTERS
        if (byte_count or 0) > max_length and (
            row := table.find_row(cells[column].str.len_chars() > max_length)
        ):
            table.raise_row_error(row, f"the cell '{column}' is longer than {max_length:,} characters.")
    return table


def _has_padding(cell: pl.Expr) -> pl.Expr:
    """Return whether any cell has surrounding whitespace or is an empty string."""
    return (cell.str.strip_chars().str.len_bytes() < cell.str.len_bytes().clip(1)).any()


def _drop_repeated_headers(table: ParsedTable, cells: dict[str, pl.Expr]) -> ParsedTable:
    """Drop the rows that equal the header, which concatenating files leaves behind."""
    names = [table.column_names[column] for column in cells]
    if len(names) + len(table.unread) < 2 or any(map(str.isdecimal, names)):
        return table
    # Each of the concatenated files may start with a byte-order mark.
    conditions = [
        cell.eq_missing(name) | cell.eq_missing(f"\ufeff{name}")
        for cell, name in zip(cells.values(), names, strict=True)
    ]
    if not table.frame.select(conditions[0].any()).item():
        return table
    is_header = pl.all_horizontal(conditions)
    indices = table.frame.filter(is_header)[ROW].to_list()
    return table.filter_rows(~is_header).with_skipped_rows("repeated headers left out", indices)
