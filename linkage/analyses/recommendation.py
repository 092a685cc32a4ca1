"""Build top-k lists of recommended users, and evaluate them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.analyses.results import AnalysisTable, Chart
from linkage.dataset import KEY_DTYPE
from linkage.signals.graph.matrices import get_entries
from linkage.utils.arrays import Array

_SCORES_PER_BATCH = 200_000
_MIN_BATCH_SIZE = 16

ACCURACY_CHARTS = [
    Chart(
        kind="lines",
        table="accuracy",
        title="Precision at k",
        reading="The fraction of the first k recommendations that are real ties. Higher is better.",
        x="k",
        y="precision",
        series="method",
    ),
    Chart(
        kind="lines",
        table="accuracy",
        title="Recall at k",
        reading="The fraction of a user's real ties that are among the first k. Higher is better.",
        x="k",
        y="recall",
        series="method",
    ),
]


class Recommendations(NamedTuple):
    """One row of `recommended` and `scores` for each of `users`, best first. A score of 0 is padding."""

    users: Array
    recommended: Array
    scores: Array

    @classmethod
    def from_batches(cls, batches: Iterable[Recommendations]) -> Recommendations:
        """Concatenate the rows of `batches`."""
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def to_triples(self, k: int) -> tuple[Array, Array, Array]:
        """Return the user, the recommended user and the score of each non-zero entry in the top `k`."""
        rows, ranks = np.nonzero(self.scores[:, :k])
        return self.users[rows], self.recommended[rows, ranks], self.scores[rows, ranks]


def sample_users(users: Array, max_count: int, seed: int) -> Array:
    """Return a sorted random sample of at most `max_count` of `users`."""
    return np.sort(np.random.default_rng(seed).permutation(users)[:max_count])


def iter_batches(users: Array, candidate_count: int) -> Iterator[Array]:
    """Split `users` into batches whose dense scores for `candidate_count` candidates have a bounded size."""
    batch_size = max(_MIN_BATCH_SIZE, _SCORES_PER_BATCH // candidate_count)
    return (users[start : start + batch_size] for start in range(0, len(users), batch_size))


def select_top_k(users: Array, scores: Array, k: int, rng: np.random.Generator) -> Recommendations:
    """Return the `k` best candidates in each row of `scores`, excluding the row's own user.

    `scores` has one row for each of `users`. Equal scores are ordered at random, not by key.
    """
    scores = scores.astype(np.float64)
    scores[np.arange(len(users)), users] = 0
    sort_keys = -scores * (1 + 1e-11 * rng.random(scores.shape))
    k = min(k, scores.shape[1])
    top = np.argpartition(sort_keys, k - 1, axis=1)[:, :k]
    top = np.take_along_axis(top, np.take_along_axis(sort_keys, top, 1).argsort(axis=1), 1)
    return Recommendations(users, top, np.take_along_axis(scores, top, 1))


def find_hits(recommendations: Recommendations, relevant: csr_array) -> Array:
    """Return a mask of the `recommendations` that are non-zero entries of `relevant`."""
    users, recommended, scores = recommendations
    entries = get_entries(relevant, users.repeat(scores.shape[1]), recommended.ravel())
    return (entries.reshape(scores.shape) > 0) & (scores > 0)


def compute_metrics(hits: Array, relevant_counts: Array, k: int) -> dict[str, float]:
    """Return precision, recall and F1 at `k`, over the users whose `relevant_counts` is positive.

    The missing entries of a list shorter than `k` count as misses.
    """
    has_relevant = relevant_counts > 0
    if not has_relevant.any():
        return dict.fromkeys(("precision", "recall", "f1"), np.nan)
    hit_counts = hits[has_relevant, :k].sum(axis=1)
    precision = float(hit_counts.mean() / k)
    recall = float((hit_counts / relevant_counts[has_relevant]).mean())
    return {"precision": precision, "recall": recall, "f1": compute_f1(precision, recall)}


def compute_f1(precision: float, recall: float) -> float:
    """Return the harmonic mean of `precision` and `recall`, or 0 if both are 0."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def compute_accuracy(
    by_method: Mapping[str, Recommendations], relevant: csr_array, cutoffs: Iterable[int]
) -> pl.DataFrame:
    """Return one row of metrics for each of `cutoffs` and each method in `by_method`."""
    relevant_counts = np.diff(relevant.indptr)
    hits = {method: find_hits(recommendations, relevant) for method, recommendations in by_method.items()}
    rows = [
        {"method": method, "k": k, **compute_metrics(hits[method], relevant_counts[recommendations.users], k)}
        for k in cutoffs
        for method, recommendations in by_method.items()
    ]
    return pl.DataFrame(rows)


def build_recommendation_frame(keys: Array, users: Array, recommended: Array, scores: Array) -> pl.DataFrame:
    """Return the columns `id`, `recommended` and `score`, with user indices mapped through `keys`."""
    return pl.DataFrame(
        {"id": keys[users], "recommended": keys[recommended], "score": scores},
        schema_overrides={"id": KEY_DTYPE, "recommended": KEY_DTYPE},
    )


def build_recommendation_table(frame: pl.DataFrame, side: str) -> AnalysisTable:
    """Return the download-only table of the recommendations in `frame`, without their explanations."""
    return AnalysisTable(
        "Recommendations",
        "Best first.",
        frame.select("id", "recommended", "score"),
        identities={"id": side, "recommended": side},
        is_shown=False,
    )
