"""Select the pairs of identities that an analysis treats as one user."""

import polars as pl

from linkage.dataset import SIDES
from linkage.results.decisions import exclude_rejected_pairs, select_linked_pairs


def filter_one_to_one(pairs: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct `pairs`, sorted, without the ambiguous pairs that share an identity."""
    return pairs.select(SIDES).unique().filter(pl.col(side).is_unique() for side in SIDES).sort(SIDES)


def get_solution_links(rankings: pl.LazyFrame, training: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Return the `training` pairs and the one-to-one assignment of the rest, except rejected pairs."""
    assigned = select_linked_pairs(rankings, training, "one-to-one")
    return exclude_rejected_pairs(pl.concat([training.select(SIDES), assigned.select(SIDES)]), truth)
