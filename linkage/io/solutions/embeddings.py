"""Read tables of embeddings, which have an id and a vector in each row."""

from dataclasses import replace
from typing import Any

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import open_table
from linkage.io.ids import check_not_rounded
from linkage.io.report import ReportBuilder
from linkage.io.tables import schemas
from linkage.io.tables.converters import parse_numbers
from linkage.io.tables.schemas import ColumnSchema
from linkage.io.tables.table import ROW, ParsedTable

_ID = {"id": f"{schemas.IDENTITIES.columns['id']} author user"}
_VECTOR_IN_ONE_COLUMN = ColumnSchema({**_ID, "vector": "vector / embedding"}, ("id", "vector"))
_COLUMN_PER_DIMENSION = ColumnSchema(_ID, ("id",), keep_other_columns=True)


def read_embeddings(files: list[InputFile], report: ReportBuilder) -> dict[str, tuple[pl.Series, Any]]:
    """Return the ids and vectors of each file. Dimensions are matched by name if the names are the same."""
    tables = [_read_table(file) for file in files]
    embeddings = {}
    for table in tables:
        first_names = tables[0].frame.columns
        if set(table.frame.columns) == set(first_names):
            table = replace(table, frame=pl.DataFrame([table.frame[name] for name in first_names]))
        check_not_rounded(table, "id")
        report.note_ignored_content(table)
        names = [name for name in table.frame.columns if name not in (ROW, "id")]
        if not names or table.frame.is_empty():
            raise InputError("expected an id and its numbers on each line.", table.file)
        vectors = (
            _parse_vector_column(table, names[0]) if len(names) == 1 else _parse_dimensions(table, names)
        )
        embeddings[table.file] = (table.frame["id"], vectors)
    return embeddings


def _read_table(file: InputFile) -> ParsedTable:
    table = open_table(file)
    if table.matches(_VECTOR_IN_ONE_COLUMN):
        return table.read(_VECTOR_IN_ONE_COLUMN)
    if not table.matches(_COLUMN_PER_DIMENSION):
        # `_parse_dimensions` verifies that no other column could be the id.
        table = table.with_defaults({"id": "1"})
    return table.read(_COLUMN_PER_DIMENSION)


def _parse_vector_column(table: ParsedTable, name: str) -> Any:
    cells = table.frame[name].alias("vector")
    if cells.dtype == pl.String:
        cells = cells.str.extract_all(r"[^\s,|\[\]]+")
    vectors = cells.cast(pl.List(pl.Float64), strict=False)
    lengths = vectors.list.len().fill_null(0)
    is_invalid = (lengths == 0) | (vectors.list.drop_nulls().list.len() != lengths)
    if row := table.find_row(is_invalid | (lengths != lengths.head(1))):
        table.raise_row_error(row, "each vector must consist of numbers, and be as long as the first.")
    return vectors.list.to_array(lengths[0]).to_numpy()


def _parse_dimensions(table: ParsedTable, names: list[str]) -> Any:
    columns = [parse_numbers(table, name) for name in names]
    integer_columns = [column for column in columns if (column == column.floor()).all()]
    for column in integer_columns if len(integer_columns) < len(columns) else ():
        if len(column) > 2 and column.is_unique().all():
            raise InputError(
                f"the column {quote_value(column.name)} seems to hold ids or row numbers, and not a "
                "dimension. Keep one column of ids, and the numbers.",
                table.file,
            )
    return pl.DataFrame(columns).to_numpy()
