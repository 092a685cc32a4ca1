"""Group pairs that share an identity, and order the groups at random."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def label_connected_pairs(pairs: pl.DataFrame) -> NDArray[np.int64]:
    """Return each pair's connected component, numbered in order of first appearance.

    This avoids scipy.sparse.csgraph, which `linky split` would have to import for this call alone.
    """
    labels = pairs.with_row_index("group")
    while True:
        merged = labels.with_columns(pl.col("group").min().over("source"))
        merged = merged.with_columns(pl.col("group").min().over("target"))
        if merged.equals(labels):
            return np.unique(labels["group"].to_numpy(), return_inverse=True)[1]
        # Pointer jumping halves the length of every chain.
        labels = merged.with_columns(pl.col("group").gather(pl.col("group")))


def compute_group_quantiles(groups: NDArray[np.int64], seed: int) -> NDArray[np.float64]:
    """Shuffle `groups`, and return for each pair the position of its group's midpoint, in (0, 1)."""
    sizes = np.bincount(groups)
    order = np.random.default_rng(seed).permutation(len(sizes))
    midpoints = np.empty(len(sizes))
    midpoints[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / max(len(groups), 1)
    return midpoints[groups]
