"""Initialise ULink's projections, and train them with early stopping."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from linkage.methods.ulink._knn import NearestNeighbourIndex
from linkage.methods.ulink.features import BlockFeatures
from linkage.methods.ulink.objective import ArrayPair, iterate_gradient_descent
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback

MAX_STEPS = 300
STEPS_PER_VALIDATION = 10
# Training stops after this many validations without an improvement in MRR.
PATIENCE = 3
# With fewer pairs there is no validation set, and training takes STEPS_PER_VALIDATION steps.
MIN_PAIRS_FOR_VALIDATION = 20
MAX_VALIDATION_PAIRS = 500
MAX_TRAINING_PAIRS = 10_000
IDENTITY_SAMPLE_SIZE = 5000
HARD_NEGATIVE_COUNT = 20


class TrainingResult(NamedTuple):
    projections: ArrayPair
    step_count: int
    validation_mrr: float | None


def train_projections(
    features: BlockFeatures, pairs: Array, dimensions: int, rng: Generator, progress: ProgressCallback
) -> TrainingResult:
    """Select the number of steps on a validation subset of `pairs`, and then train on all of them."""
    pairs = rng.permutation(pairs)[:MAX_TRAINING_PAIRS]
    step_count = STEPS_PER_VALIDATION
    validation_mrr = None
    if len(pairs) >= MIN_PAIRS_FOR_VALIDATION:
        progress(0, "Choosing when to stop")
        step_count, validation_mrr = _select_step_count(features, pairs, dimensions, rng)
    progress(0.5, "Learning the projections")
    matrices = (features.source, features.target)
    initial = _initialise_projections(features, pairs, dimensions, rng)
    hard_negatives = _find_hard_negatives(initial, matrices, pairs)
    iterates = iterate_gradient_descent(initial, matrices, pairs, rng, hard_negatives)
    return TrainingResult(next(islice(iterates, step_count, None)), step_count, validation_mrr)


def _select_step_count(
    features: BlockFeatures, pairs: Array, dimensions: int, rng: Generator
) -> tuple[int, float]:
    """Return the number of steps with the best MRR on a quarter of `pairs`, and that MRR."""
    matrices = (features.source, features.target)
    validation, training = np.split(pairs, [min(len(pairs) // 4, MAX_VALIDATION_PAIRS)])
    initial = _initialise_projections(features, training, dimensions, rng)
    sampled_targets = rng.permutation(len(features.target))[:IDENTITY_SAMPLE_SIZE]
    nearest_targets = _find_nearest_identities(initial, matrices, validation, 1).ravel()
    candidate_keys = np.unique(np.concatenate([validation[:, 1], sampled_targets, nearest_targets]))
    queries = features.source[validation[:, 0]]
    candidates = features.target[candidate_keys]
    true_indices = np.searchsorted(candidate_keys, validation[:, 1])
    hard_negatives = _find_hard_negatives(initial, matrices, training)
    iterates = iterate_gradient_descent(initial, matrices, training, rng, hard_negatives)
    history = []
    for source_projection, target_projection in islice(iterates, 0, MAX_STEPS + 1, STEPS_PER_VALIDATION):
        mrr = _compute_mrr(queries @ source_projection, candidates @ target_projection, true_indices)
        history.append(mrr)
        if len(history) - np.argmax(history) > PATIENCE:
            break
    return STEPS_PER_VALIDATION * int(np.argmax(history)), max(history)


def _initialise_projections(
    features: BlockFeatures, pairs: Array, dimensions: int, rng: Generator
) -> ArrayPair:
    """Return the principal axes of the weighted features for both networks, which share one basis.

    A block's weight is the agreement of `pairs` on it, in excess of the agreement of random pairs.
    """
    samples = [
        matrix[rng.permutation(len(matrix))[:IDENTITY_SAMPLE_SIZE]]
        for matrix in (features.source, features.target)
    ]
    agreement = (features.source[pairs[:, 0]] * features.target[pairs[:, 1]]).mean(axis=0)
    excess_agreement = agreement - samples[0].mean(axis=0) * samples[1].mean(axis=0)
    weights = np.zeros(len(excess_agreement), np.float32)
    for block in features.blocks.values():
        # The weight has a lower bound, since zero is a stationary point of the loss.
        weights[block] = np.sqrt(max(excess_agreement[block].sum(), 0.01))
    weights /= weights.max()
    axes = np.linalg.eigh(np.cov(np.concatenate(samples) * weights, rowvar=False, dtype=np.float32))[1]
    projection = weights[:, None] * axes[:, -dimensions:]
    return projection, projection


def _find_hard_negatives(projections: ArrayPair, matrices: ArrayPair, pairs: Array) -> ArrayPair:
    return (
        _find_nearest_identities(projections, matrices, pairs, 0),
        _find_nearest_identities(projections, matrices, pairs, 1),
    )


def _find_nearest_identities(projections: ArrayPair, matrices: ArrayPair, pairs: Array, side: int) -> Array:
    """Return, for each of `pairs`, the identities of `side` that are nearest to its opposite endpoint."""
    opposite_side = 1 - side
    queries = matrices[opposite_side][pairs[:, opposite_side]] @ projections[opposite_side]
    index = NearestNeighbourIndex(matrices[side] @ projections[side])
    return index.find_nearest(queries, HARD_NEGATIVE_COUNT)[0]


def _compute_mrr(queries: Array, candidates: Array, true_indices: Array) -> float:
    scores = queries @ candidates.T - np.square(candidates).sum(axis=1) / 2
    ranks = (scores >= scores[np.arange(len(queries)), true_indices, None]).sum(axis=1)
    return float(np.mean(1 / ranks))
