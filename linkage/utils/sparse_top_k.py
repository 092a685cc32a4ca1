"""Dot products between the rows of two sparse matrices: the top k per row, or those of specified pairs."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback, ignore_progress

# The `indptr`, `indices` and `data` of a CSR matrix.
CsrArrays = tuple[Array, Array, Array]

_HISTOGRAM_BINS = 128
_EPSILON = np.float32(1e-30)
_QUERY_BATCH_SIZE = 2048


class TopKMatches(NamedTuple):
    """Row index pairs with their scores, sorted by query and then by descending score."""

    queries: NDArray[np.int32]
    items: NDArray[np.int32]
    scores: NDArray[np.float32]


def find_top_k(
    queries: csr_array,
    items: csr_array,
    k: int,
    max_visits: int = 20_000,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> TopKMatches:
    """Find, for each row of `queries`, the `k` rows of `items` with the highest positive dot product.

    All weights must be non-negative. The search is exact for a query whose columns have at most
    `max_visits` entries in `items`. For other queries it visits that many entries, starting with the
    columns of highest weight, and rescores the best 3k items exactly. Ties at the end of a list are broken
    by `seed`, not by row order.
    """
    order = np.random.default_rng([seed, *items.shape]).permutation(items.shape[0]).astype(np.int32)
    shuffled = items[order]
    starts, item_rows, weights = get_csr_arrays(csr_array(shuffled.T))
    columns = np.repeat(np.arange(items.shape[1], dtype=np.uint64), np.diff(starts))
    # Positive floats sort like their bit patterns, so one integer sorts by column and descending weight.
    descending = np.argsort(columns << 32 | ~weights.view(np.uint32), kind="stable")
    postings = (starts, item_rows[descending], weights[descending])
    query_arrays = get_csr_arrays(queries)
    item_arrays = get_csr_arrays(shuffled)

    def search_batch(batch: slice) -> tuple[Array, Array, Array]:
        return _search_queries(batch.start, batch.stop, query_arrays, item_arrays, postings, k, max_visits)

    batches = map_batches(search_batch, queries.shape[0], _QUERY_BATCH_SIZE, progress, "Finding candidates")
    match_queries, match_items, scores = map(np.concatenate, zip(*batches, strict=True))
    return TopKMatches(match_queries, order[match_items], scores)


def compute_pair_products(
    left: csr_array, right: csr_array, left_rows: Array, right_rows: Array
) -> NDArray[np.float32]:
    """Return the dot product of `left[left_rows[i]]` and `right[right_rows[i]]` for each i.

    It is fastest if equal `left_rows` are adjacent.
    """
    return _compute_pair_products(
        get_csr_arrays(left),
        get_csr_arrays(right),
        left.shape[1],
        left_rows.astype(np.int32, copy=False),
        right_rows.astype(np.int32, copy=False),
    )


def get_csr_arrays(matrix: csr_array) -> CsrArrays:
    """Return the arrays of `matrix` with fixed dtypes, so that each kernel is compiled only once."""
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float32, copy=False),
    )


@njit(nogil=True, cache=True)
def _multiply_row(matrix: CsrArrays, row: int, dense: Array) -> Any:
    starts, columns, weights = matrix
    total = np.float32(0)
    for entry in range(starts[row], starts[row + 1]):
        total += weights[entry] * dense[np.uint32(columns[entry])]
    return total


@njit(nogil=True, cache=True)
def _compute_pair_products(
    left: CsrArrays, right: CsrArrays, width: int, left_rows: Array, right_rows: Array
) -> Array:
    starts, columns, weights = left
    dense = np.zeros(width, np.float32)
    products = np.empty(len(left_rows), np.float32)
    for pair, row in enumerate(left_rows):
        if pair == 0 or row != left_rows[pair - 1]:
            for entry in range(starts[row], starts[row + 1]):
                dense[columns[entry]] = weights[entry]
        products[pair] = _multiply_row(right, right_rows[pair], dense)
        if pair + 1 == len(left_rows) or row != left_rows[pair + 1]:
            for entry in range(starts[row], starts[row + 1]):
                dense[columns[entry]] = 0
    return products


@njit(nogil=True, cache=True)
def insert_top_k(scores: Array, keys: Array, size: int, score: float, key: int) -> int:
    """Insert `key` into a bounded list of `size` entries sorted by descending score. Return the new size."""
    index = size
    while index and (scores[index - 1] < score or (scores[index - 1] == score and keys[index - 1] > key)):
        if index < len(scores):
            scores[index] = scores[index - 1]
            keys[index] = keys[index - 1]
        index -= 1
    if index < len(scores):
        scores[index] = score
        keys[index] = key
    return min(size + 1, len(scores))


@njit(nogil=True, cache=True)
def _find_cutoff_bin(histogram: Array, count: int) -> tuple[int, int]:
    """Return the bin at which the top `count` entries end, and how many of them lie in that bin.

    This is cheaper than sorting. It clears `histogram`.
    """
    bin_index = _HISTOGRAM_BINS
    while bin_index and histogram[bin_index] < count:
        count -= histogram[bin_index]
        bin_index -= 1
    histogram[:] = 0
    return bin_index, count


@njit(nogil=True, cache=True)
def _search_queries(
    first_query: int,
    end_query: int,
    queries: CsrArrays,
    items: CsrArrays,
    postings: CsrArrays,
    k: int,
    max_visits: int,
) -> tuple[Array, Array, Array]:
    starts, columns, weights = queries
    posting_starts, posting_items, posting_weights = postings
    capacity = (end_query - first_query) * k
    match_queries = np.empty(capacity, np.int32)
    match_items = np.empty(capacity, np.int32)
    scores = np.empty(capacity, np.float32)
    sums = np.zeros(len(items[0]), np.float32)
    visited = np.empty(len(items[0]), np.int32)
    dense = np.zeros(len(posting_starts), np.float32)
    partial_scores = np.empty(len(visited), np.float32)
    histogram = np.zeros(_HISTOGRAM_BINS + 1, np.int64)
    match_count = 0
    for query in range(first_query, end_query):
        # Divide the budget of visits among the query's columns.
        posting_count = 0
        max_weight = _EPSILON
        for entry in range(starts[query], starts[query + 1]):
            column = columns[entry]
            dense[column] = weights[entry]
            max_weight = max(max_weight, weights[entry])
            posting_count += posting_starts[column + 1] - posting_starts[column]
        is_exact = posting_count <= max_visits
        max_length = max_visits if is_exact else max_visits // 4
        weight_scale = (_HISTOGRAM_BINS - 1) / max_weight
        for entry in range(starts[query], starts[query + 1]):
            length = posting_starts[columns[entry] + 1] - posting_starts[columns[entry]]
            histogram[int(weights[entry] * weight_scale)] += min(length, max_length)
        cutoff_bin, remaining = _find_cutoff_bin(histogram, max_visits)

        # Accumulate scores over the posting lists.
        visited_count = 0
        for entry in range(starts[query], starts[query + 1]):
            column = columns[entry]
            weight = weights[entry]
            bin_index = int(weight * weight_scale)
            if bin_index < cutoff_bin:
                continue
            start = posting_starts[column]
            length = min(posting_starts[column + 1] - start, max_length)
            if bin_index == cutoff_bin:
                length = min(length, remaining)
                remaining -= length
            for posting in range(np.uint32(start), np.uint32(start + length)):
                item = np.uint32(posting_items[posting])
                # Writing unconditionally avoids an unpredictable branch. Only a new item is counted.
                visited[np.uint32(visited_count)] = item
                visited_count += sums[item] == 0
                sums[item] += weight * posting_weights[posting] + _EPSILON

        # Select the best visited items, and rescore them if the sums are partial.
        max_score = _EPSILON
        for index in range(visited_count):
            partial_scores[index] = sums[np.uint32(visited[index])]
            sums[np.uint32(visited[index])] = 0
            max_score = max(max_score, partial_scores[index])
        score_scale = (_HISTOGRAM_BINS - 1) / max_score
        for index in range(visited_count):
            histogram[int(partial_scores[index] * score_scale)] += 1
        min_bin, _ = _find_cutoff_bin(histogram, k if is_exact else 3 * k)
        best_scores = scores[match_count : match_count + k]
        best_items = match_items[match_count : match_count + k]
        size = 0
        for index in range(visited_count):
            if partial_scores[index] * score_scale >= min_bin:
                score = partial_scores[index] if is_exact else _multiply_row(items, visited[index], dense)
                if score > 1e-20:
                    size = insert_top_k(best_scores, best_items, size, score, visited[index])
        for index in range(size):
            match_queries[match_count + index] = query
        match_count += size
        for entry in range(starts[query], starts[query + 1]):
            dense[columns[entry]] = 0
    return match_queries[:match_count].copy(), match_items[:match_count].copy(), scores[:match_count].copy()
