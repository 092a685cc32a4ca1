"""A parsed table: its cells are text, and each row maps to a line of its file."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from typing import Any, NoReturn

import polars as pl

from linkage.exceptions import InputError

# The column of row indices. The leading space prevents a collision, because column names are stripped.
ROW = " row"
PREVIEW_ROWS = 3
_MAX_PREVIEW_LENGTH = 80

Preview = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class ParsedTable:
    """The columns of one file that a schema selected, under the schema's names."""

    file: str
    frame: pl.DataFrame
    # Converts a value of the ROW column to a line number.
    get_line_number: Callable[[int], int]
    # Maps each column of `frame` to its name in the file.
    column_names: dict[str, str] = field(default_factory=dict)
    # The file's other columns, and their first rows.
    unread: tuple[str, ...] = ()
    unread_rows: Preview = ()
    # The indices of non-empty rows that were not read, by reason. Lines above the first row are negative.
    skipped_rows: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # Whether cells are known to have no surrounding whitespace, with null for an empty cell.
    is_trimmed: bool = False
    # Whether the columns were inferred from the shape of a file without a header.
    is_inferred: bool = False

    @classmethod
    def from_frame(cls, file: str, frame: pl.DataFrame) -> ParsedTable:
        """Wrap a `frame` that has no source text. Its line numbers are its row numbers, from 1."""
        return cls(file, frame.with_row_index(ROW), lambda index: index + 1)

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def filter_rows(self, condition: pl.Expr | pl.Series) -> ParsedTable:
        return replace(self, frame=self.frame.filter(condition))

    def with_columns(self, *columns: pl.Expr | pl.Series) -> ParsedTable:
        return replace(self, frame=self.frame.with_columns(*columns))

    def with_skipped_rows(self, reason: str, indices: Sequence[int]) -> ParsedTable:
        return replace(self, skipped_rows={**self.skipped_rows, reason: indices})

    def exclude_unread_columns(self, names: Container[str]) -> ParsedTable:
        """Return the table without `names` among its unread columns, because another table reads them."""
        is_unread = [name not in names for name in self.unread]
        rows = tuple(tuple(compress(row, is_unread)) for row in self.unread_rows)
        return replace(self, unread=tuple(compress(self.unread, is_unread)), unread_rows=rows)

    def strip_nul_characters(self) -> ParsedTable:
        """Remove NUL characters, which JSON and Parquet allow but PostgreSQL does not."""
        # Selected by index, because polars would treat a name such as ^a.*$ as a pattern.
        cells = [pl.nth(index) for index, dtype in enumerate(self.frame.dtypes) if dtype == pl.String]
        has_nul = self.frame.select(
            pl.any_horizontal(False, *(cell.str.contains("\0") for cell in cells))
        ).to_series()
        if not has_nul.any():
            return self
        table = self.with_columns(*(cell.str.replace_all("\0", "") for cell in cells))
        return table.with_skipped_rows(
            "rows with a NUL character, which is left out", has_nul.arg_true().to_list()
        )

    def find_row(self, condition: pl.Expr | pl.Series) -> dict[str, Any] | None:
        """Return the first row that satisfies `condition`, or None."""
        matches = self.frame.filter(condition)
        return matches.row(0, named=True) if matches.height else None

    def raise_row_error(self, row: dict[str, Any], message: str) -> NoReturn:
        """Raise InputError with `message` and the line number of `row`."""
        raise InputError(message, self.file, self.get_line_number(row[ROW]))

    def check_unique(self, columns: list[str], describe_row: Callable[[dict[str, Any]], str]) -> None:
        """Raise InputError, naming both lines, if two rows agree in `columns`."""
        if row := self.find_row(~pl.struct(columns).is_first_distinct()):
            first_index = self.frame.filter(**{column: row[column] for column in columns})[ROW][0]
            lines = f"lines {self.get_line_number(first_index)} and {self.get_line_number(row[ROW])}"
            raise InputError(f"{lines} {describe_row(row)}", self.file)


def format_preview(rows: Iterable[Iterable[object]]) -> Preview:
    """Return the first `rows` as short strings."""
    return tuple(
        tuple("" if cell is None else str(cell)[:_MAX_PREVIEW_LENGTH] for cell in row)
        for row in islice(rows, PREVIEW_ROWS)
    )
