"""Detect what a table contains, from its header and the words in its path."""

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.datasets.edges import find_direction_column, is_adjacency_matrix
from linkage.io.file_names import get_pair_role, get_role_hints
from linkage.io.options import PAIR_ROLES
from linkage.io.tables import schemas
from linkage.io.tables.raw import RawTable
from linkage.io.tables.table import ParsedTable

_MIN_UNIQUE_FRACTION = 0.9


def detect_role(table: RawTable) -> str | None:
    """Return the role of `table`, or None if nothing identifies it."""
    hints = next(filter(None, map(get_role_hints, reversed(table.file.split("/")))), set())
    pair_role = get_pair_role(hints)
    is_named_profiles = "identities" in hints and table.matches(schemas.IDENTITIES)
    if table.is_edge_list or is_adjacency_matrix(table):
        return "edges"
    has_title = all(map(table.find_name, ("author", "title", "createdutc")))
    if (has_title or "text" in table.find_columns(schemas.POSTS)) and not is_named_profiles:
        return "posts"
    if table.matches(schemas.VECTORS):
        return "vectors"
    if hints.intersection(PAIR_ROLES) and "edges" not in hints and not is_named_profiles:
        return pair_role
    pair_columns = table.find_columns(schemas.TRUTH)
    is_pairs = table.matches(schemas.TRUTH)
    if table.matches(schemas.EDGES):
        has_edge_columns = "weight" in table.find_columns(schemas.EDGES) or find_direction_column(table)
        if not is_pairs or has_edge_columns or hints == {"edges"}:
            return "edges"
    if is_pairs:
        if "split" in pair_columns and "splits/" in table.file.lower():
            return "split"
        if not pair_columns.keys().isdisjoint(("split", "status", "label")):
            return pair_role
        if table.find_columns(schemas.SOLUTION).keys() - pair_columns.keys():
            raise InputError(
                "this seems to be a solution, not a dataset (to push one, give --dataset).", table.file
            )
        is_edges = table.matches(schemas.EDGES) and not _has_one_to_one_rows(table, pair_columns)
        return "edges" if is_edges else pair_role
    if len(hints) == 1:
        return hints.pop()
    if table.matches(schemas.IDENTITIES):
        return "identities"
    if not table.has_header and "2" in table.column_names:
        return pair_role if _has_one_to_one_rows(table, {"source": "1", "target": "2"}) else "edges"
    return None


def _has_one_to_one_rows(table: RawTable, columns: dict[str, str]) -> bool:
    indices = {table.column_names.index(columns[side]): side for side in ("source", "target")}
    frame = table.load_columns(indices).frame.drop_nulls()
    return is_one_to_one(frame["source"], frame["target"])


def is_one_to_one(left: pl.Series, right: pl.Series) -> bool:
    """Return whether nearly all values of both columns are unique, as in true pairs but not in edges."""
    return min(left.n_unique(), right.n_unique()) >= _MIN_UNIQUE_FRACTION * len(left)


def check_not_posts(raw: RawTable, identities: ParsedTable) -> None:
    """Raise ColumnError if `identities` has a time and repeated authors, as a table of posts does."""
    post_columns = raw.find_columns(schemas.POSTS)
    columns_by_name = {name: column for column, name in identities.column_names.items()}
    author = columns_by_name.get(post_columns.get("author", ""), "id")
    if (
        author != "id"
        and "time" in post_columns
        and identities.frame[author].drop_nulls().is_duplicated().any()
    ):
        raw.raise_column_error(
            f"the rows have times, and {quote_value(post_columns['author'])} repeats, so they could be "
            f"posts. Select the file's role (--role {raw.file}=posts, or =identities)."
        )
