"""Split connected and unconnected pairs of users into folds, and compare their similarity distributions."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, triu
from sklearn.metrics import roc_auc_score

from linkage.signals.graph.matrices import sample_non_edges
from linkage.utils.arrays import Array, compute_row_products

TRAINING = 0
VALIDATION = 1
TEST = 2
_FOLD_FRACTIONS = (0.5, 0.15, 0.35)
_MAX_NON_EDGE_SAMPLES = 200_000


@dataclass(frozen=True)
class LabelledPairs:
    """The pairs of users `left[i]`, `right[i]`, and whether each pair is connected."""

    left: Array
    right: Array
    is_connected: Array
    # The number of pairs that each pair represents, because unconnected pairs are sampled.
    weights: Array

    @property
    def prior(self) -> float:
        """The probability that a random pair is connected."""
        return float(np.average(self.is_connected, weights=self.weights))

    def compute_similarities(self, profiles: Array) -> Array:
        """Return the cosine similarity of each pair's rows in `profiles`."""
        return compute_row_products(profiles, profiles, self.left, self.right).clip(0, 1).astype(float)

    def compute_auc(self, profiles: Array) -> float:
        """Return the ROC AUC of the similarity of `profiles` as a predictor of connection."""
        return float(roc_auc_score(self.is_connected, self.compute_similarities(profiles)))


def split_pairs(ties: csr_array, seed: int) -> tuple[Array, list[LabelledPairs | None]]:
    """Return each user's fold, and the pairs of the training, validation and test folds.

    A pair belongs to the later fold of its two users. A fold is None unless it has both classes of pair.
    """
    rng = np.random.default_rng(seed)
    user_count = ties.shape[0]
    folds = np.searchsorted(
        np.cumsum(_FOLD_FRACTIONS), rng.permutation(user_count) / user_count, side="right"
    )
    edges = triu(ties, 1).nonzero()
    non_edges = sample_non_edges(ties, min(_MAX_NON_EDGE_SAMPLES, 4 * user_count**2), rng)
    left = np.concatenate([edges[0], non_edges[0]])
    right = np.concatenate([edges[1], non_edges[1]])
    is_connected = np.arange(len(left)) < len(edges[0])
    pair_folds = np.maximum(folds[left], folds[right])

    def select_pairs(fold: int) -> LabelledPairs | None:
        mask = pair_folds == fold
        connected_count = (mask & is_connected).sum()
        sampled_count = (mask & ~is_connected).sum()
        if not (connected_count and sampled_count):
            return None
        cumulative_count = (folds <= fold).sum()
        earlier_count = (folds < fold).sum()
        pair_count = (cumulative_count * (cumulative_count - 1) - earlier_count * (earlier_count - 1)) / 2
        weights = np.where(is_connected[mask], 1, (pair_count - connected_count) / sampled_count)
        return LabelledPairs(left[mask], right[mask], is_connected[mask], weights)

    return folds, [select_pairs(fold) for fold in (TRAINING, VALIDATION, TEST)]


def compute_separation(pairs: LabelledPairs, profiles: Array) -> dict[str, float]:
    """Return the AUC and the Kolmogorov-Smirnov distance between connected and unconnected `pairs`."""
    similarities = pairs.compute_similarities(profiles)
    cdfs = _compute_cdfs(pairs, similarities, np.unique(similarities))
    return {
        "AUC": pairs.compute_auc(profiles),
        "KS": float(np.abs(cdfs["connected"] - cdfs["unconnected"]).max()),
    }


def build_cdf_frame(pairs: LabelledPairs, similarities: Array) -> pl.DataFrame:
    """Return the distribution functions of the `similarities` of connected and unconnected `pairs`."""
    thresholds = np.linspace(0, 1, 51)
    return pl.concat(
        pl.DataFrame({"pairs": name, "similarity": thresholds, "cumulative share": cdf})
        for name, cdf in _compute_cdfs(pairs, similarities, thresholds).items()
    )


def _compute_cdfs(pairs: LabelledPairs, similarities: Array, thresholds: Array) -> dict[str, Array]:
    """Return the fraction of `similarities` at or below each of `thresholds`, for each class of pair."""
    classes = {
        "connected": similarities[pairs.is_connected],
        "unconnected": similarities[~pairs.is_connected],
    }
    return {
        name: np.searchsorted(np.sort(values), thresholds, side="right") / len(values)
        for name, values in classes.items()
    }
