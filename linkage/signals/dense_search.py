"""Find the highest dot products between dense rows, with an inverted file index for large inputs."""

from typing import NamedTuple

import numpy as np
from numba import njit

from linkage.utils.arrays import Array, KeyArray, normalize_rows
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback
from linkage.utils.sparse import sum_by_group
from linkage.utils.sparse_top_k import insert_top_k

# A query is compared with the items of its nearest clusters. The search is exact if there are no others.
CLUSTER_SIZE = 400
PROBE_COUNT = 40
_KMEANS_ITERATIONS = 6
_KMEANS_ROWS_PER_CLUSTER = 60
_QUERY_BATCH_SIZE = 4096


class DenseVectors(NamedTuple):
    """One row per identity, of unit length, or zero if the identity lacks the signal."""

    source: Array
    target: Array
    # Multiplies the columns before clustering, to favour those in which the rows form clusters.
    cluster_weights: Array | float = 1.0


def find_dense_pairs(
    vectors: DenseVectors, k: int, seed: int, progress: ProgressCallback
) -> tuple[KeyArray, KeyArray]:
    """Return each source's `k` targets of highest positive dot product. Ties are broken by `seed`."""
    rng = np.random.default_rng(seed)
    keys = rng.permutation(np.flatnonzero(vectors.target.any(axis=1))).astype(np.int32)
    if not len(keys):
        return keys, keys
    centroids, labels = _cluster_rows(normalize_rows(vectors.target[keys] * vectors.cluster_weights))
    keys = keys[np.argsort(labels, kind="stable")]
    starts = np.concatenate([[0], np.bincount(labels, minlength=len(centroids)).cumsum()])
    items = vectors.target[keys]
    probe_count = min(PROBE_COUNT, len(centroids))

    def search_batch(batch: slice) -> tuple[Array, Array]:
        queries = vectors.source[batch]
        affinities = queries @ (centroids * vectors.cluster_weights).T
        is_probed = affinities >= np.partition(affinities, -probe_count, axis=1)[:, -probe_count, None]
        scores = np.zeros((len(queries), k), np.float32)
        indices = np.full((len(queries), k), -1, np.int32)
        for cluster in range(len(centroids)):
            rows = np.flatnonzero(is_probed[:, cluster])
            products = queries[rows] @ items[starts[cluster] : starts[cluster + 1]].T
            _update_top_k(scores, indices, rows, products, starts[cluster])
        return (np.nonzero(indices >= 0)[0] + batch.start).astype(np.int32), keys[indices[indices >= 0]]

    batches = map_batches(
        search_batch, len(vectors.source), _QUERY_BATCH_SIZE, progress, "Finding candidates"
    )
    sources, targets = map(np.concatenate, zip(*batches, strict=True))
    return sources, targets


def _cluster_rows(rows: Array) -> tuple[Array, Array]:
    """Return the centroids of spherical k-means on the shuffled `rows`, and each row's cluster."""
    cluster_count = max(len(rows) // CLUSTER_SIZE, 1)
    sample = rows[: cluster_count * _KMEANS_ROWS_PER_CLUSTER]
    centroids = sample[:cluster_count]

    def assign_clusters(points: Array) -> Array:
        batches = map_batches(
            lambda batch: (points[batch] @ centroids.T).argmax(axis=1), len(points), _QUERY_BATCH_SIZE
        )
        return np.concatenate(list(batches))

    for _ in range(_KMEANS_ITERATIONS):
        centroids = normalize_rows(sum_by_group(sample, assign_clusters(sample), cluster_count))
    return centroids, assign_clusters(rows)


@njit(nogil=True, cache=True)
def _update_top_k(scores: Array, indices: Array, rows: Array, products: Array, first_index: int) -> None:
    """Merge each row of `products` into the full, sorted list that `rows` selects."""
    k = scores.shape[1]
    for position, row in enumerate(rows):
        threshold = scores[row, k - 1]
        for column in range(products.shape[1]):
            if products[position, column] > threshold:
                insert_top_k(scores[row], indices[row], k, products[position, column], first_index + column)
                threshold = scores[row, k - 1]
