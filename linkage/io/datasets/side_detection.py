"""Select the two networks of a dataset, and match each column of its pairs to one of them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from linkage.dataset import SIDES
from linkage.exceptions import InputError, quote_value
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork
from linkage.io.file_names import find_first_by_name, find_first_mentioned, split_words
from linkage.io.options import Corrections, check_choice
from linkage.io.report import ReportBuilder
from linkage.io.tables.raw import RawTable
from linkage.io.tables.table import ParsedTable

_SPLIT_FILE_WORD = (
    r"(?i)(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|splits|[ct]sv|txt|dict)(?![a-z])"
)


class PairTable(NamedTuple):
    role: str
    table: ParsedTable
    split_name: str = ""


def select_networks(names: Iterable[str], corrections: Corrections) -> list[str]:
    """Return the one or two `names` that form the dataset."""
    names = list(names)
    requested = list(filter(None, (corrections.source, corrections.target)))
    for name in requested:
        check_choice(name, names, "The source or target")
    if len(set(requested)) < len(requested):
        raise InputError("The source and the target must be different networks.")
    if len(names) > 2 and len(requested) < 2:
        raise InputError(
            f"There seem to be {len(names)} networks: {', '.join(map(quote_value, names[:10]))}. "
            "Select two as the source and the target (--source NAME --target NAME)."
        )
    return names if len(names) <= 2 else [name for name in names if name in requested]


def get_requested_source(names: list[str], corrections: Corrections) -> str | None:
    """Return the network that `corrections` selects as the source, directly or by naming the target."""
    remaining = (name for name in names if corrections.target and name != corrections.target)
    return corrections.source or next(remaining, None)


def order_networks(names: list[str], first: str | None, corrections: Corrections, file: str) -> list[str]:
    """Return `names` in the order of the pairs' columns. `first` is None if the files do not show it."""
    if not (first := first or get_requested_source(names, corrections)):
        raise InputError(
            f"the pairs' first column could belong to {quote_value(names[0])} or to {quote_value(names[1])}. "
            "Select its network as the source (--source NAME).",
            file,
        )
    return sorted(names, key=lambda name: name != first)


def find_network_columns(table: RawTable, networks: dict[str, ParsedNetwork]) -> dict[str, str]:
    """Return the pair columns whose names mention one of the two `networks` each, as idDBLP,idACM does."""
    if len(networks) != 2 or not (table.has_header or table.sample):
        return {}
    names = table.column_names if table.has_header else table.sample[0]
    left, right = (
        {word for word in split_words(name) if table.has_header or word.isalpha()} for name in networks
    )
    matches = [
        [name for name in names if words & set(split_words(name))] for words in (left - right, right - left)
    ]
    if [len(candidates) for candidates in matches] != [1, 1] or matches[0] == matches[1]:
        return {}
    columns = sorted((candidates[0] for candidates in matches), key=names.index)
    is_data_row = not table.has_header and any(
        any(_count_matches(network, pl.Series(columns)).values()) for network in networks.values()
    )
    return {} if is_data_row else dict(zip(SIDES, columns, strict=True))


def assign_sides(
    dataset: ParsedDataset,
    networks: dict[str, ParsedNetwork],
    corrections: Corrections,
    report: ReportBuilder,
) -> None:
    """Set the networks of `dataset` to fit the columns of its pairs, then put the requested source first."""
    names = list(networks)
    if tables := dataset.list_pair_tables():
        file = tables[0].file
        if len(names) < 2:
            raise InputError(
                "this seems to hold true pairs, but only one network was found. Select its role "
                f"(--role {file}=NETWORK/edges, or =skip), or the network of each other file.",
                file,
            )
        pairs = pl.concat(table.frame.select(SIDES) for table in tables)
        names = order_networks(
            names, _find_first_network(networks, pairs, tables[0], corrections), corrections, file
        )
        for side, name in zip(SIDES, names, strict=True):
            dataset.pairs_by[side] = _detect_pair_key(networks[name], pairs[side], corrections, file)
        keys = [f"{name} by {dataset.pairs_by[side]}" for side, name in zip(SIDES, names, strict=True)]
        report.add_note(file, f"each pair names {keys[0]}, then {keys[1]}")
    dataset.networks |= dict(zip(SIDES, (networks[name] for name in names), strict=False))
    if get_requested_source(names, corrections) not in (None, names[0]):
        dataset.swap_sides()


def add_pair_tables(dataset: ParsedDataset, pair_tables: list[PairTable]) -> None:
    """Add `pair_tables` to `dataset` as its truth and its splits."""
    truths = [table for role, table, _ in pair_tables if role == "truth"]
    if len(truths) > 1:
        raise InputError(
            f"this and {truths[1].file} both seem to hold the true pairs. Select another role for one "
            f"(--role {truths[1].file}=NETWORK/edges, or train, test or skip).",
            truths[0].file,
        )
    dataset.truth = next(iter(truths), None)
    roles = [role for role, _, _ in pair_tables if role != "truth"]
    # At most one file of each role forms one split, whatever the files are called.
    is_single_split = len(set(roles)) == len(roles) and "split" not in roles
    for role, table, name in pair_tables:
        if role != "truth":
            dataset.add_split_table(
                name or ("default" if is_single_split else _derive_split_name(table.file)), role, table
            )


def _derive_split_name(file: str) -> str:
    stems = (re.sub(_SPLIT_FILE_WORD, "", path) for path in (file.rpartition("/")[2], file))
    names = (re.sub(r"[^\w.=]+|\.{2,}", "-", stem).strip("-._") for stem in stems)
    return next(filter(None, names), "default")[-100:]


def _count_matches(network: ParsedNetwork, values: pl.Series, pairs_by: str | None = None) -> dict[str, int]:
    """Count the `values` that are ids and those that are usernames of `network`, or only `pairs_by`."""
    keys = [pairs_by] if pairs_by else ["id", "username"]
    return {key: int(values.is_in(network.collect_values(key).implode()).sum()) for key in keys}


def _find_first_network(
    networks: dict[str, ParsedNetwork], pairs: pl.DataFrame, table: ParsedTable, corrections: Corrections
) -> str | None:
    """Return the network of the pairs' first column, by its ids, or else by the names in `table`."""
    names = list(networks)
    if (pairs["source"] == pairs["target"]).all():
        return find_first_by_name(names) or names[0]
    miss_counts = {
        order[0]: sum(
            pairs.height - max(_count_matches(networks[name], pairs[side], corrections.pairs_by).values())
            for side, name in zip(SIDES, order, strict=True)
        )
        for order in (names, names[::-1])
    }
    better, worse = sorted(names, key=miss_counts.__getitem__)
    # A few misses are no evidence, because an identity without edges is in no edge list.
    if miss_counts[worse] > 2 * miss_counts[better] + 0.02 * pairs.height:
        return better
    header = " ".join(table.column_names.get(side, "") for side in SIDES)
    return (
        find_first_mentioned(names, header)
        or find_first_mentioned(names, table.file)
        or find_first_by_name(names)
    )


def _detect_pair_key(network: ParsedNetwork, values: pl.Series, corrections: Corrections, file: str) -> str:
    """Return whether `values` are the ids or the usernames of `network`."""
    counts = _count_matches(network, values, corrections.pairs_by)
    is_ambiguous = len(counts) > 1 and min(counts.values()) > len(values) / 2
    if is_ambiguous and not network.collect_values("id").equals(network.collect_values("username")):
        raise InputError(
            "the pairs could hold ids or usernames. Select which (--pairs-by id or username).", file
        )
    return max(counts, key=counts.__getitem__)
