"""Train a linear head on frozen features with a triplet loss, so that connected users' images are close."""

import numpy as np

from linkage.analyses.images.embeddings import ImageEmbeddings
from linkage.analyses.images.pairs import LabelledPairs
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.progress import ProgressCallback

OUTPUT_DIMENSIONS = 128
MARGIN = 0.2
_STEP_COUNT = 500
_BATCH_SIZE = 256
_LEARNING_RATE = 0.05


def compute_triplet_embeddings(
    images: ImageEmbeddings, training: LabelledPairs, seed: int, progress: ProgressCallback
) -> Array:
    """Train the head on the `training` pairs only, and return its unit-length output for all `images`."""
    rng = np.random.default_rng(seed)
    image_counts = np.bincount(images.users)
    image_offsets = image_counts.cumsum() - image_counts
    user_count = len(image_counts)
    mean_vector = images.vectors.mean(axis=0)
    pairs = np.stack([training.left, training.right], axis=1)
    edges = np.concatenate([pairs[training.is_connected], pairs[training.is_connected, ::-1]])
    edge_codes = np.sort(edges[:, 0] * user_count + edges[:, 1])
    training_users = np.unique(pairs)

    weights: Array = rng.standard_normal((images.vectors.shape[1], OUTPUT_DIMENSIONS), np.float32)
    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    for step in range(1, _STEP_COUNT + 1):
        progress(step / _STEP_COUNT, "Training the triplet head")
        anchors, positives = edges[rng.integers(len(edges), size=_BATCH_SIZE)].T
        negatives = rng.choice(training_users, _BATCH_SIZE)
        codes = anchors * user_count + negatives
        is_edge = edge_codes.take(edge_codes.searchsorted(codes), mode="clip") == codes
        users = np.stack([anchors, positives, negatives])[:, ~is_edge & (negatives != anchors)]
        triplets = images.vectors[image_offsets[users] + rng.integers(image_counts[users])] - mean_vector
        gradient = _compute_gradient(weights, triplets)
        # Adam with beta1 = 0.9 and beta2 = 0.999, and a learning rate that decays linearly to 0.
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.001 * (gradient**2 - second_moment)
        rate = _LEARNING_RATE * (1 - step / _STEP_COUNT) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * first_moment / (np.sqrt(second_moment) + 1e-12)
    return normalize_rows(images.vectors @ weights - mean_vector @ weights)


def _compute_gradient(weights: Array, triplets: Array) -> Array:
    """Return the gradient of the sum of max(0, MARGIN + |a - p|^2 - |a - n|^2) with respect to `weights`.

    `triplets` has the shape (3, batch, features), and a, p and n are its normalized outputs.
    """
    outputs = triplets @ weights
    norms = np.maximum(np.linalg.norm(outputs, axis=2, keepdims=True), 1e-6)
    unit_outputs = outputs / norms
    anchors, positives, negatives = unit_outputs
    is_violated = MARGIN + 2 * (anchors * (negatives - positives)).sum(axis=1, keepdims=True) > 0
    gradients = 2 * np.stack([negatives - positives, -anchors, anchors]) * is_violated
    # Backpropagate through the normalization.
    gradients = (gradients - unit_outputs * (gradients * unit_outputs).sum(axis=2, keepdims=True)) / norms
    return triplets.reshape(-1, len(weights)).T @ gradients.reshape(-1, OUTPUT_DIMENSIONS)
