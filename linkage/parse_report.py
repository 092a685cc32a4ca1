"""Value types that record how input files were parsed. Their field names are keys of the stored report."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    """A remark about `file`, such as the number of rows that were dropped and why."""

    file: str
    what: str
    count: int = 0
    # The line numbers of the first few affected rows.
    lines: tuple[int, ...] = ()
    # The ids on those lines. They are personal data, so `__str__` omits them.
    examples: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.count:
            return f"{self.file}: {self.what}"
        label = "lines" if self.count > 1 else "line"
        ellipsis = ", ..." if self.count > len(self.lines) else ""
        line_numbers = ", ".join(map(str, self.lines))
        return f"{self.file}: {self.what}: {self.count:,} ({label} {line_numbers}{ellipsis})"

    def format_with_examples(self) -> str:
        """Return the note's text, followed by its example ids."""
        return f"{self}, such as {'; '.join(self.examples)}" if self.examples else str(self)


@dataclass(frozen=True)
class FileReport:
    """The role, columns and first rows of one parsed table."""

    file: str
    # Such as "source/edges" or "truth".
    role: str
    rows: int
    # Maps each of Linky's column names to the file's name for that column.
    columns: dict[str, str] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    first_rows: tuple[tuple[str, ...], ...] = ()
    # The first rows of the `unread` columns.
    unread_rows: tuple[tuple[str, ...], ...] = ()
    # The keys of `columns` in the order of the cells of `first_rows`. A database may reorder JSON keys.
    column_order: tuple[str, ...] = ()


@dataclass(frozen=True)
class ParseReport:
    """The detected layout of a dataset or solution, and a report for each of its tables."""

    layout: str
    files: tuple[FileReport, ...]
