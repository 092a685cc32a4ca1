"""Read JSON Lines or a JSON list. A nested field becomes a column named by its dotted path."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.formats.frames import wrap_frame
from linkage.io.formats.input_file import InputFile
from linkage.io.tables.raw import SAMPLE_ROWS, RawTable
from linkage.io.tables.table import ROW, ParsedTable

# The line number and the flattened fields of each record.
Records = list[tuple[int, dict[str, str]]]

# Numbers stay text, because a long id would lose digits as a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_DELIMITERS = re.compile(r"[\s,\[\]]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PAGE_KEYS = ("data", "statuses", "tweets", "posts", "results", "items", "users")
_RECORD_KEYS = ("id", "id_str", "text", "full_text", "content", "body", "message")
_ID_COLUMNS = ("id", "from", "to", "author", "source", "target")


class _JoinedList(str):
    """The values of a JSON list, joined by "|"."""


def read_json_records(file: InputFile) -> RawTable:
    """Read a sequence or list of objects, each of which may be a page of an API's results."""
    records: Records = []
    for line, value in _iterate_objects(file.read_text().decode(), file.name):
        try:
            page_fields, items = _unpack_page(value)
            shared = flatten_record(page_fields)
            records += [(line, shared | flatten_record(item)) for item in items]
        except RecursionError:
            raise InputError("the JSON is nested too deeply.", file.name, line) from None
    return wrap_records(records, file.name)


def read_json_rows(file: InputFile) -> RawTable:
    """Read a list of lists, such as [[1, 11], [2, 12]], as a table without a header."""
    rows = parse_json(file, _DECODER)
    is_table = all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows)
    if not is_table or not all(isinstance(cell, str) and cell.isprintable() for row in rows for cell in row):
        raise InputError("a JSON list of lists must have rows of one length, of text or numbers.", file.name)
    return wrap_frame(pl.DataFrame(rows, orient="row"), file.name, has_header=False)


def parse_json(file: InputFile, decoder: json.JSONDecoder | None = None) -> Any:
    """Return the single JSON value in `file`."""
    try:
        return (decoder or json.JSONDecoder()).decode(file.read_text().decode())
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON ({error.msg}).", file.name, error.lineno) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply.", file.name) from None


def _iterate_objects(text: str, file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the first line number and the value of each top-level object, or of each object in a list."""
    start = 0
    end = 0
    list_depth = 0
    line = 1
    while delimiters := _DELIMITERS.match(text, end):
        list_depth += delimiters[0].count("[") - delimiters[0].count("]")
        line += text.count("\n", start, delimiters.end())
        start = delimiters.end()
        if start == len(text):
            break
        try:
            value, end = _DECODER.raw_decode(text, start)
        except ValueError, RecursionError:
            value = None
        if not isinstance(value, dict):
            raise InputError("this is not a JSON object, or it is truncated.", file, line)
        yield line, value
    if list_depth:
        raise InputError("the JSON list is not closed. The file may be truncated.", file, line)


def _unpack_page(value: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the shared fields and the records of an API page. Any other object is its own record."""
    match value:
        case {"kind": "Listing", "data": {"children": list(children)}}:
            # Reddit wraps each record in an object that states its type.
            items = (child.get("data") for child in children if isinstance(child, dict))
            return {}, [item for item in items if isinstance(item, dict)]
    if value.keys().isdisjoint(_RECORD_KEYS):
        for key in _PAGE_KEYS:
            records = value.get(key)
            if records and isinstance(records, list) and all(isinstance(item, dict) for item in records):
                return {**value, key: None}, _attach_authors(records, value.get("includes"))
    return {}, [value]


def _attach_authors(posts: list[dict[str, Any]], includes: Any) -> list[dict[str, Any]]:
    """Add to each post its author's profile, which version 2 of Twitter's API lists in `includes`."""
    users = includes.get("users") if isinstance(includes, dict) else None
    if not (isinstance(users, list) and all("author_id" in post for post in posts)):
        return posts
    users_by_id = {str(user.get("id")): user for user in users if isinstance(user, dict)}
    return [
        {"author": users_by_id.get(str(post["author_id"]), {"id": post["author_id"]}), **post}
        for post in posts
    ]


def flatten_record(record: dict[str, Any]) -> dict[str, str]:
    """Return the values of `record` as text, keyed by dotted path."""
    fields: dict[str, list[str]] = {}
    _collect_values(record, "", fields)
    return {path: _JoinedList("|".join(texts)) if texts[1:] else texts[0] for path, texts in fields.items()}


def _collect_values(value: Any, path: str, fields: dict[str, list[str]]) -> None:
    if isinstance(value, dict):
        for key, child in value.items():
            _collect_values(child, f"{path}.{key}" if path else str(key), fields)
    elif isinstance(value, list | tuple):
        for child in value:
            _collect_values(child, path, fields)
    elif value is not None:
        fields.setdefault(path, []).append(json.dumps(value) if isinstance(value, bool) else str(value))


def wrap_records(records: Records, file: str) -> RawTable:
    """Return `records` as a RawTable with a column for each path that occurs."""
    paths = list(dict.fromkeys(path for _, fields in records for path in fields))
    names = [_make_storable(path).strip() for path in paths]

    def load_columns(selected: Mapping[int, str]) -> ParsedTable:
        return _load_fields(records, {column: paths[index] for index, column in selected.items()}, file)

    sample_size = SAMPLE_ROWS // (len(paths) // 50 + 1) + 3
    sample = [
        [_make_storable(fields.get(path, "")).strip() for path in paths]
        for _, fields in records[:sample_size]
    ]
    return RawTable(file, names, sample, load_columns, is_json=True)


def _make_storable(text: str) -> str:
    """Remove the characters that JSON can escape but a database cannot store."""
    return _SURROGATE.sub("", text).replace("\0", "")


def _load_fields(records: Records, paths: dict[str, str], file: str) -> ParsedTable:
    id_paths = [path for column, path in paths.items() if column in _ID_COLUMNS]
    for line, fields in records:
        for path in id_paths:
            if isinstance(fields.get(path), _JoinedList):
                raise InputError(f"{quote_value(path)} holds several values, but must be one id.", file, line)
    try:
        frame = pl.DataFrame(
            pl.Series(column, [fields.get(path) for _, fields in records], dtype=pl.String)
            for column, path in paths.items()
        )
    except UnicodeEncodeError:
        line = next(
            line
            for line, fields in records
            if any(_SURROGATE.search(fields.get(path, "")) for path in paths.values())
        )
        raise InputError(
            "a \\u escape is half of a character, as in a truncated emoji.", file, line
        ) from None
    line_numbers = [line for line, _ in records]
    empty_indices = [i for i, (_, fields) in enumerate(records) if fields.keys().isdisjoint(paths.values())]
    table = ParsedTable(file, frame.with_row_index(ROW), line_numbers.__getitem__)
    reason = "records left out, as they hold none of the fields that are read"
    return table.with_skipped_rows(reason, empty_indices).strip_nul_characters()
