"""Type aliases and operations for dense NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
KeyArray = NDArray[np.int32]

_PRODUCT_BATCH_SIZE = 2048


def build_count_matrix(rows: Array, columns: Array, width: int, height: int = 0) -> NDArray[np.float32]:
    """Count each pair (`rows[i]`, `columns[i]`). `height` defaults to the largest row index plus 1."""
    height = height or int(rows.max(initial=-1)) + 1
    flat_indices = rows.astype(np.int64) * width + columns
    return np.bincount(flat_indices, minlength=height * width).reshape(height, width).astype(np.float32)


def normalize_rows(rows: Array) -> Array:
    """Scale `rows` to unit L2 norm. A zero row is unchanged."""
    norms: Array = np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
    return rows / norms


def compute_row_products(left: Array, right: Array, left_rows: KeyArray, right_rows: KeyArray) -> Array:
    """Return the dot product of `left[left_rows[i]]` and `right[right_rows[i]]` for each i."""
    products = np.empty(len(left_rows), np.float32)
    for start in range(0, len(left_rows), _PRODUCT_BATCH_SIZE):
        batch = slice(start, start + _PRODUCT_BATCH_SIZE)
        products[batch] = np.einsum(
            "ij,ij->i", left.take(left_rows[batch], 0), right.take(right_rows[batch], 0)
        )
    return products


def standardize_columns(values: Array) -> NDArray[np.float32]:
    """Scale each column of `values` to mean 0 and variance 1. A value that is not finite becomes 0."""
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0).clip(1)
    means = np.sum(values, axis=0, dtype=float, where=is_finite) / counts
    centred = np.where(is_finite, values - means, 0)
    deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / counts)
    return (centred / np.where(deviations > 0, deviations, 1)).astype(np.float32)
