"""Read tables whose columns have types: Parquet files and data frames."""

from collections.abc import Callable, Mapping

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.formats.input_file import InputFile
from linkage.io.tables.cleaning import check_row_count
from linkage.io.tables.raw import SAMPLE_ROWS, RawTable
from linkage.io.tables.table import ROW, ParsedTable

_MAX_SAMPLE_CELLS = 20_000


def read_parquet(file: InputFile) -> RawTable:
    content = file.read_bytes()
    try:
        check_row_count(pl.scan_parquet(content).select(pl.len()).collect().item(), file.name)
        return wrap_frame(pl.read_parquet(content), file.name)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
        raise InputError("the Parquet file is damaged or truncated.", file.name) from None


def wrap_frame(frame: pl.DataFrame, file: str, *, has_header: bool = True) -> RawTable:
    """Return `frame` as a RawTable. A nested field becomes a column named by its dotted path."""
    columns = {
        field.name.replace("\0", "").strip(): field for column in frame for field in _flatten_column(column)
    }
    names = list(columns) if has_header else [str(number) for number in range(1, len(columns) + 1)]
    # Named by index, because polars would treat a name such as ^a.*$ as a pattern.
    cells = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns.values())])

    def load_columns(selected: Mapping[int, str]) -> ParsedTable:
        texts = (_convert_to_text(cells.to_series(index), column, file) for index, column in selected.items())
        table = select_columns(cells.with_columns(texts), selected, file, lambda index: index + 1)
        return table.strip_nul_characters()

    sample_size = min(SAMPLE_ROWS, _MAX_SAMPLE_CELLS // (cells.width + 1) + 3)
    samples = [_sample_column(column.head(sample_size)) for column in cells]
    sample = [list(row) for row in zip(*samples, strict=True) if any(row)]
    return RawTable(file, names, sample, load_columns, has_header)


def select_columns(
    cells: pl.DataFrame,
    names: Mapping[int, str],
    file: str,
    get_line_number: Callable[[int], int],
    *,
    is_trimmed: bool = False,
) -> ParsedTable:
    """Return the columns of `cells` at the indices in `names`, and note the rows that are empty in those."""
    frame = pl.DataFrame([cells.to_series(index).alias(name) for index, name in names.items()])
    table = ParsedTable(file, frame.with_row_index(ROW), get_line_number, is_trimmed=is_trimmed)
    if len(names) == cells.width or (is_trimmed and not frame.to_series().has_nulls()):
        return table

    def is_filled(index: int) -> pl.Expr:
        if cells.dtypes[index] == pl.String:
            return pl.nth(index).str.strip_chars().fill_null("") != ""
        return pl.nth(index).is_not_null()

    empty_rows = cells.with_columns(table.frame[ROW]).filter(~pl.any_horizontal(map(is_filled, names)))
    indices = empty_rows.filter(pl.any_horizontal(map(is_filled, range(cells.width))))[ROW].to_list()
    return table.with_skipped_rows("rows left out, as they hold none of the columns that are read", indices)


def _flatten_column(column: pl.Series) -> list[pl.Series]:
    if not isinstance(column.dtype, pl.Struct):
        return [column]
    fields = column.alias("struct").struct.unnest()
    return [leaf for field in fields for leaf in _flatten_column(field.alias(f"{column.name}.{field.name}"))]


def _sample_column(column: pl.Series) -> list[str]:
    if column.dtype.is_nested():
        return ["[...]"] * len(column)
    # Polars cannot convert every time zone to a Python object.
    values = (
        column.alias("cell").cast(pl.String)
        if column.dtype.is_temporal() and column.dtype != pl.Duration
        else column
    )
    return ["" if value is None else str(value).strip().replace("\0", "") for value in values]


def _convert_to_text(column: pl.Series, name: str, file: str) -> pl.Series:
    is_list = isinstance(column.dtype, pl.List | pl.Array)
    if name == "vector" and is_list:
        return column
    try:
        if is_list:
            return column.cast(pl.List(pl.String)).list.join("|")
        if column.dtype.is_float():
            # NaN is how NumPy marks a missing value.
            column = column.fill_nan(None)
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        message = f"the column {quote_value(name)} must contain text or numbers, got {column.dtype}."
        raise InputError(message, file) from None
