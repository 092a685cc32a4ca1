"""Solve entropic optimal transport between uniform marginals, in float32."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from linkage.methods.common.matrices import map_row_blocks
from linkage.utils.arrays import Array

ITERATION_COUNT = 5
OUTER_STEP_COUNT = 10
# The weight of the previous plan in each outer step.
DAMPING = 0.05
# Smaller exponents are raised to this, because subnormal numbers are slow. The error is below 1e-26.
MIN_EXPONENT = -60


def create_uniform_plan(shape: tuple[int, int]) -> Array:
    """Return the transport plan that has equal entries."""
    return np.full(shape, 1 / (shape[0] * shape[1]), np.float32)


def compute_marginals(plan: Array) -> tuple[Array, Array]:
    """Return the row sums and the column sums of `plan`."""
    sums = map_row_blocks(lambda rows: (plan[rows].sum(axis=1), plan[rows].sum(axis=0)), plan.shape)
    return np.concatenate([row_sums for row_sums, _ in sums]), np.sum(
        [columns for _, columns in sums], axis=0
    )


def compute_squared_terms(cost: csr_array, marginal: Array | float) -> Array:
    """Return `(cost * cost) @ marginal`, one side's part of the Gromov-Wasserstein term."""
    return (cost.power(2) @ np.broadcast_to(marginal, cost.shape[1])).astype(np.float32)


def update_plan(plan: Array, get_logits: Callable[[slice], Array], potential: Array, kernel: Array) -> None:
    """Run ITERATION_COUNT Sinkhorn iterations, and move `plan` to the result with DAMPING.

    `get_logits(rows)` returns minus the cost over the temperature, as a new array. `potential` holds the
    columns' dual potential over the temperature, and is updated. `kernel` is overwritten; `get_logits` may
    read the requested rows of it.

    The first iteration runs in the log domain, and absorbs the potentials into the kernel. Each later one
    scales a row by at most the number of columns, so it can use matrix-vector products without underflow.
    """
    row_count, column_count = plan.shape

    def normalize_rows(rows: slice) -> Array:
        logits = get_logits(rows)
        logits += potential
        logits -= logits.max(axis=1, keepdims=True)
        totals = _compute_exponentials(logits, np.empty_like(logits)).sum(axis=1, keepdims=True)
        return np.subtract(logits, np.log(totals * row_count), out=kernel[rows]).max(axis=0)

    maxima = np.max(map_row_blocks(normalize_rows, plan.shape), axis=0)

    def exponentiate_columns(rows: slice) -> Array:
        return _compute_exponentials(kernel[rows] - maxima, kernel[rows]).sum(axis=0)

    column_scales = 1 / (column_count * sum(map_row_blocks(exponentiate_columns, plan.shape)))
    row_scales = np.empty(row_count, np.float32)

    def scale_rows(rows: slice) -> Array:
        block = kernel[rows]
        row_scales[rows] = 1 / (row_count * (block @ column_scales))
        return row_scales[rows] @ block

    for _ in range(ITERATION_COUNT - 1):
        column_scales = 1 / (column_count * sum(map_row_blocks(scale_rows, plan.shape)))
    potential += np.log(column_scales) - maxima

    def blend_rows(rows: slice) -> None:
        block = kernel[rows] * ((1 - DAMPING) * row_scales[rows, None])
        block *= column_scales
        plan[rows] *= DAMPING
        plan[rows] += block

    map_row_blocks(blend_rows, plan.shape)


def _compute_exponentials(exponents: Array, output: Array) -> Array:
    return np.exp(np.maximum(exponents, MIN_EXPONENT, out=output), out=output)
