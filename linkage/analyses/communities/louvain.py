"""The Louvain method on a dense weight matrix. As networkx objects, the edges would not fit in memory."""

import numpy as np
from scipy.sparse import csr_array

from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.sparse import normalize_sparse_rows, sum_by_group

UNASSIGNED = -1
_MAX_PASSES = 20
_ROWS_PER_BATCH = 500


def cluster_by_cosine(rows: Array | csr_array, resolution: float, seed: int) -> Array:
    """Return the community of each of `rows` in the graph whose edge weights are their positive cosines."""
    if isinstance(rows, csr_array):
        unit_rows = normalize_sparse_rows(rows)
        transposed = csr_array(unit_rows.T)
        weights = np.empty((rows.shape[0], rows.shape[0]), np.float32)
        for start in range(0, len(weights), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            weights[batch] = (unit_rows[batch] @ transposed).toarray()
    else:
        weights = normalize_rows(rows) @ normalize_rows(rows).T
        np.maximum(weights, 0, out=weights)
    np.fill_diagonal(weights, 0)
    return relabel_by_size(run_louvain(weights, resolution, np.random.default_rng(seed)))


def relabel_by_size(labels: Array) -> Array:
    """Renumber `labels` from the largest community to the smallest. Singletons become `UNASSIGNED`."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where(sizes[labels] > 1, ranks[labels], UNASSIGNED)


def run_louvain(weights: Array, resolution: float, rng: np.random.Generator) -> Array:
    """Return each node's community, by greedy modularity optimization (Blondel et al., 2008).

    `weights` is a symmetric, non-negative matrix. A higher `resolution` gives smaller communities, and
    `rng` sets the order in which nodes are visited.
    """
    labels = np.arange(len(weights))
    while True:
        communities, level_labels = np.unique(_move_nodes(weights, resolution, rng), return_inverse=True)
        community_count = len(communities)
        if community_count == len(weights):
            return labels
        labels = level_labels[labels]
        community_rows = sum_by_group(weights, level_labels, community_count)
        weights = sum_by_group(community_rows.T, level_labels, community_count)


def _move_nodes(weights: Array, resolution: float, rng: np.random.Generator) -> Array:
    """Move each node to the community with the largest modularity gain, until no node moves."""
    labels = np.arange(len(weights))
    degrees = weights.sum(axis=1, dtype=np.float64)
    community_degrees = degrees.copy()
    total_degree = degrees.sum()
    for _ in range(_MAX_PASSES):
        previous_labels = labels.copy()
        for node in rng.permutation(np.flatnonzero(degrees)):
            current = labels[node]
            community_degrees[current] -= degrees[node]
            expected_weights = resolution * degrees[node] / total_degree * community_degrees
            gains = np.bincount(labels, weights[node], len(labels)) - expected_weights
            # Exclude the self-loop, and prefer the current community when gains are equal.
            gains[current] += 1e-7 * degrees[node] - weights[node, node]
            labels[node] = gains.argmax()
            community_degrees[labels[node]] += degrees[node]
        if np.array_equal(previous_labels, labels):
            break
    return labels
