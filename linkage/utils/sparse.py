"""Operations that use SciPy's sparse matrices."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from linkage.utils.arrays import Array


def sum_by_group(rows: Array, groups: Array, group_count: int) -> Array:
    """Return one row per group: the sum of the `rows` that `groups` assigns to it."""
    coordinates = (groups, np.arange(len(groups)))
    membership = csr_array((np.ones(len(groups), np.float32), coordinates), (group_count, len(groups)))
    return membership @ rows


def normalize_sparse_rows(matrix: csr_array) -> csr_array:
    """Scale the rows of `matrix` to unit L2 norm. An empty row is unchanged."""
    norms = np.sqrt(matrix.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(norms, 1e-12)) @ matrix, dtype=np.float32)


def project_rows(matrices: list[csr_array], max_width: int) -> list[Array]:
    """Return dense copies of `matrices`. Wider ones than `max_width` share one random projection."""
    width = matrices[0].shape[1]
    if width <= max_width:
        return [matrix.toarray() for matrix in matrices]
    projection = np.random.default_rng(0).standard_normal((width, max_width), np.float32)
    return [matrix @ projection / np.float32(np.sqrt(max_width)) for matrix in matrices]
