"""Compute random walks from the training identities: exact on small inputs, truncated on large ones."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from linkage.methods.common.graphs import Graph
from linkage.methods.common.matrices import Matrix, multiply_matrices
from linkage.utils.parallel import map_batches

# Walks are exact while identities x training pairs is at most this.
MAX_EXACT_ENTRIES = 8_000_000
# One step of all truncated walks together visits at most this many edges.
MAX_EDGE_VISITS = 200_000_000
ANCHORS_PER_BATCH = 256
# Steps whose total weight is below this are omitted.
TOLERANCE = 1e-3


def is_exact(source: Graph, target: Graph) -> bool:
    """Return whether exact dense walks are affordable on both graphs."""
    return max(source.size, target.size) * len(source.anchors) <= MAX_EXACT_ENTRIES


def count_steps(decay: float) -> int:
    """Return the number of steps after which `decay ** steps` is below TOLERANCE."""
    return math.ceil(math.log(TOLERANCE) / math.log(decay)) if decay else 0


def iterate_walks(graph: Graph, decay: float, step_count: int, exact: bool) -> Iterator[Matrix]:
    """Yield `(decay * P') ** t @ E` for t from 0 to `step_count`, where E has a column for each anchor.

    Unless `exact`, the matrices are sparse. From the second step on, an entry is then dropped if its
    value per edge is below a threshold (Spielman and Teng's truncated walk), which bounds the work.
    """
    transition = np.float32(decay) * graph.build_transition_matrix()
    count = len(graph.anchors)
    walks = csr_array((np.ones(count, np.float32), (np.arange(count), graph.anchors)), (count, graph.size))
    if exact:
        transposed = csr_array(transition.T)
        distribution = np.ascontiguousarray(walks.toarray().T)
        yield distribution
        for _ in range(step_count):
            distribution = multiply_matrices(transposed, distribution)
            yield distribution
        return
    thresholds = graph.degrees * (count / MAX_EDGE_VISITS)
    yield csr_array(walks.T)
    for step in range(step_count):
        walks = _advance_walks(walks, transition, thresholds if step else 0 * thresholds)
        yield csr_array(walks.T)


def _advance_walks(walks: csr_array, transition: csr_array, thresholds: np.ndarray) -> csr_array:
    """Return `walks @ transition` without the entries below their column's threshold."""

    def advance_batch(batch: slice) -> csr_array:
        product = walks[batch] @ transition
        product.data[product.data < thresholds[product.indices]] = 0
        product.eliminate_zeros()
        return product.copy()

    return vstack(list(map_batches(advance_batch, walks.shape[0], ANCHORS_PER_BATCH)), format="csr")


def compute_restart_walks(graph: Graph, restart: float, exact: bool = True) -> Matrix:
    """Return R = (1 - restart) P' R + restart E, with a row for each node and a column for each anchor."""
    walks = iterate_walks(graph, 1 - restart, count_steps(1 - restart), exact)
    return np.float32(restart) * sum(walks, next(walks))


def concatenate_columns(matrices: list[Matrix]) -> Matrix:
    """Return `matrices` side by side, dense if the first is dense."""
    return np.hstack(matrices) if isinstance(matrices[0], np.ndarray) else hstack(matrices, format="csr")
