"""A table before a schema is applied, and the rules that match its columns to a schema.

A column is identified by an override, by its name in the header, or by the shape of a file without a header.
Columns under a header are never taken by position unless an override says so.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn

from linkage import limits
from linkage.exceptions import InputError, quote_value
from linkage.io.tables.cleaning import clean_table
from linkage.io.tables.schemas import ColumnSchema, normalize_name
from linkage.io.tables.table import PREVIEW_ROWS, ParsedTable, format_preview
from linkage.parse_report import FileReport

SAMPLE_ROWS = 500
_MAX_COLUMNS_IN_MESSAGE = 8
_MAX_COLUMNS_IN_PREVIEW = 200
# The names that pandas gives to its index.
_INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


class ColumnError(InputError):
    """The meaning of a table's columns is not evident. `preview` lets a page offer them for selection."""

    preview: FileReport
    # The column that the user may declare absent to resolve the error, or "".
    optional_column: str


@dataclass(frozen=True)
class RawTable:
    """The column names and first rows of a file. `read` loads the columns that a schema selects."""

    file: str
    # "1", "2" and so on if the file has no header.
    column_names: list[str]
    # Up to SAMPLE_ROWS rows of stripped cells, with "" for an empty cell.
    sample: list[list[str]]
    # Loads the columns at the given indices under the given names.
    load_columns: Callable[[Mapping[int, str]], ParsedTable]
    has_header: bool = True
    header_line: int | None = None
    # Maps a schema's column to a name or number in the file, or to "" if it is not to be read.
    overrides: Mapping[str, str] = field(default_factory=dict)
    is_json: bool = False
    # Set by a format that only ever contains edges.
    is_edge_list: bool = False
    is_undirected: bool = False

    def with_defaults(self, columns: Mapping[str, str]) -> RawTable:
        """Return the table with `columns` as overrides, below those that it already has."""
        return replace(self, overrides={**columns, **self.overrides})

    def get_sample(self, name: str) -> list[str]:
        """Return the non-empty sample cells of the column called `name`."""
        index = self.column_names.index(name)
        return [row[index] for row in self.sample if row[index]]

    def find_name(self, *normalized_names: str) -> str | None:
        """Return the first column name whose normalized form is in `normalized_names`."""
        return next((name for name in self.column_names if normalize_name(name) in normalized_names), None)

    def find_columns(self, schema: ColumnSchema) -> dict[str, str]:
        """Return the file's name for each column of `schema` that an override or the header identifies."""
        return {
            column: self.column_names[indices[0]] for column, indices in self._match_names(schema).items()
        }

    def matches(self, schema: ColumnSchema) -> bool:
        """Return whether overrides or the header identify every required column of `schema`."""
        return self._match_names(schema).keys() >= set(schema.required)

    def read(self, schema: ColumnSchema) -> ParsedTable:
        """Load the columns of `schema`. Raise ColumnError if their meaning is not evident."""
        is_inferred = not self.has_header and not self.matches(schema)
        names = self._match_shape(schema) if is_inferred else self._select_named_columns(schema)
        if schema.keep_other_columns:
            names |= self._select_other_columns(schema, names)
        selected = {index: column for index, column in names.items() if column}
        unread = [index for index in self._list_data_columns() if index not in names]
        table = replace(
            self.load_columns(selected),
            column_names={column: self.column_names[index] for index, column in selected.items()},
            unread=tuple(self.column_names[index] for index in unread),
            unread_rows=format_preview([row[index] for index in unread] for row in self.sample),
            is_inferred=is_inferred,
        )
        return clean_table(table, schema.required)

    def raise_column_error(self, message: str, optional_column: str = "") -> NoReturn:
        """Raise ColumnError with `message`, followed by the first rows."""
        indices = self._list_data_columns()[:_MAX_COLUMNS_IN_PREVIEW]
        rows = [[row[index] for index in indices] for row in self.sample[:PREVIEW_ROWS]]
        if rows:
            lines = (", ".join(map(quote_value, row[:_MAX_COLUMNS_IN_MESSAGE])) for row in rows)
            message += f" The first rows are: {' / '.join(lines)}."
        error = ColumnError(message, self.file, self.header_line)
        names = tuple(self.column_names[index] for index in indices)
        error.preview = FileReport(self.file, "", 0, unread=names, unread_rows=format_preview(rows))
        error.optional_column = optional_column
        raise error

    def format_column_names(self) -> str:
        return ", ".join(map(quote_value, self.column_names[:_MAX_COLUMNS_IN_MESSAGE]))

    def _list_data_columns(self) -> list[int]:
        return [index for index, name in enumerate(self.column_names) if not _INDEX_NAME.fullmatch(name)]

    def _match_overrides(self, schema: ColumnSchema) -> dict[str, list[int]]:
        folded_names = [name.casefold() for name in self.column_names]
        # Numbers skip the index that pandas writes, unless that index may be the id.
        has_index = len(folded_names) > 2 and _INDEX_NAME.fullmatch(self.column_names[0])
        offset = 1 if has_index and not schema.keep_other_columns else 0
        matches = {}
        for column, name in self.overrides.items():
            if column not in schema.columns or not name:
                continue
            if re.fullmatch("[1-9][0-9]{0,4}", name) and int(name) + offset <= len(folded_names):
                matches[column] = [int(name) + offset - 1]
            elif name.casefold() in folded_names:
                matches[column] = [folded_names.index(name.casefold())]
        return matches

    def _match_names(self, schema: ColumnSchema) -> dict[str, list[int]]:
        """Return the candidate indices of each column, from the first set of names that fits."""
        normalized = {
            index: normalize_name(name.removeprefix(schema.prefix))
            for index, name in enumerate(self.column_names)
            if name.startswith(schema.prefix)
        }
        attempts = []
        for alternative in ({}, *schema.alternatives):
            matches = self._match_overrides(schema)
            for column, tiers in (schema.columns | alternative).items():
                if column in matches or self.overrides.get(column) == "":
                    continue
                used = {indices[0] for indices in matches.values()}
                for tier in map(str.split, tiers.split("/")):
                    if indices := [i for i, name in normalized.items() if name in tier and i not in used]:
                        # A post may have both author_id and author.id, and its profile is beside the latter.
                        matches[column] = [i for i in indices if "." in self.column_names[i]] or indices
                        break
            attempts.append(matches)
        return next((matches for matches in attempts if matches.keys() >= set(schema.required)), attempts[0])

    def _select_named_columns(self, schema: ColumnSchema) -> dict[int, str]:
        matches = self._match_names(schema)
        for column in schema.required:
            if column not in matches:
                self.raise_column_error(
                    f"no column '{column}' among {self.format_column_names()}. Rename the column in the "
                    f"header, or select it ({self._format_flag(schema, column, 'NAME')})."
                )
        names: dict[int, str] = {}
        for column in filter(matches.__contains__, schema.columns):
            index, *duplicates = matches[column]
            name = quote_value(self.column_names[index])
            if duplicates:
                self.raise_column_error(
                    f"{name} and {quote_value(self.column_names[duplicates[0]])} could both be the column "
                    f"'{column}'. Select one ({self._format_flag(schema, column, 'NAME')})."
                )
            if index in names:
                self.raise_column_error(f"{name} is selected as both '{names[index]}' and '{column}'.")
            names[index] = column
        return names

    def _match_shape(self, schema: ColumnSchema) -> dict[int, str]:
        indices = self._list_data_columns()
        cells = [[row[index] for row in self.sample] for index in indices]
        overridden = {matches[0]: column for column, matches in self._match_overrides(schema).items()}
        for shape in schema.headerless:
            if len(shape) != len(indices):
                continue
            names = {
                index: "" if self.overrides.get(column) == "" else column
                for index, (column, _) in zip(indices, shape, strict=True)
            } | overridden
            is_valid = (
                index in overridden or is_valid_sample(values)
                for index, (_, is_valid_sample), values in zip(indices, shape, cells, strict=True)
            )
            columns = list(filter(None, names.values()))
            if all(is_valid) and len(set(columns)) == len(columns) and set(columns) >= set(schema.required):
                return names
        flags = " ".join(self._format_flag(schema, column, "NUMBER") for column in schema.required)
        options = ", ".join(f"'{column}'" for column, names in schema.columns.items() if names)
        self.raise_column_error(
            f"the file has no header, and the meaning of its {len(indices)} columns is ambiguous. Add a "
            f"header that names them ({options}), or select the columns ({flags})."
        )

    def _format_flag(self, schema: ColumnSchema, column: str, placeholder: str) -> str:
        # Without a file name, `linky score` would apply a pair column to the solution.
        scope = f"{self.file}:" if "split" in schema.columns else ""
        return f"--column {scope}{column}={placeholder}"

    def _select_other_columns(self, schema: ColumnSchema, selected: dict[int, str]) -> dict[int, str]:
        if len(self.column_names) > limits.TABLE_COLUMNS:
            message = (
                f"a table may have at most {limits.TABLE_COLUMNS:,} columns, got {len(self.column_names):,}."
            )
            raise InputError(message, self.file, self.header_line)
        indices_by_name: dict[str, int] = {}
        for index in self._list_data_columns():
            name = self.column_names[index].removeprefix(schema.prefix).strip()
            # A column named like one of the schema's must not replace the one that was selected.
            if index in selected or name in schema.columns:
                continue
            if name in indices_by_name:
                raise InputError(f"two columns are named {quote_value(name)}.", self.file, self.header_line)
            if name and self.column_names[index].startswith(schema.prefix):
                indices_by_name[name] = index
        return {index: name for name, index in indices_by_name.items()}


def select_overrides(columns: Mapping[str, str], file: str) -> dict[str, str]:
    """Return the overrides in `columns` that apply to `file`. A longer file prefix takes precedence."""
    scoped = sorted((key.rpartition(":"), name) for key, name in columns.items())
    return {column: name for (prefix, _, column), name in scoped if file.startswith(prefix)}
