"""Run the matching with some training pairs held out, so that they must be found like any other pair."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from linkage.methods.fusion.belief_propagation import Matching
from linkage.methods.fusion.features import PAIRS_PER_BATCH, StaticFeatures
from linkage.methods.fusion.packed_pairs import NO_PAIRS, locate_pairs, merge_pairs, pack_pairs, unpack_pairs
from linkage.methods.fusion.ranker import CrossFitEnsemble
from linkage.methods.fusion.training_data import TrainingExamples, TrainingPairs
from linkage.signals.base import stack_features
from linkage.signals.graph.similarity import (
    GraphFeatures,
    NeighbourSimilarity,
    build_shared_neighbour_vectors,
)
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback
from linkage.utils.sparse_top_k import find_top_k

# A pair with a lower probability is not propagated to its neighbours.
MIN_BELIEF = 0.005
# The number of neighbour candidates per source is PAIR_BUDGET divided by the network size, within the bounds.
PAIR_BUDGET = 100_000
MIN_CANDIDATES = 8
MAX_CANDIDATES = 40
VISITS_PER_CANDIDATE = 200
RANDOM_NEGATIVE_COUNT = 16
# The weight of the previous round's probabilities in `damp_matching`.
DAMPING = 0.4


class HoldoutRun:
    """Holds the state of one iterative matching, in which `known_pairs` are fixed as matches."""

    def __init__(
        self,
        static_features: StaticFeatures,
        training_pairs: TrainingPairs,
        known_pairs: Array,
        sizes: tuple[int, int],
        rng: Generator,
    ) -> None:
        self.static_features = static_features
        self.training_pairs = training_pairs
        self.known_pairs = known_pairs
        self.sizes = sizes
        self.candidates = self.filter_available_pairs(static_features.candidates)
        self.matching = Matching(NO_PAIRS, np.empty(0, np.float32), np.empty(0, np.float32))
        self._previous_matching = self.matching
        self._edge_similarity: NeighbourSimilarity | None = None
        self._rng = rng

    def filter_available_pairs(self, pairs: Array) -> Array:
        """Return those of `pairs` that share no identity with a known pair."""
        return pairs[self._is_available(pairs)]

    def damp_matching(self) -> None:
        """Average the probabilities with those of the previous call, so that matches do not oscillate."""
        pairs, _, probabilities = self.matching
        if len(self._previous_matching.pairs):
            indices, is_present = locate_pairs(pairs, self._previous_matching.pairs)
            previous = self._previous_matching.probabilities[indices] * is_present
            self.matching = self.matching._replace(
                probabilities=(1 - DAMPING) * probabilities + DAMPING * previous
            )
        self._previous_matching = self.matching

    def propagate_matches(self, source: GraphFeatures, target: GraphFeatures) -> None:
        """Update the edge similarity and the candidates from the current matching."""
        pairs, _, probabilities = self.matching
        is_propagated = (probabilities > MIN_BELIEF) & self._is_available(pairs)
        weights = np.concatenate([probabilities[is_propagated], np.ones(len(self.known_pairs), np.float32)])
        coordinates = unpack_pairs(np.concatenate([pairs[is_propagated], self.known_pairs]))
        beliefs = csr_array((weights, coordinates), self.sizes)
        seed = int(self._rng.integers(2**31))
        self._edge_similarity = NeighbourSimilarity(source, target, beliefs, seed)

        k = min(max(PAIR_BUDGET // max(self.sizes), MIN_CANDIDATES), MAX_CANDIDATES)
        max_visits = k * VISITS_PER_CANDIDATE
        source_mask, target_mask = self._compute_availability_masks()
        vectors = build_shared_neighbour_vectors(source, target, beliefs, source_mask, target_mask)
        forward = find_top_k(*vectors, k, max_visits, seed)
        vectors = build_shared_neighbour_vectors(
            target, source, csr_array(beliefs.T), target_mask, source_mask
        )
        backward = find_top_k(*vectors, k // 2, max_visits, seed)
        candidates = [
            pack_pairs(forward.queries, forward.items),
            pack_pairs(backward.items, backward.queries),
            pairs[is_propagated],
            self.matching.select_top_pairs(k // 2),
        ]
        self.candidates = self.filter_available_pairs(merge_pairs(candidates))

    def restore_static_candidates(self) -> None:
        """Add back the candidates of the static signals, which `propagate_matches` drops."""
        candidates = merge_pairs([self.candidates, self.static_features.candidates])
        self.candidates = self.filter_available_pairs(candidates)

    def get_feature_names(self) -> list[str]:
        """Return the column names of `compute_features`, each as "signal: feature"."""
        edge_features = (
            self._edge_similarity.compare(*unpack_pairs(NO_PAIRS)) if self._edge_similarity else {}
        )
        return [*self.static_features.feature_names, *(f"edges: {name}" for name in edge_features)]

    def prepare_features(self, pairs: Array) -> Callable[[slice | Array], Array]:
        """Return a function that computes the static and edge features of the selected rows of `pairs`."""
        similarity = self._edge_similarity
        if similarity is None:
            return lambda rows: self.static_features.get_features(pairs[rows])
        target_sums = similarity.compute_target_sums(*unpack_pairs(pairs))

        def compute_rows(rows: slice | Array) -> Array:
            edge_features = similarity.compare(*unpack_pairs(pairs[rows]), target_sums[rows])
            return np.hstack([self.static_features.get_features(pairs[rows]), stack_features(edge_features)])

        return compute_rows

    def compute_features(self, pairs: Array) -> Array:
        """Return a row of static and edge features for each of `pairs`."""
        return self.prepare_features(pairs)(slice(None))

    def build_examples(self) -> TrainingExamples:
        """Return the examples for the candidates that share an identity with a training pair."""
        pairs = self.training_pairs.filter_incident_pairs(self.candidates)
        features = self.compute_features(pairs)
        offsets = self.matching.compute_log_availability(pairs, self.sizes)
        return self.training_pairs.build_examples(pairs, features, offsets)

    def build_pseudo_label_examples(self) -> TrainingExamples:
        """Return examples without name evidence, for training pairs that were selected by their names.

        Such a pair is a candidate even if no other signal supports it. To correct this selection bias, each
        list also gets random negatives, weighted to represent all identities outside the list.
        """
        examples = self.build_examples()
        batches = [examples._replace(offsets=np.zeros(len(examples.offsets)))]
        for side in (0, 1):
            opposite_size = self.sizes[1 - side]
            endpoints = [
                keys.repeat(RANDOM_NEGATIVE_COUNT) for keys in unpack_pairs(self.training_pairs.pairs)
            ]
            endpoints[1 - side] = self._rng.integers(opposite_size, size=len(endpoints[0]), dtype=np.int32)
            pairs = merge_pairs([pack_pairs(*endpoints)])
            negatives = self.training_pairs.build_examples(pairs, self.compute_features(pairs))
            negatives.offsets[:] = np.log(max(opposite_size / RANDOM_NEGATIVE_COUNT, 1))
            batches.append(negatives.filter_rows((negatives.list_ids % 2 == side) & ~negatives.is_true))
        examples = TrainingExamples.from_batches(batches)
        # The name evidence is the first feature. A constant feature retains its prior weight.
        examples.features[:, :1] = 0
        return examples

    def update_matching(self, ensemble: CrossFitEnsemble, progress: ProgressCallback) -> None:
        """Score the candidates with `ensemble`, and run belief propagation on the scores."""
        compute_rows = self.prepare_features(self.candidates)

        def score_batch(batch: slice) -> Array:
            folds = self.training_pairs.get_folds(self.candidates[batch])
            return ensemble.predict_log_odds(compute_rows(batch), folds)

        batches = map_batches(score_batch, len(self.candidates), PAIRS_PER_BATCH, progress, "Matching")
        self.matching = Matching.from_log_odds(self.candidates, np.concatenate(list(batches)), self.sizes)

    def _compute_availability_masks(self) -> list[Array]:
        """Return, for each side, a mask of the identities that are in no known pair."""
        return [
            np.bincount(keys, minlength=size) == 0
            for keys, size in zip(unpack_pairs(self.known_pairs), self.sizes, strict=True)
        ]

    def _is_available(self, pairs: Array) -> Array:
        source_mask, target_mask = self._compute_availability_masks()
        sources, targets = unpack_pairs(pairs)
        return source_mask[sources] & target_mask[targets]
