"""Build a Dataset from the parsed tables of any layout."""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from linkage.dataset import PROFILE_SCHEMA, SIDES, TRUTH_SCHEMA, Dataset, Network, Split, conform_to_schema
from linkage.exceptions import InputError, quote_value
from linkage.io.datasets.identities import MISSING_VALUE, build_identities, drop_anonymous_posts
from linkage.io.datasets.leaks import report_leaks
from linkage.io.datasets.networks import add_network_parts
from linkage.io.datasets.pairs import read_pairs
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork
from linkage.io.datasets.posts import SNAPSHOT_TIME
from linkage.io.ids import IdsBySide, check_not_reformatted, check_not_swapped
from linkage.io.options import Corrections
from linkage.io.report import ReportBuilder
from linkage.io.tables.table import ROW, ParsedTable
from linkage.parse_report import ParseReport
from linkage.utils.progress import ProgressCallback, ignore_progress


def build_dataset(
    parsed: ParsedDataset,
    corrections: Corrections,
    report: ReportBuilder,
    progress: ProgressCallback = ignore_progress,
) -> Dataset:
    """Validate the tables of `parsed`, convert their ids to keys, and return the dataset."""
    for network in parsed.networks.values():
        if "identities" in network.tables and "posts" in network.tables:
            # A list of identities takes precedence over the profiles inside posts.
            network.snapshots = [
                table for table in network.snapshots if table.file not in _list_post_files(network)
            ]
    report_tables(parsed, corrections, report)
    _check_first_rows(parsed)
    networks = {}
    for index, side in enumerate(SIDES):
        progress(index * 0.45, f"Checking the {side} network")
        networks[side] = _build_network(parsed, side, corrections, report)
    progress(0.9, "Reading the truth")
    unlisted_sides = [side for side in SIDES if "identities" not in parsed.networks[side].tables]
    if unlisted_sides and set(parsed.pairs_by.values()) == {"id"}:
        for table in parsed.list_pair_tables() if parsed.is_published else filter(None, [parsed.truth]):
            check_not_swapped(table, get_ids(networks))
            for side in unlisted_sides:
                networks[side] = _add_isolated_identities(networks, table, side, report)
    truth, splits = _build_truth_and_splits(parsed, networks, report)
    dataset = Dataset(networks["source"], networks["target"], truth, splits, parsed.synthetic)
    report_leaks(dataset, parsed.truth.file if parsed.truth else "the truth", report)
    return replace(
        dataset, notes=tuple(report.notes), reading=ParseReport(parsed.layout, tuple(report.files))
    )


def _list_post_files(network: ParsedNetwork) -> set[str]:
    return {table.file for table in network.tables["posts"]}


def report_tables(parsed: ParsedDataset, corrections: Corrections, report: ReportBuilder) -> None:
    """Add every table of `parsed` to `report`, and check that each column override was used."""
    for side, network in parsed.networks.items():
        for table in network.snapshots:
            report.add_table(
                replace(table, frame=table.frame.drop(SNAPSHOT_TIME, strict=False)), f"{side}/identities"
            )
        for part, tables in network.tables.items():
            for table in tables:
                report.add_table(table, f"{side}/{part}")
    if parsed.truth:
        report.add_table(parsed.truth, "truth")
    for name, tables in parsed.splits.items():
        for table in tables:
            report.add_table(table, f"splits/{name}")
    report.check_column_overrides(corrections.columns)


def get_ids(networks: dict[str, Network]) -> IdsBySide:
    return {side: network.identities["id"] for side, network in networks.items()}


def _check_first_rows(parsed: ParsedDataset) -> None:
    """Raise InputError if the first row of a headerless table could be a header in unknown words."""
    edge_tables = [table for network in parsed.networks.values() for table in network.tables.get("edges", [])]
    for table in (*edge_tables, *parsed.list_pair_tables()):
        if not table.is_inferred or table.frame.height < 2 or table.frame.width > 3:
            continue
        first, second = table.frame.drop(ROW).head(2).rows()
        patterns = [re.sub(r"\d+", "0", cell) for cell in (*first, *second)]
        # Ids such as 17 or u17 follow the pattern of the next row.
        if "0" in patterns[:2] or ("0" in patterns[0] and patterns[0] == patterns[2]):
            continue
        if not _occurs_elsewhere(first, parsed):
            flags = " ".join(f"--column {table.file}:{column}=NAME|NUMBER" for column in table.column_names)
            table.raise_row_error(
                table.frame.row(0, named=True),
                f"{' and '.join(map(quote_value, first))} occur nowhere else, so they could be a header. "
                f"Select the columns by name if they are, or by number if they are ids ({flags}).",
            )


def _occurs_elsewhere(values: tuple[str, ...], parsed: ParsedDataset) -> bool:
    """Return whether one of `values` occurs in a cell outside the first rows of the headerless tables."""
    tables = parsed.list_pair_tables()
    for network in parsed.networks.values():
        tables += [*network.snapshots, *(table for tables in network.tables.values() for table in tables)]
    frames = (candidate.frame[1:] if candidate.is_inferred else candidate.frame for candidate in tables)
    return any(
        column.alias("cell").is_in(values).any()
        for frame in frames
        for column in frame
        if column.dtype == pl.String
    )


def _build_network(
    parsed: ParsedDataset, side: str, corrections: Corrections, report: ReportBuilder
) -> Network:
    parts = parsed.networks[side]
    if side == "target" and not parts and not parsed.list_pair_tables():
        return Network.create_empty(parts.name)
    if "identities" not in parts.tables and "posts" in parts.tables:
        drop_anonymous_posts(parts, report)
    identities = build_identities(parts, corrections, report)
    if identities.is_empty():
        raise InputError("there are no identities. Add identities.csv or edges.csv.", f"{side}/")
    if parsed.is_published and "identities" not in parts.tables:
        # Published code that numbers its nodes expects them in numeric order.
        identities = identities.sort(pl.col("id").cast(pl.Int64, strict=False), maintain_order=True)
    network = Network(parts.name, identities, profile_urls=parts.profile_urls)
    return add_network_parts(network, parts, side, corrections, report)


def _is_no_match_marker(side: str, known: pl.Series) -> pl.Expr:
    return pl.col(side).str.contains(MISSING_VALUE) & ~pl.col(side).is_in(known.implode())


def _is_zero_out_of_range(networks: dict[str, Network], pairs: ParsedTable, side: str) -> bool:
    """Return whether the other ids of `side` start above 1, or those of both sides start at 1."""
    minimums = {
        name: pl.concat([ids, pairs.frame[name].replace("0", None)]).cast(pl.Int64, strict=False).min()
        for name, ids in get_ids(networks).items()
    }
    return minimums[side] != 1 or set(minimums.values()) == {1}


def _add_isolated_identities(
    networks: dict[str, Network], pairs: ParsedTable, side: str, report: ReportBuilder
) -> Network:
    """Return the network of `side`, which lists no identities, with those that occur only in `pairs`."""
    network = networks[side]
    ids = network.identities["id"]
    unknown = pairs.filter_rows(~pl.col(side).is_in(ids.implode()) & ~_is_no_match_marker(side, ids))
    check_not_reformatted(unknown, side, ids)
    if unknown.frame.is_empty() or 2 * unknown.frame.height > pairs.frame.height:
        # So many unknown ids are probably the wrong ids. Reading the pairs reports the first one.
        return network
    is_suspect = (
        pl.col(side).is_duplicated() & ~pl.struct(SIDES).is_duplicated() & pl.lit("label" not in pairs)
    )
    if ids.str.contains(r"^\d+$").all():
        is_suspect |= ~pl.col(side).str.contains(r"^\d+$")
        if _is_zero_out_of_range(networks, pairs, side):
            is_suspect |= (pl.col(side) == "0") & (pl.col("source") != pl.col("target"))
    if row := unknown.find_row(is_suspect):
        unknown.raise_row_error(
            row,
            f"{quote_value(row[side])} is in no table of the {side} network, and could mean that there is no "
            "match. Remove such rows, or list the network's identities.",
        )
    report.note_rows(unknown, pl.lit(True), f"pairs whose {side} has no edge or post, and is added")
    isolated = conform_to_schema(
        unknown.frame.select(id=pl.col(side).unique(maintain_order=True)), PROFILE_SCHEMA
    )
    return replace(network, identities=pl.concat([network.identities, isolated], how="diagonal"))


def _build_truth_and_splits(
    parsed: ParsedDataset, networks: dict[str, Network], report: ReportBuilder
) -> tuple[pl.DataFrame, dict[str, Split]]:
    def convert_pairs(table: ParsedTable) -> pl.DataFrame:
        known = {side: networks[side].identities[parsed.pairs_by[side]].drop_nulls() for side in SIDES}
        is_unmatched = pl.any_horizontal(_is_no_match_marker(side, known[side]) for side in SIDES)
        table = report.drop_rows(table, is_unmatched, "rows that mark an identity as unmatched")
        if parsed.is_published or "username" in parsed.pairs_by.values():
            table = _resolve_published_pairs(table, known, parsed.pairs_by, networks, report)
        return read_pairs(table, get_ids(networks), report)

    truth = convert_pairs(parsed.truth) if parsed.truth else TRUTH_SCHEMA.to_frame()
    splits = {}
    if "split" in truth.columns and truth["split"].count():
        splits["default"] = Split.from_roles("default", truth)
    truth = conform_to_schema(truth, TRUTH_SCHEMA)
    for name, tables in parsed.splits.items():
        if name in splits:
            raise InputError(
                f"the name '{name}' is taken by the split in the truth. Rename the file.", tables[0].file
            )
        pairs = concat_split_pairs(tables, convert_pairs)
        splits[name] = Split.from_roles(name, pairs)
        new_pairs = pairs.join(truth, on=SIDES, how="anti", maintain_order="left")
        if parsed.is_published and new_pairs.height:
            report.add_note(
                tables[0].file, f"pairs of this split that were added to the truth: {new_pairs.height:,}"
            )
            truth = pl.concat([truth, conform_to_schema(new_pairs, TRUTH_SCHEMA)])
    return truth, splits


def concat_split_pairs(
    tables: list[ParsedTable], convert_pairs: Callable[[ParsedTable], pl.DataFrame]
) -> pl.DataFrame:
    """Return the pairs in the `tables` of one split. Only a non-match may be in several of them."""
    pairs = pl.concat(convert_pairs(table).select(*SIDES, "status", "split") for table in tables)
    pairs = pairs.filter(pl.col("split").is_not_null() | pl.struct(pl.all()).is_first_distinct())
    if duplicate_count := pairs.height - pairs.n_unique(SIDES):
        files = " and ".join(table.file for table in tables)
        raise InputError(f"{duplicate_count:,} pairs are in two parts of one split.", files)
    return pairs


def _resolve_published_pairs(
    pairs: ParsedTable,
    known: IdsBySide,
    pairs_by: dict[str, str],
    networks: dict[str, Network],
    report: ReportBuilder,
) -> ParsedTable:
    """Drop the pairs that name an identity outside `known`, and convert usernames to ids."""
    is_unknown = {side: ~pl.col(side).is_in(known[side].implode()) for side in SIDES}
    has_unknown_end = pl.any_horizontal(is_unknown.values())
    username_sides = [side for side in SIDES if pairs_by[side] == "username"]
    if not username_sides and 2 * pairs.filter_rows(has_unknown_end).frame.height > pairs.frame.height:
        # So many unknown ids are probably the wrong ids. Reading the pairs reports the first one.
        return pairs
    for side in set(SIDES) - set(username_sides):
        check_not_reformatted(pairs.filter_rows(is_unknown[side]), side, known[side])
    pairs = report.drop_rows(pairs, ~pl.struct(pl.exclude(ROW)).is_first_distinct(), "repeated pairs")
    pairs = report.drop_rows(pairs, has_unknown_end, "pairs with an end that is in no network")
    if username_sides and pairs.frame.is_empty():
        raise InputError("no pair names two usernames of the networks.", pairs.file)
    for side in username_sides:
        is_ambiguous = pl.col(side).is_in(known[side].filter(known[side].is_duplicated()).implode())
        pairs = report.drop_rows(pairs, is_ambiguous, "pairs with a username that several identities have")
    for side in username_sides:
        profiles = networks[side].identities.drop_nulls("username").unique("username", keep="none")
        pairs = pairs.with_columns(pl.col(side).replace_strict(profiles["username"], profiles["id"]))
    return pairs
