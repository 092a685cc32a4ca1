"""Read a table of edges, with its direction, and check a headerless one against its data."""

from dataclasses import replace

import polars as pl

from linkage.exceptions import quote_value
from linkage.io.tables import schemas
from linkage.io.tables.converters import parse_choices, parse_numbers
from linkage.io.tables.raw import RawTable
from linkage.io.tables.schemas import match_all, normalize_name
from linkage.io.tables.table import ROW, ParsedTable

_DIRECTIONS = {"directed": "directed", "undirected": "undirected", "mutual": "undirected"}
# Values that state which endpoint an edge starts at.
_are_orientations = match_all("in|out|incoming|outgoing|both|mutual|followers?|following|followees?|friends?")
_are_unix_times = match_all(r"1\d{9}(\d{3})?")
_HEADER_ROWS = (("from", "to"), ("source", "target"), ("Source", "Target"), ("src", "dst"))
_MIN_ROWS_FOR_CARDINALITY = 8
_MIN_NODE_OVERLAP = 0.3
_POSITION_HINT = "Add a header, or select the columns (--column from=NUMBER --column to=NUMBER)."


def read_edge_table(raw: RawTable) -> ParsedTable:
    """Read edges. An undirected edge is returned in both directions."""
    if is_adjacency_matrix(raw):
        return _read_adjacency_matrix(raw)
    if not raw.has_header and not raw.matches(schemas.EDGES) and not all(map(all, raw.sample)):
        raw.raise_column_error(
            "the rows differ in length. If this is an adjacency list, give it the role 'adjacency' "
            f"(--role {raw.file}=adjacency). Otherwise add a header."
        )
    if direction_name := find_direction_column(raw):
        raw = raw.with_defaults({"direction": direction_name})
    table = raw.read(schemas.EDGES)
    if table.is_inferred:
        _check_not_unlabelled_matrix(raw)
        check_id_cardinality(raw, table, ("from", "to"))
        _check_third_column(raw, table)
        _check_count_row(table)
    _check_no_header_rows(table)
    if "weight" not in raw.overrides:
        _check_weight_columns(raw, table)
    if raw.is_undirected:
        return add_reverse_edges(table, pl.lit(True))
    return add_reverse_edges(table, _parse_undirected(raw, table)) if "direction" in table else table


def find_direction_column(raw: RawTable) -> str | None:
    """Return the name of a column whose values are directions, such as Gephi's "Type"."""
    are_directions = match_all("|".join(_DIRECTIONS))
    samples = ((name, raw.get_sample(name)) for name in raw.column_names)
    names = (
        name
        for name, cells in samples
        if (cells and are_directions(cells)) or (len(set(cells)) > 1 and _are_orientations(cells))
    )
    return next(names, None)


def _check_no_header_rows(table: ParsedTable) -> None:
    """Raise InputError for a row that is the header of another, concatenated file."""
    candidates = table.filter_rows(pl.col("from").is_in([start for start, _ in _HEADER_ROWS]))
    for row in candidates.frame.unique(["from", "to"], maintain_order=True).iter_rows(named=True):
        if (row["from"], row["to"]) in _HEADER_ROWS:
            table.raise_row_error(row, "this row looks like a second header. Remove the line.")


def _check_not_unlabelled_matrix(raw: RawTable) -> None:
    """Raise ColumnError for a 3 by 3 table of 0 and 1, which also has the shape of weighted edges."""
    if len(raw.sample) == len(raw.column_names) == 3 and all(map(match_all("[01]"), raw.sample)):
        raw.raise_column_error(
            "the rows could be an adjacency matrix. Label its rows and columns or, if they are edges, select "
            "the columns (--column from=1 --column to=2 --column weight=3)."
        )


def _check_count_row(table: ParsedTable) -> None:
    """Raise InputError if the first row holds the numbers of nodes and edges in the remaining rows."""
    edges = table.frame[1:]
    if edges.is_empty() or table.frame["to"][0] != str(edges.height):
        return
    if table.frame["from"][0] == str(pl.concat([edges["from"], edges["to"]]).n_unique()):
        table.raise_row_error(
            table.frame.row(0, named=True),
            "this row equals the numbers of nodes and edges. Remove the line or, if it is an edge, select "
            "the columns (--column from=1 --column to=2).",
        )


def _check_weight_columns(raw: RawTable, table: ParsedTable) -> None:
    """Raise ColumnError if the inferred weights are times, or an unread column marks negative edges."""
    weights = table.frame["weight"].drop_nulls().head().to_list() if "weight" in table else []
    if table.is_inferred and weights and _are_unix_times(weights):
        raw.raise_column_error(
            "the third column could hold Unix times or weights. Select it as the weight (--column weight=3), "
            "or state that there is none (--column weight=).",
            optional_column="weight",
        )
    name = raw.find_name("label", "sign", "exists")
    values = set(raw.get_sample(name)) if name and name in table.unread else set()
    if name and "weight" not in table and values in ({"0", "1"}, {"-1", "1"}, {"-1", "+1"}):
        raw.raise_column_error(
            f"the column {quote_value(name)} could mark absent or negative edges. Remove those rows, select "
            "it as the weight (--column weight=NAME), or state that there is none (--column weight=).",
            optional_column="weight",
        )


def _parse_undirected(raw: RawTable, table: ParsedTable) -> pl.Series:
    """Return whether each edge is undirected. The meaning of true and false depends on the column's name."""
    name = normalize_name(table.column_names["direction"])
    choices = dict(_DIRECTIONS)
    if name != "direction":
        is_directed_flag = name in ("directed", "isdirected")
        choices |= dict.fromkeys(("1", "true", "yes"), "directed" if is_directed_flag else "undirected")
        choices |= dict.fromkeys(("0", "false", "no"), "undirected" if is_directed_flag else "directed")
    if row := table.find_row(~pl.col("direction").str.to_lowercase().is_in(list(choices))):
        raw.raise_column_error(
            f"the direction must be directed or undirected, got {quote_value(row['direction'])}. Reorder the "
            "endpoints accordingly, or state that there is no direction (--column direction=).",
            optional_column="direction",
        )
    return parse_choices(table, "direction", choices) == "undirected"


def add_reverse_edges(table: ParsedTable, is_undirected: pl.Expr | pl.Series) -> ParsedTable:
    """Return `table` with the reverse of each edge that `is_undirected` selects."""
    edges = table.frame.filter(is_undirected).filter(pl.col("from") != pl.col("to"))
    reverse = edges.with_columns(pl.col("to").alias("from"), pl.col("from").alias("to"))
    table = replace(table, frame=pl.concat([table.frame, reverse]))
    return table.with_skipped_rows("undirected edges, kept in both directions", edges[ROW].to_list())


def check_id_cardinality(raw: RawTable, table: ParsedTable, columns: tuple[str, str]) -> None:
    """Raise ColumnError if an inferred id column has two values, as a label or a layer does."""
    for column in columns if table.frame.height >= _MIN_ROWS_FOR_CARDINALITY else ():
        cells = table.frame[column]
        if cells.head(1000).n_unique() <= 2 and cells.n_unique() == 2:
            flags = " ".join(f"--column {raw.file}:{name}=NUMBER" for name in columns)
            raw.raise_column_error(
                f"column {table.column_names[column]} has only two values, so it may hold labels and not "
                f"ids. Add a header, or select the columns ({flags})."
            )


def _check_third_column(raw: RawTable, table: ParsedTable) -> None:
    """Raise ColumnError if the inferred weights look more like nodes than one of the endpoints does."""
    if "weight" not in table or not table.frame["weight"].str.contains(r"^\d+$").all():
        return
    first, second, third = (table.frame[column].drop_nulls().unique() for column in ("from", "to", "weight"))

    def compute_jaccard(left: pl.Series, right: pl.Series) -> float:
        shared_count = int(left.is_in(right.implode()).sum())
        return shared_count / max(len(left) + len(right) - shared_count, 1)

    overlap = compute_jaccard(first, second)
    if compute_jaccard(second, third) > max(overlap, _MIN_NODE_OVERLAP):
        raw.raise_column_error(
            f"the first column could number the rows or layers, or hold ids. {_POSITION_HINT}"
        )
    third_overlap = compute_jaccard(first, third)
    is_second_disjoint = not overlap and third_overlap > _MIN_NODE_OVERLAP and len(third) > 2
    if is_second_disjoint or (third_overlap > overlap and len(third) > len(second)):
        raw.raise_column_error(
            f"the third column looks more like nodes than the second, as in triples. {_POSITION_HINT}"
        )


def is_adjacency_matrix(raw: RawTable) -> bool:
    """Return whether the header of `raw` repeats the labels in its first column."""
    labels = [row[0] for row in raw.sample]
    return raw.has_header and len(labels) > 1 and labels == raw.column_names[1 : len(labels) + 1]


def _read_adjacency_matrix(raw: RawTable) -> ParsedTable:
    columns = {f"column {index}": label for index, label in enumerate(raw.column_names)}
    first_column, *weight_columns = columns
    table = raw.load_columns(dict(enumerate(columns))).with_columns(
        pl.col(list(columns)).str.strip_chars().replace("", None)
    )
    table = table.filter_rows(pl.col(first_column).is_not_null())
    if table.frame[first_column].to_list() != raw.column_names[1:]:
        raw.raise_column_error("an adjacency matrix must have the same labels for its rows and its columns.")
    table = table.with_columns(*(parse_numbers(table, column, required=False) for column in weight_columns))
    cells = table.frame.unpivot(weight_columns, index=[ROW, first_column]).filter(pl.col("value") != 0)
    endpoints = (pl.col(first_column).alias("from"), pl.col("variable").replace_strict(columns).alias("to"))
    weights = [] if (cells["value"] == 1).all() else [pl.col("value").cast(pl.String).alias("weight")]
    return replace(table, frame=cells.sort(ROW, maintain_order=True).select(ROW, *endpoints, *weights))
