"""Multiply sparse and dense float32 matrices on all cores."""

import os
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from linkage.methods.common import _kernels
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.parallel import map_batches
from linkage.utils.sparse_top_k import get_csr_arrays

type Matrix = Array | csr_array

# A block of this many float32 values stays in a core's cache between elementwise operations.
BLOCK_SIZE = 100_000


def multiply_matrices(left: Matrix, right: Array, output: Array | None = None) -> Array:
    """Return `left @ right`, in `output` if that is provided."""
    if isinstance(left, np.ndarray):
        return np.matmul(left, right, out=output)
    result = np.empty((left.shape[0], right.shape[1]), np.float32) if output is None else output
    sparse = get_csr_arrays(left)
    dense = np.ascontiguousarray(right, np.float32)

    def multiply_batch(batch: slice) -> None:
        _kernels.multiply_columns(sparse, dense, result, batch.start, batch.stop)

    run_in_parallel(multiply_batch, right.shape[1], _kernels.TILE_WIDTH)
    return result


class TwoSidedProduct:
    """Compute `left @ matrix @ right.T` for sparse `left` and `right`, reusing one temporary array."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._transposed = np.empty(shape[::-1], np.float32)

    def __call__(self, left: csr_array, matrix: Array, right: csr_array, output: Array) -> Array:
        """Write the product to `output`, which may be `matrix`, and return it."""
        multiply_matrices(left, matrix, self._transposed.T)
        multiply_matrices(right, self._transposed, output.T)
        return output


def multiply_on_edges(graph: csr_array, left: Array, right: Array) -> csr_array:
    """Return `left @ right.T` at the stored entries of `graph`."""
    rows, columns = graph.tocoo().coords
    left = np.ascontiguousarray(left)
    right = np.ascontiguousarray(right)
    products = run_in_parallel(
        lambda batch: _kernels.multiply_row_pairs(left, right, rows[batch], columns[batch]), graph.nnz
    )
    return replace_values(graph, np.concatenate(products))


def replace_values(matrix: csr_array, values: Array) -> csr_array:
    """Return a matrix with the sparsity pattern of `matrix` and the given `values`."""
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def run_in_parallel[T](work: Callable[[slice], T], count: int, alignment: int = 1) -> list[T]:
    """Call `work` on one slice of `range(count)` per core. Slices start at multiples of `alignment`."""
    size = -(-count // ((os.process_cpu_count() or 1) * alignment)) * alignment
    return list(map_batches(work, count, max(size, 1)))


def map_row_blocks[T](work: Callable[[slice], T], shape: tuple[int, ...]) -> list[T]:
    """Call `work` on each cache-sized block of the rows of a matrix of `shape`, in parallel."""
    height = max(BLOCK_SIZE // shape[1], 1)

    def run_batch(batch: slice) -> list[T]:
        starts = range(batch.start, batch.stop, height)
        return [work(slice(start, min(start + height, batch.stop))) for start in starts]

    return [result for results in run_in_parallel(run_batch, shape[0], height) for result in results]


def scale_to_unit_length(matrix: Matrix) -> Matrix:
    """Return `matrix` with each non-zero row scaled to unit length."""
    if not issparse(matrix):
        return normalize_rows(matrix)
    lengths = np.sqrt((matrix.astype(np.float64) ** 2).sum(axis=1))
    return csr_array(diags_array(1 / np.where(lengths, lengths, 1)) @ matrix, dtype=np.float32)


def convert_to_dense(matrix: Matrix) -> Array:
    """Return `matrix` as a dense array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def compute_cosines(left: Matrix, right: Matrix) -> Array:
    """Return the cosine of each row of `left` with each row of `right`."""
    left = scale_to_unit_length(left)
    right = scale_to_unit_length(right)
    if isinstance(left, np.ndarray) or left.nnz > 0.05 * np.prod(left.shape):
        return convert_to_dense(left) @ convert_to_dense(right).T
    operands = get_csr_arrays(left), get_csr_arrays(csr_array(right.T))
    return _kernels.multiply_sparse_rows(*operands, 0, left.shape[0], right.shape[0])
