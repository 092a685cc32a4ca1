"""Find exact nearest neighbours, computing the distance matrix one tile at a time."""

import numpy as np
from numba import njit

from linkage.utils.arrays import Array
from linkage.utils.sparse_top_k import insert_top_k

TILE_HEIGHT = 512
TILE_WIDTH = 1024
CHUNK_SIZE = 64


class NearestNeighbourIndex:
    """Searches `points` by Euclidean distance."""

    def __init__(self, points: Array) -> None:
        # The product of these rows with a query that has a 1 appended decreases with their distance.
        self._augmented = np.column_stack([points, -np.square(points).sum(axis=1) / 2]).astype(np.float32)

    def find_nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Return the rows of each query's `k` nearest points, nearest first, and their squared distances."""
        shape = (len(queries), min(k, len(self._augmented)))
        scores = np.full(shape, -np.inf, np.float32)
        rows = np.zeros(shape, np.int32)
        augmented_queries = np.column_stack([queries, np.ones(len(queries))]).astype(np.float32)
        for first_query in range(0, len(queries), TILE_HEIGHT):
            batch = slice(first_query, first_query + TILE_HEIGHT)
            for first_point in range(0, len(self._augmented), TILE_WIDTH):
                tile = augmented_queries[batch] @ self._augmented[first_point : first_point + TILE_WIDTH].T
                _merge_tile(tile, first_point, scores[batch], rows[batch])
        distances = np.square(queries).sum(axis=1, keepdims=True) - 2 * scores.astype(np.float64)
        return rows, np.maximum(distances, 0)


@njit(nogil=True, cache=True)
def _merge_tile(tile: Array, first_point: int, scores: Array, rows: Array) -> None:
    """Update the top-k `scores` and `rows` in place from `tile`, whose columns start at `first_point`."""
    k = scores.shape[1]
    width = tile.shape[1]
    for query in range(len(tile)):
        for start in range(0, width, CHUNK_SIZE):
            end = min(start + CHUNK_SIZE, width)
            threshold = scores[query, k - 1]
            # Most chunks have no score above the threshold, and this check compiles to SIMD instructions.
            has_better = False
            for column in range(np.uint64(start), np.uint64(end)):
                has_better |= tile[query, column] > threshold
            if has_better:
                for column in range(start, end):
                    if tile[query, column] > scores[query, k - 1]:
                        insert_top_k(scores[query], rows[query], k, tile[query, column], first_point + column)
