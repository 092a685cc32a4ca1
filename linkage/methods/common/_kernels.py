"""Compiled loops for sparse products and top-k selection."""

import numpy as np
from numba import njit

from linkage.utils.arrays import Array
from linkage.utils.sparse_top_k import CsrArrays

TILE_WIDTH = 64
CHUNK_SIZE = 64


@njit(nogil=True, cache=True, fastmath=True)
def multiply_columns(sparse: CsrArrays, dense: Array, output: Array, start: int, stop: int) -> None:
    """Write columns `start:stop` of `sparse @ dense` to `output`.

    The columns are copied in tiles that fit the CPU cache, since each row of a tile is read many times.
    """
    offsets, columns, weights = sparse
    tile = np.zeros((len(dense), TILE_WIDTH), np.float32)
    total = np.empty(TILE_WIDTH, np.float32)
    for first in range(start, stop, TILE_WIDTH):
        width = min(TILE_WIDTH, stop - first)
        for row in range(len(dense)):
            values = dense[row, first : first + width]
            for index in range(width):
                tile[row, index] = values[index]
        for row in range(len(offsets) - 1):
            total[:] = 0
            entry = offsets[row]
            # Four entries per pass, so that `total` is loaded and stored a quarter as often.
            while entry + 4 <= offsets[row + 1]:
                row0, row1, row2, row3 = columns[entry : entry + 4]
                weight0, weight1, weight2, weight3 = weights[entry : entry + 4]
                for index in range(TILE_WIDTH):
                    total[index] += (
                        weight0 * tile[row0, index]
                        + weight1 * tile[row1, index]
                        + weight2 * tile[row2, index]
                        + weight3 * tile[row3, index]
                    )
                entry += 4
            for remaining in range(entry, offsets[row + 1]):
                row0 = columns[remaining]
                weight0 = weights[remaining]
                for index in range(TILE_WIDTH):
                    total[index] += weight0 * tile[row0, index]
            destination = output[row, first : first + width]
            for index in range(width):
                destination[index] = total[index]


@njit(nogil=True, cache=True, fastmath=True)
def multiply_row_pairs(left: Array, right: Array, left_rows: Array, right_rows: Array) -> Array:
    """Return the dot product of `left[left_rows[i]]` and `right[right_rows[i]]` for each i."""
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(products)):
        left_row = left[left_rows[pair]]
        right_row = right[right_rows[pair]]
        total = np.float32(0)
        for index in range(len(left_row)):
            total += left_row[index] * right_row[index]
        products[pair] = total
    return products


@njit(nogil=True, cache=True)
def multiply_sparse_rows(left: CsrArrays, right: CsrArrays, start: int, stop: int, width: int) -> Array:
    """Return rows `start:stop` of `left @ right` as a dense array with `width` columns."""
    left_offsets, left_columns, left_weights = left
    right_offsets, right_columns, right_weights = right
    block = np.zeros((stop - start, width), np.float32)
    for row in range(start, stop):
        totals = block[row - start]
        for entry in range(left_offsets[row], left_offsets[row + 1]):
            column = left_columns[entry]
            weight = left_weights[entry]
            for posting in range(np.uint32(right_offsets[column]), np.uint32(right_offsets[column + 1])):
                totals[np.uint32(right_columns[posting])] += weight * right_weights[posting]
    return block


@njit(nogil=True, cache=True)
def select_top_k(
    block: Array, counts_toward_k: Array, uncounted: int, k: int, tie_cap: int, floor: float
) -> tuple[Array, Array, Array]:
    """Return the list length of each row of `block`, and the lists' columns and scores, best first.

    A list has the scores above `floor`, truncated by the rule of `keep_best`. `uncounted` is the number of
    columns that do not count toward `k`.
    """
    row_count, width = block.shape
    lengths = np.zeros(row_count, np.int64)
    columns = np.empty(row_count * min(width, k + tie_cap + uncounted), np.uint32)
    scores = np.empty(len(columns), np.float64)
    candidates = np.empty(width, np.uint32)
    size = 0
    for row in range(row_count):
        values = block[row]
        count, threshold = _collect_candidates(values, counts_toward_k, k, floor, candidates)
        selected = candidates[:count]
        selected = selected[values[selected] >= threshold]
        if counts_toward_k[selected].sum() > k + tie_cap:
            selected = selected[values[selected] > threshold]
        selected = selected[np.argsort(-values[selected], kind="mergesort")]
        lengths[row] = len(selected)
        for column in selected:
            columns[size] = column
            scores[size] = values[column]
            size += 1
    return lengths, columns[:size].copy(), scores[:size].copy()


@njit(nogil=True, cache=True)
def _collect_candidates(
    values: Array, counts_toward_k: Array, k: int, floor: float, candidates: Array
) -> tuple[int, float]:
    """Fill `candidates` with a superset of the top `k` columns. Return their count and the k-th score."""
    heap = np.full(k, np.nextafter(values.dtype.type(floor), values.dtype.type(np.inf)), values.dtype)
    count = 0
    for start in range(0, len(values), CHUNK_SIZE):
        chunk = values[start : start + CHUNK_SIZE]
        threshold = heap[0]
        # Most chunks have no score at the threshold, and this check compiles to SIMD instructions.
        has_candidate = False
        for index in range(len(chunk)):
            has_candidate |= chunk[index] >= threshold
        if not has_candidate:
            continue
        for column in range(start, start + len(chunk)):
            if values[column] >= heap[0]:
                candidates[count] = column
                count += 1
                if counts_toward_k[column] and values[column] > heap[0]:
                    _replace_minimum(heap, values[column])
    return count, heap[0]


@njit(nogil=True, cache=True)
def _replace_minimum(heap: Array, value: float) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = value
