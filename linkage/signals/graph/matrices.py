"""Graphs as sparse adjacency matrices."""

import numpy as np
from scipy.sparse import csr_array

from linkage.dataset import Network
from linkage.utils.arrays import Array


def build_adjacency_matrix(network: Network) -> csr_array:
    """Return the directed adjacency matrix of `network`: entry (i, j) is 1 if i follows j."""
    endpoints = tuple(network.edges[column].to_numpy().astype(np.int32) for column in ("from", "to"))
    return csr_array(
        (np.ones(network.edges.height, np.float32), endpoints), (len(network), len(network))
    ).sign()


def extract_submatrix(matrix: csr_array, keys: Array) -> csr_array:
    """Return the rows and columns `keys` of `matrix`."""
    return matrix[keys][:, keys]


def get_entries(matrix: csr_array, rows: Array, columns: Array) -> Array:
    """Return `matrix[rows[i], columns[i]]` for each i, as a dense array."""
    # scipy returns a sparse array for empty indices.
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


def sample_non_edges(adjacency: csr_array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sample `count` node pairs, and return those of distinct nodes with no edge in either direction."""
    left, right = rng.integers(adjacency.shape[0], size=(2, count))
    left.sort()
    is_non_edge = (left != right) & (
        get_entries(adjacency, left, right) + get_entries(adjacency, right, left) == 0
    )
    return left[is_non_edge], right[is_non_edge]
