"""Reduce all name features of a pair to one evidence feature, using a separate ranker."""

import numpy as np
from numpy.random import Generator

from linkage.methods.fusion.packed_pairs import NO_PAIRS, pack_pairs, unpack_pairs
from linkage.methods.fusion.ranker import CrossFitEnsemble, Ranker, fit_ensemble, fit_ranker
from linkage.methods.fusion.training_data import FOLD_COUNT, TrainingPairs
from linkage.signals.base import Features, stack_features
from linkage.signals.names.similarity import NameSimilarity
from linkage.utils.arrays import Array, KeyArray

# The weight of each name feature in the log odds before training. Other features start at 0.
PRIOR_WEIGHTS = {
    "similarity": 5,
    "words": 12,
    "sounds": 4,
    "username: respelling odds": 0.22,
    "name: respelling odds": 0.05,
    "username: bearers": -2,
}


class NameModel:
    """Scores names with cross-fitting: a training pair's identities are scored without that pair's fold."""

    def __init__(self, names: NameSimilarity, training_pairs: TrainingPairs, target_count: int) -> None:
        self._training_pairs = training_pairs
        self._target_count = target_count
        self.similarity = names.fit_similarity(*unpack_pairs(training_pairs.pairs))
        self._fold_similarities = [
            names.fit_similarity(*unpack_pairs(training_pairs.pairs[training_pairs.folds != fold]))
            for fold in range(FOLD_COUNT if len(training_pairs) else 0)
        ]
        feature_names = list(self.similarity.compare(*unpack_pairs(NO_PAIRS)))
        self._prior = Ranker.from_prior(PRIOR_WEIGHTS, feature_names, target_count)
        self._ensemble = CrossFitEnsemble(self._prior)

    def fit_rankers(self, candidates: Array, rng: Generator) -> None:
        """Train on the `candidates` that share an identity with a training pair."""
        pairs = self._training_pairs.filter_incident_pairs(candidates)
        examples = self._training_pairs.build_examples(pairs, self._compute_features(pairs))
        mining_ranker = fit_ranker(self._prior, examples, self._prior, rng)
        self._ensemble = fit_ensemble(self._prior, examples, mining_ranker, rng)

    def compute_evidence(self, sources: KeyArray, targets: KeyArray) -> Features:
        """Return the log likelihood ratio of each pair's names, with negative values damped."""
        pairs = pack_pairs(sources, targets)
        folds = self._training_pairs.get_folds(pairs)
        log_odds = self._ensemble.predict_log_odds(self._compute_features(pairs), folds)
        log_ratios = log_odds + np.log(self._target_count)
        # Users often choose unrelated names, so dissimilar names are only weak evidence against a pair.
        return {"evidence": np.maximum(log_ratios, 0) - np.log1p(np.maximum(-log_ratios, 0))}

    def _compute_features(self, pairs: Array) -> Array:
        folds = self._training_pairs.get_folds(pairs)
        features = np.empty((len(pairs), self._prior.feature_count), np.float32)
        for fold, similarity in enumerate([self.similarity, *self._fold_similarities], start=-1):
            rows = np.flatnonzero(folds == fold)
            if len(rows):
                features[rows] = stack_features(similarity.compare(*unpack_pairs(pairs[rows])))
        return features
