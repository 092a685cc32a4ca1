"""Detect the separator and the header of delimited text."""

import csv
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from linkage import limits
from linkage.io.tables.schemas import NUMBER, match_all

COMMENT_PREFIXES = ("#", "%", "```", "sep=")
# In order of precedence. Commas come late, because they also occur inside names and numbers.
_SEPARATORS = "\t;,|"
_MAX_HEADER_LINE = 30
_are_numbers = match_all(NUMBER)
_field_limit_lock = threading.RLock()


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    column_names: list[str]
    # The number of lines before the first row, including the header.
    skipped_line_count: int
    has_header: bool


@contextmanager
def raise_field_limit() -> Iterator[None]:
    """Raise the process-wide `csv.field_size_limit` to the maximum cell length, and restore it on exit."""
    with _field_limit_lock:
        previous_limit = csv.field_size_limit(limits.CELL_CHARACTERS)
        try:
            yield
        finally:
            csv.field_size_limit(previous_limit)


def detect_dialect(lines: list[str], is_column_name: Callable[[str], bool]) -> CsvDialect | None:
    """Return the dialect of the text that starts with `lines`, or None if it has no rows."""
    for separator in _SEPARATORS:
        if dialect := _find_named_header(lines, separator, is_column_name):
            return dialect
    content = {i: line for i, line in enumerate(lines) if line.strip(",; \t") and not _is_comment(line)}
    if not content:
        return None
    first_index, first_line = next(iter(content.items()))
    if is_column_name(first_line) and not re.search(f"[{_SEPARATORS}]", first_line):
        return CsvDialect(",", _split_line(first_line, ","), first_index + 1, has_header=True)
    separator = _detect_separator(list(content.values()))
    rows = {index: _split_line(line, separator) for index, line in content.items()}
    return _find_named_header(lines, separator, is_column_name) or _classify_first_row(
        rows, separator, is_column_name
    )


def _is_comment(line: str) -> bool:
    return line.startswith(COMMENT_PREFIXES)


def _split_line(line: str, separator: str) -> list[str]:
    """Return the stripped cells of `line`, without the empty ones at its end."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = [
        cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _detect_separator(lines: list[str]) -> str:
    lines = re.sub(r'"[^"]*"', "cell", "\n".join(lines)).split("\n")
    counts = {separator: sum(separator in line.strip(" ") for line in lines) for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    is_spaced = 2 * sum(len(line.split()) > 1 for line in lines) > len(lines)
    if is_spaced and 2 * counts[best] <= len(lines):
        return " "
    return best if counts[best] else ","


def _find_named_header(
    lines: list[str], separator: str, is_column_name: Callable[[str], bool]
) -> CsvDialect | None:
    """Find a line with two known column names that does not continue a run of rows."""
    rows = [_split_line(line.lstrip("#% "), separator) for line in lines[: _MAX_HEADER_LINE + 1]]
    for index, cells in enumerate(rows[:_MAX_HEADER_LINE]):
        if len(set(filter(is_column_name, cells))) < 2:
            continue
        if index and len(rows[index - 1]) == len(cells) and not _is_comment(lines[index - 1]):
            continue
        if separator == " " or _is_comment(lines[index]):
            # Prose such as "# from Twitter to others" also contains column names.
            below = (row for row, line in zip(rows[index + 1 :], lines[index + 1 :], strict=False) if line)
            if not all(map(is_column_name, cells[:2])) or len(next(below, cells)) != len(cells):
                continue
        return CsvDialect(separator, cells, index + 1, has_header=True)
    return None


def _classify_first_row(
    rows: dict[int, list[str]], separator: str, is_column_name: Callable[[str], bool]
) -> CsvDialect:
    """Skip any titles in `rows`, which are keyed by line index, and decide whether the next is a header."""
    indices = list(rows)
    widest_row = max(list(rows.values())[len(rows) // 2 :], key=len)
    while (
        indices[1:] and indices[0] < _MAX_HEADER_LINE and _is_title(rows[indices[0]], widest_row, separator)
    ):
        indices.pop(0)
    first, *remaining_rows = (rows[index] for index in indices)
    width = max(map(len, (first, *remaining_rows)))
    numbers = [str(number) for number in range(1, width + 1)]
    # pandas numbers unnamed columns from 0, after its index if it writes one.
    if first[1:] == ["0", *numbers[:-2]] and not _are_numbers(first[:1]) and (not first[0] or width > 3):
        return CsvDialect(separator, numbers if first[0] else ["", *numbers[:-1]], indices[0] + 1, False)
    if first == ["0", *numbers[:-1]] and (
        width > 4 or not any(_are_numbers(row[:1]) for row in remaining_rows or [first])
    ):
        return CsvDialect(separator, numbers, indices[0] + 1, has_header=False)
    has_known_name = any(map(is_column_name, first)) and not any(_are_numbers([cell]) for cell in first)
    has_name_above_numbers = any(
        not _are_numbers([cell])
        and _are_numbers([row[index] for row in remaining_rows if len(row) > index] or [""])
        for index, cell in enumerate(first)
    )
    if has_known_name or has_name_above_numbers or first[:1] == [""]:
        return CsvDialect(separator, first, indices[0] + 1, has_header=True)
    return CsvDialect(separator, numbers, indices[0], has_header=False)


def _is_title(cells: list[str], row: list[str], separator: str) -> bool:
    """Return whether `cells` are a title, or word2vec's line of counts, above rows like `row`."""
    if len(cells) == len(row):
        return False
    if _are_numbers(cells):
        return len(cells) == 2 and cells[1] == str(len(row) - 1) and "." in "".join(row)
    return len(cells) == 1 or (separator == " " and _are_numbers(row) and not _are_numbers(cells[1:2]))
