"""Read delimited text. polars parses regular files, and the csv module repairs or rejects the others."""

import csv
import io
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from linkage import limits
from linkage.exceptions import InputError
from linkage.io.formats.csv_dialect import COMMENT_PREFIXES, CsvDialect, detect_dialect, raise_field_limit
from linkage.io.formats.frames import select_columns
from linkage.io.formats.input_file import InputFile, convert_line_ends
from linkage.io.tables.cleaning import NAME_COLUMNS, check_row_count
from linkage.io.tables.raw import SAMPLE_ROWS, RawTable, select_overrides
from linkage.io.tables.schemas import KNOWN_NAMES, normalize_name
from linkage.io.tables.table import ParsedTable

_SAMPLE_BYTES = 400_000
_BLOCK_SIZE = 2**20
_LINE_END = re.compile(rb"\r\n?|\n")
_QUOTED_CELL_OR_CR = re.compile(rb'(?P<cell>(?<![^\n\r,;\t|])"(?:[^"]++|"")*+")|\r\n?')
_COMMENT_LINE = re.compile(f"(?m)^(?:{'|'.join(COMMENT_PREFIXES)}).*".encode())


@dataclass(frozen=True)
class _Body:
    """The rows of `text`, from the offset `start`. A slice would copy the file."""

    text: bytes
    start: int

    def __contains__(self, substring: str) -> bool:
        return self.text.find(substring.encode(), self.start) >= 0

    def __str__(self) -> str:
        return str(memoryview(self.text)[self.start :], "utf-8")

    def has_comment_prefix(self) -> bool:
        # The search for one byte is much faster than that for two, and usually fails.
        return any(
            prefix[-1] in self and self.text.find(f"\n{prefix}".encode(), max(self.start - 1, 0)) >= 0
            for prefix in COMMENT_PREFIXES
        )


def read_csv(file: InputFile) -> RawTable:
    return parse_csv(_convert_row_ends(file.read_raw_text()), file)


def _convert_row_ends(text: bytes) -> bytes:
    """Return `text` with LF line ends. A CR in a quoted cell is data, unless it is the file's line end."""
    if b"\r" not in text or b'"' not in text:
        return convert_line_ends(text)
    first_line_end = _LINE_END.search(text)
    if first_line_end and first_line_end[0] != b"\n":
        text = text.replace(first_line_end[0], b"\n")
    if b"\r" not in text:
        return text
    return _QUOTED_CELL_OR_CR.sub(lambda match: match["cell"] or b"\n", text)


def parse_csv(text: bytes, file: InputFile) -> RawTable:
    """Detect the dialect of `text`, and return its header and first rows."""
    if len(text) > limits.TABLE_ROWS:
        check_row_count(text.count(b"\n"), file.name)
    overrides = select_overrides(file.columns, file.name)
    selected_names = {normalize_name(name) for name in overrides.values() if not name.isdecimal()}
    known_names = (KNOWN_NAMES | selected_names) - {""}
    # A remaining CR is inside a cell, where the csv module would reject it under a wrongly guessed separator.
    lines = text[:_SAMPLE_BYTES].decode(errors="ignore").replace("\r", " ").split("\n", SAMPLE_ROWS)
    if len(lines) > SAMPLE_ROWS or (len(text) > _SAMPLE_BYTES and len(lines) > 1):
        # The last element is incomplete.
        lines.pop()
    with raise_field_limit():
        dialect = detect_dialect(lines, lambda cell: normalize_name(cell) in known_names)
        if dialect is None:
            raise InputError("the file is empty.", file.name)
        sample = list(islice(_sample_rows(lines, dialect), SAMPLE_ROWS))
    preamble = lines[: dialect.skipped_line_count]
    body = _Body(text, sum(len(line.encode()) + 1 for line in preamble))

    def load_columns(names: Mapping[int, str]) -> ParsedTable:
        check_quotes = not (overrides or file.has_valid_quotes)
        table = _load_columns(body, dialect, names, file.name, check_quotes=check_quotes)
        if not file.has_valid_quotes and b"\r" in text:
            table = _convert_cell_line_ends(table)
        # A header without a known name could have been a row, so it is reported too.
        is_named = any(normalize_name(name) in known_names for name in dialect.column_names)
        titles = preamble[:-1] if is_named else preamble
        indices = [index - len(preamble) for index, line in enumerate(titles) if line.strip(",; \t")]
        return table.with_skipped_rows("lines above the rows, taken for a title or a header", indices)

    header_line = dialect.skipped_line_count if dialect.has_header else None
    return RawTable(file.name, dialect.column_names, sample, load_columns, dialect.has_header, header_line)


def _convert_cell_line_ends(table: ParsedTable) -> ParsedTable:
    """Return `table` with LF line ends in its text, however the file was saved. Ids and names keep a CR."""
    columns = (
        column for column in table.frame if column.dtype == pl.String and column.name not in NAME_COLUMNS
    )
    return table.with_columns(
        *(column.alias("cell").str.replace_all(r"\r\n?", "\n").alias(column.name) for column in columns)
    )


def _has_line_comments(dialect: CsvDialect) -> bool:
    """Return whether any line with a comment prefix is a comment. In CSV with a header it may be a row."""
    return dialect.separator == " " or not dialect.has_header


def _is_comment_row(cells: list[str], dialect: CsvDialect) -> bool:
    if not (cells and cells[0].startswith(COMMENT_PREFIXES)):
        return False
    return _has_line_comments(dialect) or len(cells) < len(dialect.column_names)


def _sample_rows(lines: list[str], dialect: CsvDialect) -> Iterator[list[str]]:
    width = len(dialect.column_names)
    lines = lines[dialect.skipped_line_count :]
    if dialect.separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    for row in csv.reader(
        (f"{line}\n" for line in lines), delimiter=dialect.separator, skipinitialspace=True
    ):
        cells = [cell.strip() for cell in row]
        if any(cells) and not _is_comment_row(cells, dialect):
            yield cells[:width] + [""] * (width - len(cells))


def _load_columns(
    body: _Body, dialect: CsvDialect, names: Mapping[int, str], file: str, *, check_quotes: bool
) -> ParsedTable:
    comment_indices: list[int] = []
    if _has_line_comments(dialect) and body.has_comment_prefix():
        body, comment_indices = _blank_comments(body)
    has_quotes = '"' in body
    if dialect.separator == " " and not has_quotes and "\t" in body:
        body = _Body(body.text.replace(b"\t", b" "), body.start)
    has_whitespace = any(character in body for character in set(" \t\v\f") - {dialect.separator})
    is_trimmed = not has_quotes and not has_whitespace and body.text.isascii()
    cells = _parse_regular(
        body, dialect, has_quotes, names if is_trimmed else range(len(dialect.column_names))
    )
    if cells is None:
        cells = _parse_irregular(str(body), dialect, file, comment_indices)
        is_trimmed = False
    line_breaks = _index_line_breaks(cells, body) if has_quotes else np.empty(0)
    get_line_number = partial(_get_line_number, dialect.skipped_line_count, line_breaks)
    if check_quotes and len(line_breaks) and _contains_only_rows(cells[np.unique(line_breaks)], dialect):
        raise InputError(
            "a quote opens a cell that contains the following rows. Remove or double the quote. If the cell "
            "is correct, confirm it by selecting any column of this file (--column COLUMN=NAME).",
            file,
            get_line_number(int(line_breaks[0])),
        )
    table = select_columns(cells, names, file, get_line_number, is_trimmed=is_trimmed)
    return table.with_skipped_rows("comments left out", comment_indices)


def _get_line_number(skipped_line_count: int, line_breaks: np.ndarray, row_index: int) -> int:
    return skipped_line_count + 1 + row_index + int(line_breaks.searchsorted(row_index))


def _blank_comments(body: _Body) -> tuple[_Body, list[int]]:
    """Return `body` with its comment lines emptied, which preserves line numbers, and their indices."""
    indices = []
    index = 0
    offset = body.start
    for match in _COMMENT_LINE.finditer(body.text, body.start):
        index += body.text.count(b"\n", offset, match.start())
        offset = match.start()
        indices.append(index)
    text = body.text[: body.start] + _COMMENT_LINE.sub(b"", body.text[body.start :])
    return _Body(text, body.start), indices


def _index_line_breaks(cells: pl.DataFrame, body: _Body) -> np.ndarray:
    """Return the row index of each line break inside a cell."""
    if body.text.count(b"\n", body.start, -1) < cells.height:
        return np.empty(0)
    counts = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
    return np.arange(cells.height).repeat(counts.to_series().to_numpy())


def _contains_only_rows(multiline_rows: pl.DataFrame, dialect: CsvDialect) -> bool:
    """Return whether every continuation line in `multiline_rows` looks like a complete row."""
    if multiline_rows.width < 2:
        return False
    for row in multiline_rows.iter_rows():
        lines = dialect.separator.join(cell or "" for cell in row).split("\n")
        # Two lines of two cells are too little evidence, and prose has a space after its commas.
        if len(lines) * len(row) < 6 or f"{dialect.separator} " in "".join(lines[1:]):
            return False
        if any(line.count(dialect.separator) != len(row) - 1 for line in lines):
            return False
    return True


def _build_schema(dialect: CsvDialect) -> pl.Schema:
    return pl.Schema({str(index): pl.String() for index in range(len(dialect.column_names))})


def _parse_regular(
    body: _Body, dialect: CsvDialect, has_quotes: bool, selected: Container[int]
) -> pl.DataFrame | None:
    """Parse `body` with polars, or return None if it is irregular. Unselected columns hold only True."""
    is_quoted = has_quotes and _is_strictly_quoted(body, dialect.separator)
    if body.start >= len(body.text) or (has_quotes and not (is_quoted or _is_unquoted_tsv(body, dialect))):
        return None
    schema = _build_schema(dialect)
    query = pl.scan_csv(
        body.text,
        has_header=False,
        skip_lines=dialect.skipped_line_count,
        separator=dialect.separator,
        schema=schema,
        quote_char='"' if is_quoted else None,
    )
    # Every column is parsed, because polars does not detect an overlong row if any column is skipped.
    unselected = [name for index, name in enumerate(schema) if index not in selected]
    flags = (pl.when(pl.col(name).is_not_null()).then(True).alias(name) for name in unselected)
    try:
        cells = query.with_columns(flags).collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return None
    if not any(cells.null_count().row(0)):
        return cells
    # polars reads a run of spaces as empty cells, and a comment as a short row.
    is_aligned = dialect.separator == " " and (
        "  " in body or "\n " in body or body.text.startswith(b" ", body.start)
    )
    has_comments = (
        cells[:, -1].has_nulls()
        and body.has_comment_prefix()
        and (
            cells.dtypes[0] != pl.String
            or (cells[:, -1].is_null() & cells[:, 0].str.contains(f"^({'|'.join(COMMENT_PREFIXES)})")).any()
        )
    )
    return None if is_aligned or has_comments else cells


def _is_strictly_quoted(body: _Body, separator: str) -> bool:
    """Return whether quotes only enclose complete cells. polars silently drops or keeps any others."""
    characters = np.frombuffer(body.text, np.uint8, offset=body.start)
    quote_count = 0
    for start in range(0, len(characters), _BLOCK_SIZE):
        offsets = start + np.flatnonzero(characters[start : start + _BLOCK_SIZE] == ord('"'))
        # Quotes open and close alternately, and a doubled quote does both.
        is_opening = (quote_count + np.arange(len(offsets))) % 2 == 0
        neighbours = characters.take(np.where(is_opening, offsets - 1, offsets + 1), mode="clip")
        if not np.isin(neighbours, list(f'{separator}\n"'.encode())).all():
            return False
        quote_count += len(offsets)
    return quote_count % 2 == 0


def _is_unquoted_tsv(body: _Body, dialect: CsvDialect) -> bool:
    """Return whether `body` is standard TSV, in which each line is a row and a quote is ordinary text."""
    if dialect.separator != "\t":
        return False
    lines = pl.Series([str(body)]).str.split("\n").explode()
    tab_counts = lines.filter(lines != "").str.count_matches("\t", literal=True)
    has_padded_quotes = lines.str.contains(r'(^|\t)( +"[^\t]*" *|"[^\t]*" +)(\t|$)').any()
    return not has_padded_quotes and (tab_counts == len(dialect.column_names) - 1).all()


def _parse_irregular(body: str, dialect: CsvDialect, file: str, comment_indices: list[int]) -> pl.DataFrame:
    """Parse text with stray quotes, padding or ragged rows. Append comment rows to `comment_indices`."""
    width = len(dialect.column_names)
    lines = (line.lstrip(" ") if dialect.separator == " " else line for line in io.StringIO(body))
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    line_number = dialect.skipped_line_count + 1
    try:
        with raise_field_limit():
            for cells in reader:
                if _is_comment_row(cells, dialect):
                    comment_indices.append(len(rows))
                    cells = []
                if any(cell.strip() for cell in cells[width:]):
                    raise InputError(
                        f"{len(cells)} cells where {width} are expected. "
                        "A cell that contains the separator must be quoted.",
                        file,
                        line_number,
                    )
                rows.append(cells[:width] + [""] * (width - len(cells)))
                line_number = dialect.skipped_line_count + reader.line_num + 1
    except csv.Error as error:
        message = "a quoted cell is not closed, or text follows its quote."
        if "field limit" in str(error):
            message = f"a cell is longer than {limits.CELL_CHARACTERS:,} characters."
        raise InputError(message, file, line_number) from None
    return pl.DataFrame(rows, schema=_build_schema(dialect), orient="row")
