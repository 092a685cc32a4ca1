"""The interface of a signal: features of (source, target) key pairs, and indexes that propose candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkage.signals.dense_search import DenseVectors, find_dense_pairs
from linkage.signals.text.tfidf import TermVectors
from linkage.utils.arrays import Array, KeyArray
from linkage.utils.progress import ProgressCallback, ignore_progress, scale_progress
from linkage.utils.sparse_top_k import compute_pair_products, find_top_k

# One value per pair, by feature name.
Features = dict[str, Array]

# The budget of a top-k search, per requested candidate.
VISITS_PER_CANDIDATE = 150


@dataclass(frozen=True)
class Similarity:
    """A signal that is prepared for two networks."""

    label: str
    # Returns the features of the pairs (sources[i], targets[i]). The feature "similarity" is in [0, 1], and
    # is 0 where either identity lacks the signal. It is fastest if equal sources are adjacent.
    compare: Callable[[KeyArray, KeyArray], Features]
    # Vector spaces whose nearest neighbours are candidate pairs.
    indexes: tuple[TermVectors | DenseVectors, ...] = ()
    # The source and target matrices, if "similarity" is the dot product of their rows.
    rows: Sequence[Any] = ()


def stack_features(features: Features) -> Array:
    """Return `features` as a matrix with one row per pair and one column per feature."""
    return np.array(list(features.values()), np.float32).T


def build_term_similarity(label: str, vectors: TermVectors) -> Similarity | None:
    """Return the cosine similarity of `vectors`, or None if the networks share no term.

    Two further features indicate its reliability: the identities' mean cosine with the other network, and
    the smaller of their term counts.
    """
    if not len(vectors.terms):
        return None
    source_term_counts = np.diff(vectors.source.indptr).astype(np.float32)
    target_term_counts = np.diff(vectors.target.indptr).astype(np.float32)
    source_means = vectors.source @ (vectors.target.sum(axis=0) / np.count_nonzero(target_term_counts))
    target_means = vectors.target @ (vectors.source.sum(axis=0) / np.count_nonzero(source_term_counts))

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        return {
            "similarity": compute_pair_products(vectors.source, vectors.target, sources, targets),
            "usual": np.sqrt(source_means[sources] * target_means[targets]),
            "terms": np.log1p(np.minimum(source_term_counts[sources], target_term_counts[targets])),
        }

    return Similarity(label, compare_pairs, (vectors,), (vectors.source, vectors.target))


def find_nearest_pairs(
    vectors: TermVectors | DenseVectors, k: int, seed: int, progress: ProgressCallback = ignore_progress
) -> tuple[KeyArray, KeyArray]:
    """Return each source's `k` nearest targets, with duplicates.

    For sparse `vectors`, each target's `k` / 3 nearest sources are included.
    """
    if isinstance(vectors, DenseVectors):
        return find_dense_pairs(vectors, k, seed, progress)
    max_visits = VISITS_PER_CANDIDATE * max(k, 10)
    forward = find_top_k(
        vectors.source, vectors.target, k, max_visits, seed, scale_progress(progress, 0, 0.6)
    )
    backward = find_top_k(
        vectors.target, vectors.source, max(k // 3, 1), max_visits, seed, scale_progress(progress, 0.6, 1)
    )
    return np.concatenate([forward.queries, backward.items]), np.concatenate(
        [forward.items, backward.queries]
    )
