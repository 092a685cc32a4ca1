"""Traits: features of each test source's true pair, from which slices and difficulty are computed."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from linkage.dataset import SIDES, Dataset
from linkage.results.evidence import SIGNAL_DESCRIPTIONS, Evidence, compute_percentiles, have_equal_names
from linkage.results.slices import MISSING_LABEL, OTHER_LABEL, Slicing, slice_by_trait

# A pair has a signal if its strongest similarity exceeds that of this fraction of non-matches.
SIGNAL_PERCENTILE = 0.95
# The traits that summarise a dataset's difficulty, with their labels.
BOOLEAN_TRAITS = {
    "equal-names": "with equal names",
    "no-name-overlap": "with no name overlap",
    "no-signal": "with no signal at all",
}
# The display names of the signals whose keys are ambiguous.
SIGNAL_TITLES = {"picture": "profile picture", "image": "posted images", "time": "posting time"}


def traits_of(
    dataset: Dataset,
    evidence: Evidence,
    non_matches: pl.DataFrame,
    test_pairs: pl.DataFrame,
    positions: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Compute the features of each test source's true pair.

    Parameters
    ----------
    dataset : Dataset
        The dataset.
    evidence : Evidence
        The result of `linkage.measuring.evidence_of`.
    non_matches : polars.DataFrame
        The result of `Evidence.non_matches`.
    test_pairs : polars.DataFrame
        The test pairs, as keys of `evidence`.
    positions : polars.DataFrame, optional
        The same pairs as keys of `dataset`, if those differ.

    Returns
    -------
    polars.DataFrame
        One row per test source, sorted by key, and one column per trait. A source with several true pairs
        is represented by the most similar one.
    """
    positions = test_pairs if positions is None else positions
    similarities = evidence.compute_similarities(test_pairs)
    percentiles = compute_percentiles(similarities, non_matches).get_columns()
    # Šidák correction: the maximum over several signals is more likely to be high for a random pair.
    signal_count = pl.sum_horizontal(pl.lit(0), *(column.is_not_null() for column in percentiles)).clip(1)
    strongest = pl.max_horizontal(pl.lit(0.0), *percentiles) ** signal_count
    columns = [similarities[signal].alias(f"{signal} similarity") for signal in evidence.signals]
    if "name" in evidence.signals:
        columns.append(have_equal_names(dataset, positions).alias("equal-names"))
        columns.append((similarities["name"].fill_null(0) == 0).alias("no-name-overlap"))
    if "network" in evidence.signals:
        columns.append(pl.Series("number of linked neighbours", evidence.count_linked_neighbours(test_pairs)))
    for side, network in dataset.networks.items():
        keys = positions[side]
        if network.edges.height:
            columns.append(pl.Series(f"{side} degree", evidence.get_degrees(side, test_pairs[side])))
        if network.posts.height:
            post_counts = np.bincount(network.posts["author"].to_numpy(), minlength=len(network))
            columns.append(pl.Series(f"number of {side} posts", post_counts[keys.to_numpy()]))
        for name in ("location", *network.attributes):
            values = network.identities[name].alias("values")
            # Lists and vectors are nearly all distinct. The slices by "features similarity" cover them.
            if values.cast(pl.String).str.contains("|", literal=True).sum() * 2 < values.count():
                columns.append(values.gather(keys).alias(f"{side} attribute “{name}”"))
    return (
        test_pairs.select(SIDES)
        .with_columns(*columns, strongest=strongest)
        .sort("source", "strongest", "target", descending=[False, True, False])
        .unique("source", keep="first", maintain_order=True)
        .with_columns((pl.col("strongest") < SIGNAL_PERCENTILE).alias("no-signal"))
        .drop("strongest")
    )


def build_slicings(
    traits: pl.DataFrame, network_names: Mapping[str, str] | None = None, *, hide_values: bool = False
) -> list[Slicing]:
    """Partition the test sources by each non-boolean column of `traits`.

    Titles use `network_names`, by side. `hide_values` replaces attribute values with numbered labels.
    """
    slicings = []
    for column in traits.drop(*SIDES, *BOOLEAN_TRAITS, strict=False):
        attribute_match = re.match(r"(source|target) attribute ", column.name)
        slicing = slice_by_trait(column.name, column, traits[attribute_match[1]] if attribute_match else None)
        labels = slicing.labels
        if attribute_match and hide_values:
            labels = [
                label if label in (OTHER_LABEL, MISSING_LABEL) else f"value {number}"
                for number, label in enumerate(labels, 1)
            ]
        slicings.append(
            replace(slicing, title=_get_trait_title(column.name, network_names or {}), labels=labels)
        )
    return slicings


def _get_trait_title(trait: str, network_names: Mapping[str, str]) -> str:
    signal = trait.removesuffix(" similarity")
    if signal in SIGNAL_TITLES:
        return f"{SIGNAL_TITLES[signal]} similarity"
    return re.sub("source|target", lambda side: network_names.get(side[0], side[0]), trait, count=1)


def get_signal_similarities(traits: pl.DataFrame) -> dict[str, pl.Series]:
    """Return the similarity columns of `traits`, by signal name."""
    return {
        signal: traits[f"{signal} similarity"]
        for signal in SIGNAL_DESCRIPTIONS
        if f"{signal} similarity" in traits.columns
    }
