"""Recommend users by a random walk with restart and by its baselines, using the features of one network."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from linkage.analyses.friends.features import LinkedUserFeatures
from linkage.analyses.friends.parameters import FriendParameters
from linkage.analyses.recommendation import Recommendations, iter_batches, select_top_k
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, ignore_progress
from linkage.utils.sparse_top_k import find_top_k

RANDOM_WALK = "random walk"
# The alpha sweep needs only ranks, and a high alpha takes hundreds of steps to reach the default tolerance.
_SWEEP_TOLERANCE = 1e-3
# The lower bound of a divisor, so that a row of zeros stays zero.
_MIN_ROW_SUM = 1e-300


def build_transition_matrix(similarity: csr_array) -> csr_array:
    """Return `similarity` with each non-zero row scaled to sum to 1."""
    similarity = similarity.astype(np.float64)
    return csr_array(diags_array(1 / np.maximum(similarity.sum(axis=1), _MIN_ROW_SUM)) @ similarity)


def run_random_walk(
    transitions: csr_array, restarts: Array, alphas: Sequence[float], tolerance: float = 1e-10
) -> list[Array]:
    """Return, for each of `alphas`, the stationary distribution for each row of `restarts`.

    For a restart vector v and the matrix P of `transitions`, it is the normalized sum of alpha^t (P^T)^t v
    over all t with alpha^t >= `tolerance`. Returning the mass of dangling nodes to v only rescales that sum.
    """
    transposed = csr_array(transitions.T)
    mass = np.ascontiguousarray(restarts.T)
    totals = [mass.copy() for _ in alphas]
    step = 1
    while max(alphas) ** step >= tolerance:
        mass = transposed @ mass
        for total, alpha in zip(totals, alphas, strict=True):
            if alpha**step >= tolerance:
                total += alpha**step * mass
        step += 1
    return [_normalize_row_sums(total.T) for total in totals]


def _normalize_row_sums(rows: Array) -> Array:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), _MIN_ROW_SUM)


class FriendRecommender:
    """Recommends linked users to each other. The walk moves on a nearest-neighbour graph of behaviour."""

    def __init__(self, features: LinkedUserFeatures, parameters: FriendParameters) -> None:
        self.parameters = parameters
        self.user_count = len(features)
        self.behaviour = features.build_behaviour_vectors(parameters)
        # 1 for a mutual tie, and 0.5 for a one-way tie.
        self.tie_weights = (features.ties + features.ties.multiply(features.ties.T)).astype(np.float64) / 2
        # One extra neighbour, because each user is their own nearest neighbour.
        users, neighbours, similarities = find_top_k(
            self.behaviour, self.behaviour, parameters.neighbours + 1, seed=parameters.seed
        )
        is_distinct = users != neighbours
        edges = (users[is_distinct], neighbours[is_distinct])
        graph = csr_array((similarities[is_distinct], edges), features.ties.shape)
        self.transitions = build_transition_matrix(graph.maximum(graph.T))

    def recommend_by_method(
        self, users: Array, k: int, progress: ProgressCallback = ignore_progress
    ) -> dict[str, Recommendations]:
        """Return the top `k` recommendations for `users` from the walk and from each baseline."""
        rng = np.random.default_rng(self.parameters.seed)
        transposed_behaviour = csr_array(self.behaviour.T)
        batches = defaultdict(list)
        for batch in iter_batches(users, self.user_count):
            progress(batch[0] / self.user_count, "Walking")
            (visits,) = run_random_walk(
                self.transitions, self._build_restarts(batch), [self.parameters.alpha]
            )
            relation = _normalize_row_sums(self.tie_weights[batch].toarray())
            behaviour = (self.behaviour[batch] @ transposed_behaviour).toarray().astype(np.float64)
            behaviour[np.arange(len(batch)), batch] = 0
            scores_by_method = {
                RANDOM_WALK: visits,
                "relation only": relation,
                "behaviour only": behaviour,
                "simple combination": (relation + _normalize_row_sums(behaviour)) / 2,
                "random": np.ones_like(relation),
            }
            for method, scores in scores_by_method.items():
                batches[method].append(select_top_k(batch, scores, k, rng))
        return {method: Recommendations.from_batches(results) for method, results in batches.items()}

    def recommend_by_alpha(
        self, users: Array, k: int, alphas: Sequence[float], progress: ProgressCallback
    ) -> list[Recommendations]:
        """Return the walk's top `k` recommendations for `users`, for each of `alphas`."""
        rng = np.random.default_rng(self.parameters.seed)
        batches = []
        for batch in iter_batches(users, self.user_count):
            progress(batch[0] / self.user_count, "Sweeping alpha")
            visits = run_random_walk(self.transitions, self._build_restarts(batch), alphas, _SWEEP_TOLERANCE)
            batches.append([select_top_k(batch, scores, k, rng) for scores in visits])
        return [Recommendations.from_batches(results) for results in zip(*batches, strict=True)]

    def _build_restarts(self, users: Array) -> Array:
        """Return each user's restart distribution: over their ties or, without any, over their neighbours."""
        ties = self.tie_weights[users].toarray()
        has_ties = ties.any(axis=1, keepdims=True)
        return _normalize_row_sums(np.where(has_ties, ties, self.transitions[users].toarray()))
