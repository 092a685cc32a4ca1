"""Detect key columns: attributes whose values identify the true pairs, such as a shared `person_id`."""

from math import ceil
from typing import NamedTuple

import polars as pl

from linkage.dataset import CONFIRMED, SIDES, Dataset, Network

MIN_PAIRS = 5
# Both identities must have a value in this fraction of the true pairs.
MIN_COVERAGE = 0.5
# The values must be unique and equal in this fraction of the pairs in which both identities have one.
MIN_AGREEMENT = 0.9
_MAX_SAMPLED_PAIRS = 2000
# An attribute is also a key if it copies one of these columns of the other network.
_IDENTIFIER_COLUMNS = ("id", "username")


class _Candidate(NamedTuple):
    """The normalised values of one column in the sampled pairs."""

    values: pl.Series
    # Whether the value belongs to no identity other than the true matches of the pair's other identity.
    is_unique: pl.Series
    is_fractional: bool


def find_key_columns(dataset: Dataset) -> dict[str, list[str]]:
    """Return, by side, the attributes that are unique in their network and equal in nearly all true pairs.

    The two columns may have different names. Usernames and feature vectors are never keys. A feature
    vector is a list column, or several columns of fractional numbers.
    """
    key_columns: dict[str, list[str]] = {side: [] for side in SIDES}
    if not (dataset.source.attributes or dataset.target.attributes):
        return key_columns
    pairs = _sample_true_pairs(dataset)
    if pairs.height < MIN_PAIRS:
        return key_columns
    candidates = {
        side: _find_candidates(network, pairs[side], pairs[f"{side}_count"])
        for side, network in dataset.networks.items()
    }
    matches = _match_columns(candidates["source"], candidates["target"], pairs.height)
    for index, (side, network) in enumerate(dataset.networks.items()):
        matched_names = {match[index] for match in matches}
        names = [name for name in network.attributes if name in matched_names]
        is_vector = sum(candidates[side][name].is_fractional for name in names) > 1
        key_columns[side] = [
            name for name in names if not (is_vector and candidates[side][name].is_fractional)
        ]
    return key_columns


def _sample_true_pairs(dataset: Dataset) -> pl.DataFrame:
    """Return true pairs, each with the number of its target's sources and of its source's targets."""
    listed_pairs = [split.to_roles().select(SIDES) for split in dataset.splits.values()]
    pairs = pl.concat([dataset.truth.filter(status=CONFIRMED).select(SIDES), *listed_pairs]).unique()
    pairs = pairs.with_columns(source_count=pl.len().over("target"), target_count=pl.len().over("source"))
    return pairs.sort(SIDES).gather_every(ceil(pairs.height / _MAX_SAMPLED_PAIRS) or 1)


def _find_candidates(network: Network, keys: pl.Series, match_counts: pl.Series) -> dict[str, _Candidate]:
    """Return the scalar columns of `network`, by name, whose values are mostly unique at `keys`."""
    candidates = {}
    for name in (*_IDENTIFIER_COLUMNS, *network.attributes):
        # Renamed, because polars would interpret a name such as ^a.*$ as a pattern.
        cells = network.identities[name].alias("value").cast(pl.String)
        if cells.gather(keys).n_unique() < MIN_PAIRS or _is_list_column(cells.gather(keys.unique())):
            continue
        values = _normalize_values(cells)
        frequencies = values.to_frame().select(pl.len().over("value")).to_series().gather(keys)
        values = values.gather(keys)
        is_unique = values.is_not_null() & (frequencies <= match_counts)
        if is_unique.sum() >= MIN_COVERAGE * MIN_AGREEMENT * len(keys):
            numbers = values.drop_nulls().cast(pl.Float64, strict=False)
            is_fractional = not numbers.has_nulls() and (numbers != numbers.round()).any()
            candidates[name] = _Candidate(values, is_unique, is_fractional)
    return candidates


def _is_list_column(cells: pl.Series) -> bool:
    """Return whether `cells` are lists of numbers or of shared terms, unlike ids such as "auth0|5f7c"."""
    lists = cells.drop_nulls().str.split("|")
    if 2 * (lists.list.len() > 1).sum() <= len(lists):
        return False
    items = lists.explode()
    is_numeric = not items.cast(pl.Float64, strict=False).has_nulls()
    return (
        is_numeric or lists.list.len().n_unique() > 1 or items.is_unique().sum() < MIN_AGREEMENT * len(lists)
    )


def _normalize_values(cells: pl.Series) -> pl.Series:
    """Return `cells` in lower case, with integers in one notation. A float cast would merge 64-bit ids."""
    return cells.str.strip_chars().str.to_lowercase().str.replace(r"^0*(\d+)(?:\.0+)?$", "${1}")


def _match_columns(
    source: dict[str, _Candidate], target: dict[str, _Candidate], pair_count: int
) -> list[tuple[str, str]]:
    """Return the pairs of a `source` and a `target` column whose unique values agree."""
    if not (source and target):
        return []
    source_values, target_values = (
        pl.concat(
            candidate.values.to_frame()
            .with_row_index("pair")
            .filter(candidate.is_unique)
            .with_columns(pl.lit(name).alias(side))
            for name, candidate in candidates.items()
        )
        for side, candidates in zip(SIDES, (source, target), strict=True)
    )
    agreements = source_values.join(target_values, on=["pair", "value"]).group_by(SIDES).len()
    matches = []
    for source_name, target_name, agreement_count in agreements.filter(pl.col("len") >= MIN_PAIRS).rows():
        has_values = source[source_name].values.is_not_null() & target[target_name].values.is_not_null()
        covered_count = int(has_values.sum())
        if covered_count >= MIN_COVERAGE * pair_count and agreement_count >= MIN_AGREEMENT * covered_count:
            matches.append((source_name, target_name))
    return matches
