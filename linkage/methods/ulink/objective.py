"""Define ULink's triplet loss, and minimise it by stochastic gradient descent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from linkage.utils.arrays import Array

# An array for the source network, and one for the target network.
ArrayPair = tuple[Array, Array]

MARGIN = 1.0
WEIGHT_DECAY = 1e-3
LEARNING_RATE = 0.1
# Each pair yields this many negatives with its target replaced, and as many with its source replaced.
NEGATIVES_PER_SIDE = 10
BATCH_SIZE = 256


class Triples(NamedTuple):
    """Holds a batch of keys. Column 0 of each row is a known pair, and the others are its negatives."""

    sources: Array
    targets: Array


def compute_loss_and_gradients(
    projections: ArrayPair, features: ArrayPair, triples: Triples
) -> tuple[float, ArrayPair]:
    """Return the loss on `triples`, and its gradients with respect to `projections`.

    The loss is the mean of max(0, MARGIN + D(match) - D(negative)), where D is the squared distance, plus
    WEIGHT_DECAY / 2 times the sum of squared weights.
    """
    # An identity occurs in many triples, and is projected only once.
    source_keys, source_indices = np.unique(triples.sources, return_inverse=True)
    target_keys, target_indices = np.unique(triples.targets, return_inverse=True)
    source_rows = features[0][source_keys]
    target_rows = features[1][target_keys]
    source = source_rows @ projections[0]
    target = target_rows @ projections[1]
    differences = source[source_indices] - target[target_indices]
    distances = np.einsum("ijk,ijk->ij", differences, differences)
    has_same_source = triples.sources[:, 1:] == triples.sources[:, :1]
    has_same_target = triples.targets[:, 1:] == triples.targets[:, :1]
    is_negative = ~(has_same_source & has_same_target)
    hinges = np.maximum(MARGIN + distances[:, :1] - distances[:, 1:], 0) * is_negative

    # The derivative of the loss with respect to each distance.
    is_violated = hinges > 0
    derivatives = np.column_stack([is_violated.sum(axis=1), -is_violated.astype(int)]) / hinges.size
    weights = csr_array(
        (derivatives.ravel().astype(source.dtype), (source_indices.ravel(), target_indices.ravel())),
        (len(source), len(target)),
    )
    source_gradient = 2 * source_rows.T @ (weights.sum(axis=1)[:, None] * source - weights @ target)
    target_gradient = 2 * target_rows.T @ (weights.sum(axis=0)[:, None] * target - weights.T @ source)
    gradients = (
        source_gradient + WEIGHT_DECAY * projections[0],
        target_gradient + WEIGHT_DECAY * projections[1],
    )
    penalty = WEIGHT_DECAY / 2 * sum(np.vdot(projection, projection) for projection in projections)
    return float(hinges.mean() + penalty), gradients


def iterate_gradient_descent(
    projections: ArrayPair,
    features: ArrayPair,
    pairs: Array,
    rng: Generator,
    hard_negatives: ArrayPair | None = None,
) -> Iterator[ArrayPair]:
    """Yield the initial `projections`, and then the projections after each step, indefinitely.

    `hard_negatives` has, for each side, a row of keys per pair. Half of the negatives are sampled from it.
    """
    hard_count = NEGATIVES_PER_SIDE // 2
    while True:
        yield projections
        batch = rng.permutation(len(pairs))[:BATCH_SIZE]
        keys_by_side = []
        for side, rows in enumerate(features):
            keys = np.repeat(pairs[batch, side, None], 1 + 2 * NEGATIVES_PER_SIDE, axis=1)
            negatives = rng.integers(len(rows), size=(len(batch), NEGATIVES_PER_SIDE))
            if hard_negatives is not None:
                columns = rng.integers(hard_negatives[side].shape[1], size=(len(batch), hard_count))
                negatives[:, :hard_count] = hard_negatives[side][batch[:, None], columns]
            keys[:, 1 + side :: 2] = negatives
            keys_by_side.append(keys)
        _, gradients = compute_loss_and_gradients(projections, features, Triples(*keys_by_side))
        projections = (
            projections[0] - LEARNING_RATE * gradients[0],
            projections[1] - LEARNING_RATE * gradients[1],
        )
