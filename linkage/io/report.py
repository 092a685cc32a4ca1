"""Collect how input files were parsed, so that every dropped row is counted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.tables.table import PREVIEW_ROWS, ROW, ParsedTable, format_preview
from linkage.parse_report import FileReport, Note, ParseReport

_ID_COLUMNS = ("id", "from", "to", "author", "source", "target")
_MAX_UNREAD_COLUMNS = 200
_MAX_COLUMNS_IN_NOTE = 10


class ReportBuilder:
    """Accumulate the notes and file reports of one read."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self.files: list[FileReport] = []

    def add_note(self, file: str, message: str) -> None:
        self.notes.append(Note(file, message))

    def add_table(self, table: ParsedTable, role: str) -> None:
        """Record the role, columns and first rows of `table`, and note its ignored content."""
        preview = table.frame.head(PREVIEW_ROWS).drop(ROW)
        self.files.append(
            FileReport(
                file=table.file,
                role=role,
                rows=table.frame.height,
                columns={column: table.column_names.get(column, "") for column in preview.columns},
                unread=table.unread[:_MAX_UNREAD_COLUMNS],
                first_rows=format_preview(preview.rows()),
                unread_rows=tuple(row[:_MAX_UNREAD_COLUMNS] for row in table.unread_rows),
                column_order=tuple(preview.columns),
            )
        )
        self.note_ignored_content(table)

    def note_ignored_content(self, table: ParsedTable) -> None:
        """Note the columns and rows of `table` that were not read."""
        if table.unread:
            names = ", ".join(map(quote_value, table.unread[:_MAX_COLUMNS_IN_NOTE]))
            ellipsis = ", ..." if len(table.unread) > _MAX_COLUMNS_IN_NOTE else ""
            self.add_note(table.file, f"columns not read: {names}{ellipsis}")
        for reason, rows in table.skipped_rows.items():
            if len(rows):
                line_numbers = tuple(map(table.get_line_number, rows[:PREVIEW_ROWS]))
                self.notes.append(Note(table.file, reason, len(rows), line_numbers))

    def note_rows(self, table: ParsedTable, condition: pl.Expr | pl.Series, description: str) -> None:
        """Note the number of rows that satisfy `condition`, with the first line numbers and ids."""
        matches = table.frame.filter(condition)
        if matches.is_empty():
            return
        first_rows = matches.head(PREVIEW_ROWS)
        ids = first_rows.select(name for name in _ID_COLUMNS if first_rows.schema.get(name) == pl.String)
        examples = tuple(dict.fromkeys(", ".join(map(quote_value, row)) for row in ids.rows()))
        line_numbers = tuple(map(table.get_line_number, first_rows[ROW]))
        self.notes.append(Note(table.file, description, matches.height, line_numbers, examples))

    def drop_rows(self, table: ParsedTable, condition: pl.Expr | pl.Series, description: str) -> ParsedTable:
        """Return `table` without the rows that satisfy `condition`, and note them."""
        mask = table.frame.select(condition).to_series()
        self.note_rows(table, mask, f"{description} left out")
        return table.filter_rows(~mask) if mask.any() else table

    def check_column_overrides(self, overrides: Mapping[str, str]) -> None:
        """Raise InputError for an override that no table used, which is probably mistyped."""
        for key, requested in overrides.items():
            file_prefix, _, column = key.rpartition(":")
            used_names = [
                report.columns[column].casefold()
                for report in self.files
                if report.file.startswith(file_prefix) and column in report.columns
            ]
            is_used = bool(used_names) if requested.isdecimal() else requested.casefold() in used_names
            if requested and not is_used:
                raise InputError(
                    f"No table has {quote_value(requested)} to read as its column {quote_value(key)}."
                )


def summarize_file_names(files: Sequence[str]) -> str:
    """Return the first name in `files`, followed by the number of other names."""
    return f"{files[0]} and {len(files) - 1:,} more" if len(files) > 1 else files[0]


def serialize_report(report: ParseReport | None, notes: Iterable[Note]) -> dict[str, Any]:
    """Return `report` and `notes` as JSON data."""
    content = asdict(report) if report else {}
    return {**content, "notes": [{**asdict(note), "text": str(note)} for note in notes]}


def redact_report(report: dict[str, Any], *, keep_examples: bool = False) -> dict[str, Any]:
    """Return a serialized `report` without its sample rows, and without example ids unless requested."""
    files = [{**file, "first_rows": [], "unread_rows": []} for file in report.get("files", [])]
    notes = [note if keep_examples else {**note, "examples": []} for note in report.get("notes", [])]
    return {**report, "files": files, "notes": notes}
