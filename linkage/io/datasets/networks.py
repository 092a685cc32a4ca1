"""Convert a network's parsed edges, posts and vectors, and find its images."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import polars as pl

from linkage.dataset import EDGES_SCHEMA, POSTS_SCHEMA, VECTORS_SCHEMA, Network, conform_to_schema
from linkage.exceptions import InputError
from linkage.io.datasets.parsed import ID_COLUMNS, ParsedNetwork
from linkage.io.filesystem import list_files
from linkage.io.ids import check_no_unknown_ids, check_not_reformatted, has_duplicate_pairs, lookup_keys
from linkage.io.options import Corrections
from linkage.io.report import ReportBuilder, summarize_file_names
from linkage.io.tables.converters import parse_lists, parse_numbers, parse_times
from linkage.io.tables.table import ParsedTable


def add_network_parts(
    network: Network, parsed: ParsedNetwork, side: str, corrections: Corrections, report: ReportBuilder
) -> Network:
    """Return `network` with the edges, posts, vectors and images of `parsed` added to its own."""

    def resolve_tables(part: str) -> Iterator[ParsedTable]:
        for table in parsed.tables.get(part, []):
            yield _add_keys(table, part, network.identities["id"], side, report)

    edges = network.edges
    for table in resolve_tables("edges"):
        edges = pl.concat([edges, _convert_edges(table, edges, report)])
    new_posts = [
        _convert_posts(table, network.posts, corrections, report) for table in resolve_tables("posts")
    ]
    if new_posts:
        _note_repeated_posts(pl.concat(new_posts), parsed, report)
    vectors = network.vectors
    for table in resolve_tables("vectors"):
        vectors = pl.concat([vectors, _convert_vectors(table)])
        if vectors["vector"].list.len().n_unique() > 1:
            raise InputError("these vectors differ in length from the network's others.", table.file)
    network = replace(network, edges=edges, posts=pl.concat([network.posts, *new_posts]), vectors=vectors)
    return replace(network, images=_find_images(network, parsed, report)) if parsed.load_images else network


def _get_key_column_name(column: str) -> str:
    """Return the name of the keys of `column`. The ids are retained, so that a note can give examples."""
    return f"{column} key"


def _add_keys(table: ParsedTable, part: str, ids: pl.Series, side: str, report: ReportBuilder) -> ParsedTable:
    """Add a key column for each id column, and drop the rows with an unknown id, which every crawl has."""
    key_columns = []
    for column in ID_COLUMNS[part]:
        keys = lookup_keys(table.frame[column], ids)
        if keys.has_nulls():
            unknown = table.filter_rows(keys.is_null())
            check_not_reformatted(unknown, column, ids)
            if not keys.count():
                check_no_unknown_ids(unknown, column, ids, side)
        key_columns.append(keys.alias(_get_key_column_name(column)))
    has_unknown_id = pl.any_horizontal(pl.col(keys.name).is_null() for keys in key_columns)
    return report.drop_rows(table.with_columns(*key_columns), has_unknown_id, "rows with an unknown id")


def _replace_ids_with_keys(table: ParsedTable, schema: pl.Schema) -> pl.DataFrame:
    keys = {
        column: pl.col(_get_key_column_name(column))
        for column in schema
        if _get_key_column_name(column) in table
    }
    return conform_to_schema(table.frame.with_columns(**keys), schema)


def _pack_edge(start: str, end: str) -> pl.Expr:
    return pl.col(start).cast(pl.UInt64) * 2**32 + pl.col(end)


def _convert_edges(table: ParsedTable, existing: pl.DataFrame, report: ReportBuilder) -> pl.DataFrame:
    if "layer" in table and (layer_count := table.frame["layer"].n_unique()) > 1:
        raise InputError(
            f"these edges belong to {layer_count} layers. Keep one, or merge them by leaving the column "
            "'layer' unread (--column layer=).",
            table.file,
        )
    if "weight" in table:
        table = table.with_columns(parse_numbers(table, "weight", required=False))
    start = _get_key_column_name("from")
    end = _get_key_column_name("to")
    table = report.drop_rows(table, pl.col(start) == pl.col(end), "self-loops")
    if existing.height or has_duplicate_pairs(table.frame.select(start, end)):
        edge = _pack_edge(start, end)
        existing_edges = existing.select(_pack_edge("from", "to")).to_series()
        table = report.drop_rows(
            table, ~edge.is_first_distinct() | edge.is_in(existing_edges.implode()), "repeated edges"
        )
    return _replace_ids_with_keys(table, EDGES_SCHEMA)


def _convert_posts(
    table: ParsedTable, existing: pl.DataFrame, corrections: Corrections, report: ReportBuilder
) -> pl.DataFrame:
    if "time" in table:
        table = table.with_columns(parse_times(table, "time", corrections.dates).alias("time"))
    if "tags" in table:
        table = table.with_columns(parse_lists(table.frame["tags"]))
    if existing.height:
        matches = _replace_ids_with_keys(table, POSTS_SCHEMA).join(
            existing.unique().with_columns(exists=True),
            on=POSTS_SCHEMA.names(),
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )
        table = report.drop_rows(table, matches["exists"].is_not_null(), "posts that the dataset already has")
    return _replace_ids_with_keys(table, POSTS_SCHEMA)


def _note_repeated_posts(posts: pl.DataFrame, parsed: ParsedNetwork, report: ReportBuilder) -> None:
    """Count repeated posts without dropping them: pages may overlap, but users also post a text twice."""
    posts = posts.drop_nulls(["time", "text"]).select("author", "time", "text")
    # Filtered by hash first, because comparing complete rows would copy every text.
    hashes = posts.select(pl.col("text").hash() ^ pl.col("time").hash()).to_series()
    candidates = posts.filter(hashes.is_duplicated())
    if repeat_count := candidates.height - candidates.n_unique():
        report.add_note(
            summarize_file_names([table.file for table in parsed.tables["posts"]]),
            f"posts that repeat the author, time and text of another, and are kept: {repeat_count:,}",
        )


def _convert_vectors(table: ParsedTable) -> pl.DataFrame:
    vectors = table.frame["vector"]
    if vectors.dtype == pl.String:
        vectors = parse_lists(vectors)
    table = table.with_columns(vectors.cast(VECTORS_SCHEMA["vector"], strict=False))
    is_finite = pl.element().is_finite().fill_null(False)
    if row := table.find_row(~pl.col("vector").list.eval(is_finite).list.all()):
        table.raise_row_error(row, "the vector holds something that is not a finite number.")
    length = pl.col("vector").list.len()
    if row := table.find_row(length != length.first()):
        table.raise_row_error(row, "the vector's length differs from the first one's.")
    return _replace_ids_with_keys(table, VECTORS_SCHEMA)


def _find_images(network: Network, parsed: ParsedNetwork, report: ReportBuilder) -> dict[str, Path]:
    """Return the file of each image name. Only listed files match, so no cell can escape the directory."""
    images = dict(network.images)
    if directory := parsed.image_directory:
        paths = {path.relative_to(directory).as_posix(): path for path in list_files(directory)}
        # macOS writes file names in decomposed form (NFD), and most tables have the composed form.
        paths = {normalize("NFC", name): path for name, path in paths.items()} | paths
        for name in pl.concat([network.identities["image"], network.posts["image"]]).drop_nulls().unique():
            relative_name = normalize("NFC", name).replace("\\", "/").split("images/")[-1]
            if path := paths.get(name) or paths.get(normalize("NFC", name)) or paths.get(relative_name):
                images[name] = path
        if unused_count := len(set(paths.values()) - set(images.values())):
            message = f"files left out, as no row names them: {unused_count:,}"
            report.add_note(f"{directory.parent.name}/{directory.name}", message)
    is_missing = ~pl.col("image").is_in(pl.Series(list(images), dtype=pl.String).implode())
    for table in (*parsed.tables.get("identities", []), *parsed.tables.get("posts", [])):
        if "image" in table:
            report.note_rows(table, is_missing, "pictures that are not in images/, and so not shown")
    return images
