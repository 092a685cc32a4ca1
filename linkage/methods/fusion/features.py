"""Generate candidates from every signal except edges, and cache their features across rounds."""

import numpy as np
from numpy.random import Generator

from linkage.methods.fusion.names import NameModel
from linkage.methods.fusion.packed_pairs import NO_PAIRS, locate_pairs, merge_pairs, pack_pairs, unpack_pairs
from linkage.methods.fusion.parameters import FusionParameters
from linkage.methods.fusion.training_data import TrainingPairs
from linkage.methods.method import Task
from linkage.signals.base import Features, Similarity, find_nearest_pairs, stack_features
from linkage.signals.graph.similarity import GraphFeatures
from linkage.signals.graph.smoothing import build_smoothed_similarity
from linkage.signals.names.similarity import NameSimilarity, has_names
from linkage.signals.registry import SIGNALS
from linkage.signals.text.tfidf import TEXT_FIELDS, TermVectors
from linkage.signals.topics import build_topic_similarity
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback, scale_progress

PAIRS_PER_BATCH = 16_384
# Once the cache exceeds this size, the features of other pairs are recomputed on each request.
MAX_CACHED_PAIRS = 12_000_000
# The number of candidates per source is PAIR_BUDGET divided by the network size, within these bounds.
PAIR_BUDGET = 8_000_000
MIN_CANDIDATES = 30
MAX_CANDIDATES = 150


class StaticFeatures:
    """Computes and caches the features that do not change between rounds."""

    def __init__(self, similarities: dict[str, Similarity], candidates: Array) -> None:
        self.similarities = similarities
        self.candidates = candidates
        self.feature_names = list(self._compare_pairs(NO_PAIRS))
        self._cached_pairs = NO_PAIRS
        self._cached_rows = np.empty((0, len(self.feature_names)), np.float16)

    def cache_pairs(self, pairs: Array, progress: ProgressCallback) -> None:
        """Compute and store the features of the sorted `pairs` that are not yet cached."""
        if not self.feature_names or len(self._cached_pairs) > MAX_CACHED_PAIRS:
            return
        _, is_cached = locate_pairs(pairs, self._cached_pairs)
        new_pairs = pairs[~is_cached]
        batches = map_batches(
            lambda batch: self._compute_rows(new_pairs[batch]),
            len(new_pairs),
            PAIRS_PER_BATCH,
            progress,
            "Comparing candidates",
        )
        indices = np.searchsorted(self._cached_pairs, new_pairs)
        self._cached_rows = np.insert(self._cached_rows, indices, np.concatenate(list(batches)), axis=0)
        self._cached_pairs = np.insert(self._cached_pairs, indices, new_pairs)

    def get_features(self, pairs: Array) -> Array:
        """Return a row of features for each of `pairs`, computing those that are not cached."""
        features = np.empty((len(pairs), len(self.feature_names)), np.float32)
        indices, is_cached = locate_pairs(pairs, self._cached_pairs)
        features[is_cached] = self._cached_rows[indices[is_cached]]
        if self.feature_names and not is_cached.all():
            features[~is_cached] = self._compute_rows(pairs[~is_cached])
        return features

    def _compute_rows(self, pairs: Array) -> Array:
        return stack_features(self._compare_pairs(pairs)).astype(np.float16)

    def _compare_pairs(self, pairs: Array) -> Features:
        return {
            f"{signal_name}: {feature_name}": values
            for signal_name, similarity in self.similarities.items()
            for feature_name, values in similarity.compare(*unpack_pairs(pairs)).items()
        }


def build_static_features(
    task: Task,
    parameters: FusionParameters,
    graphs: tuple[GraphFeatures, GraphFeatures] | None,
    training_pairs: TrainingPairs,
    rng: Generator,
    progress: ProgressCallback,
) -> StaticFeatures:
    """Build the enabled signals, generate candidates from them, and cache the candidates' features."""
    similarities = _build_similarities(task, parameters, scale_progress(progress, 0, 0.15))
    similarities |= _derive_similarities(similarities, graphs)
    name_model = None
    if parameters.names and has_names(task.source) and has_names(task.target):
        progress(0.15, "Reading names")
        name_model = NameModel(NameSimilarity(task.source, task.target), training_pairs, len(task.target))
        name_similarity = Similarity(
            name_model.similarity.label, name_model.compute_evidence, name_model.similarity.indexes
        )
        # Training without ground truth relies on the name evidence being the first feature.
        similarities = {"names": name_similarity} | similarities
    network_size = max(len(task.source), len(task.target))
    candidates = _generate_candidates(
        similarities, network_size, parameters.seed, scale_progress(progress, 0.2, 0.6)
    )
    if name_model:
        progress(0.6, "Learning how names differ")
        name_model.fit_rankers(candidates, rng)
    features = StaticFeatures(similarities, candidates)
    features.cache_pairs(candidates, scale_progress(progress, 0.65, 1))
    return features


def _build_similarities(
    task: Task, parameters: FusionParameters, progress: ProgressCallback
) -> dict[str, Similarity]:
    """Return, by signal name, the enabled similarities that both networks have and that need no pairs."""
    builders = {name: signal.build_similarity for name, signal in SIGNALS.items() if signal.build_similarity}
    similarities = {}
    for index, (name, build_similarity) in enumerate(builders.items()):
        fraction = index / len(builders)
        progress(fraction, f"Reading {name}")
        if not parameters.is_enabled(SIGNALS[name]):
            continue
        if similarity := build_similarity(
            task.source, task.target, scale_progress(progress, fraction, fraction)
        ):
            similarities[name] = similarity
    return similarities


def _derive_similarities(
    similarities: dict[str, Similarity], graphs: tuple[GraphFeatures, GraphFeatures] | None
) -> dict[str, Similarity]:
    """Return the signals that are computed from the vectors of `similarities`."""
    derived = {}
    if "posts" in similarities:
        indexes = [
            index for name in TEXT_FIELDS if name in similarities for index in similarities[name].indexes
        ]
        if topics := build_topic_similarity([index for index in indexes if isinstance(index, TermVectors)]):
            derived["topics"] = topics
    if graphs and "attributes" in similarities:
        derived["neighbour attributes"] = build_smoothed_similarity(similarities["attributes"].rows, graphs)
    return derived


def _generate_candidates(
    similarities: dict[str, Similarity], network_size: int, seed: int, progress: ProgressCallback
) -> Array:
    """Return the union of the nearest pairs in each index, dividing the budget by `candidate_weight`."""
    weighted_indexes = [
        (index, SIGNALS[name].candidate_weight)
        for name, similarity in similarities.items()
        for index in similarity.indexes
    ]
    candidate_count = min(max(PAIR_BUDGET / network_size, MIN_CANDIDATES), MAX_CANDIDATES)
    total_weight = sum(weight for _, weight in weighted_indexes)
    step_count = len(weighted_indexes)
    pairs_by_index = []
    for step, (index, weight) in enumerate(weighted_indexes):
        k = max(round(candidate_count * weight / total_weight), 1)
        step_progress = scale_progress(progress, step / step_count, (step + 1) / step_count)
        pairs_by_index.append(pack_pairs(*find_nearest_pairs(index, k, seed, step_progress)))
    return merge_pairs(pairs_by_index)
