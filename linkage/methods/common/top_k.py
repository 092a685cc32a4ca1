"""Turn scores into rankings one block of sources at a time."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from linkage.dataset import RANKINGS_SCHEMA
from linkage.methods.common import _kernels
from linkage.methods.common.matrices import Matrix, convert_to_dense
from linkage.methods.method import TIE_CAP, Task
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import scale_progress
from linkage.utils.sparse_top_k import get_csr_arrays

SOURCES_PER_BATCH = 256
# Above this fraction of non-zero values, a dense product is faster than a sparse one.
MAX_SPARSE_DENSITY = 0.1
# A sparse product writes at random offsets, so its block must fit a core's cache.
SPARSE_BLOCK_SIZE = 100_000


def rank_by_matrix(task: Task, scores: Array, top_k: int) -> pl.DataFrame:
    """Return the rankings of the positive entries of the source x target matrix `scores`."""
    return _rank_blocks(task, lambda rows: scores[rows], SOURCES_PER_BATCH, top_k, 0, 0.95)


def rank_by_product(task: Task, source: Matrix, target: Matrix, top_k: int, start: float) -> pl.DataFrame:
    """Return the rankings by the dot products of the rows of `source` and `target`.

    A product of exactly 0 is no evidence, and is not listed. `start` is the task's progress so far.
    """
    if isinstance(source, np.ndarray) or source.nnz > MAX_SPARSE_DENSITY * np.prod(source.shape):
        source_rows = convert_to_dense(source)
        target_columns = convert_to_dense(target).T
        height = SOURCES_PER_BATCH

        def score_block(rows: slice) -> Array:
            return source_rows[rows] @ target_columns

    else:
        operands = get_csr_arrays(source), get_csr_arrays(csr_array(target.T))
        height = max(SPARSE_BLOCK_SIZE // target.shape[0], 1)

        def score_block(rows: slice) -> Array:
            return _kernels.multiply_sparse_rows(*operands, rows.start, rows.stop, target.shape[0])

    is_signed = source.size and target.size and min(source.min(), target.min()) < 0
    with threadpool_limits(1, "blas"):
        rankings = _rank_blocks(task, score_block, height, top_k, -np.inf if is_signed else 0, start)
    return rankings.filter(pl.col("score") != 0)


def _rank_blocks(
    task: Task, score_block: Callable[[slice], Array], height: int, top_k: int, floor: float, start: float
) -> pl.DataFrame:
    """Return the rankings of the scores above `floor`, requesting `height` rows at a time."""
    counts_toward_k = np.ones(len(task.target), bool)
    counts_toward_k[task.training["target"].to_numpy()] = False
    uncounted = int(np.count_nonzero(~counts_toward_k))

    def rank_batch(batch: slice) -> pl.DataFrame:
        blocks = (slice(row, min(row + height, batch.stop)) for row in range(batch.start, batch.stop, height))
        lists = [
            _kernels.select_top_k(score_block(rows), counts_toward_k, uncounted, top_k, TIE_CAP, float(floor))
            for rows in blocks
        ]
        lengths, targets, scores = map(np.concatenate, zip(*lists, strict=True))
        sources = np.arange(batch.start, batch.stop, dtype=np.uint32).repeat(lengths)
        return pl.DataFrame([sources, targets, scores], RANKINGS_SCHEMA, orient="col")

    progress = scale_progress(task.progress, start, 1)
    return pl.concat(
        map_batches(rank_batch, len(task.source), SOURCES_PER_BATCH, progress, "Ranking candidates")
    )
