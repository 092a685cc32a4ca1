"""Convert a score matrix, or two embeddings, to the candidates of each source."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkage import limits
from linkage.dataset import RANKINGS_SCHEMA, SIDES
from linkage.exceptions import InputError, quote_value
from linkage.io.ids import has_duplicate_pairs
from linkage.io.options import SOLUTION_CHOICES, SolutionOptions
from linkage.io.solutions.axes import AxisMapper
from linkage.solution import Measure, Solution

_CELLS_PER_BLOCK = 4_000_000


def convert_matrix(matrix: Any, axes: AxisMapper, options: SolutionOptions) -> Solution:
    """Return the solution in a dense or sparse `matrix` of scores, ranks or target indices."""
    if options.cells == "indices":
        matrix = _convert_indices_to_ranks(matrix, axes, options)
        row_side = "source"
    else:
        row_side = options.rows or _detect_row_side(matrix, axes)
        matrix = matrix.T if row_side == "target" else matrix
    if not options.cells and _could_be_indices(matrix, axes):
        raise InputError(
            "each row holds distinct integers within the number of targets, so the cells could be target "
            "indices, ranks or scores. Select what the cells are (--cells indices, ranks or scores).",
            axes.file,
        )
    sources = axes.map_to_keys("source", matrix.shape[0])
    targets = axes.map_to_keys("target", matrix.shape[1])
    axes.report.add_note(
        axes.file, f"read with {SOLUTION_CHOICES['rows'][row_side]}; {axes.describe_order()}"
    )
    measure: Measure = "distance" if options.lower_is_better else "score"
    if options.cells in ("indices", "ranks"):
        measure = "rank"
    sign = 1.0 if measure == "score" else -1.0
    if sparse.issparse(matrix):
        if options.cells != "indices":
            axes.report.add_note(axes.file, "the matrix is sparse, so only its stored cells are candidates")
        rankings = _build_rankings(
            sources[matrix.row], targets[matrix.col], sign * matrix.data.astype(np.float64), axes
        )
        _check_unique_pairs(rankings, axes)
    else:
        rankings = _select_candidates(
            lambda rows: sign * matrix[rows].astype(np.float64), sources, targets, axes
        )
    return _build_solution(rankings, measure, axes)


def _check_unique_pairs(rankings: pl.DataFrame, axes: AxisMapper) -> None:
    """Raise InputError if a sparse matrix has two entries for one pair, as Matrix Market allows."""
    if has_duplicate_pairs(rankings):
        duplicates = rankings.filter(pl.struct(SIDES).is_duplicated())
        source, target = (quote_value(axes.ids[side][duplicates[side][0]]) for side in SIDES)
        raise InputError(f"the pair of {source} and {target} has duplicate entries. Keep one.", axes.file)


def _detect_row_side(matrix: Any, axes: AxisMapper) -> str:
    lengths = tuple(axes.get_axis_length(side) for side in SIDES)
    if matrix.shape != lengths and matrix.shape[::-1] == lengths:
        return "target"
    if matrix.shape[0] == matrix.shape[1] and axes.order and not axes.listed_ids:
        raise InputError(
            "the matrix is square. Select the side of its rows (--rows source or target).", axes.file
        )
    return "source"


def _could_be_indices(matrix: Any, axes: AxisMapper) -> bool:
    """Return whether `matrix` looks like the result of argsort, or like its first columns."""
    if sparse.issparse(matrix) or matrix.shape[1] < 3:
        return False
    rows = np.sort(matrix[: max(_CELLS_PER_BLOCK // matrix.shape[1] // 16, 1)].astype(np.float64), axis=1)
    is_in_range = rows.min() >= 0 and rows.max() <= (axes.get_axis_length("target") or matrix.shape[1])
    return bool(is_in_range and (rows == np.floor(rows)).all() and np.diff(rows).all())


def _convert_indices_to_ranks(matrix: Any, axes: AxisMapper, options: SolutionOptions) -> Any:
    """Return a sparse matrix of ranks from rows that list target indices, best first."""
    if sparse.issparse(matrix) or options.rows == "target" or matrix.size > limits.MATRIX_CANDIDATES:
        raise InputError(
            f"indices must be a dense matrix of at most {limits.MATRIX_CANDIDATES:,} cells, with a row for "
            "each source.",
            axes.file,
        )
    target_count = axes.get_axis_length("target") or 0
    first_index = 1 if axes.order == "ids-from-1" else 0
    indices = matrix.astype(np.float64) - first_index
    is_valid = (indices == np.floor(indices)) & (indices >= 0) & (indices < target_count)
    if not is_valid.all() or not np.diff(np.sort(indices, axis=1)).all():
        last_index = target_count - 1 + first_index
        raise InputError(f"each row must hold distinct integers in [{first_index}, {last_index}].", axes.file)
    rows, positions = np.indices(matrix.shape).reshape(2, -1)
    coordinates = (rows, indices.astype(np.int64).ravel())
    return sparse.coo_array((positions + 1, coordinates), shape=(len(matrix), target_count))


def compare_embeddings(source: Any, target: Any, axes: AxisMapper, options: SolutionOptions) -> Solution:
    """Return the solution that scores each pair by the similarity of its `source` and `target` vectors."""
    if len(source) * len(target) > limits.COMPARED_PAIRS:
        raise InputError(
            f"at most {limits.COMPARED_PAIRS:,} pairs can be compared, got {len(source) * len(target):,}. "
            "Send each source's best candidates.",
            axes.file,
        )
    if options.lower_is_better:
        raise InputError(
            "for embeddings, choose a similarity (--similarity), not 'lower is better'.", axes.file
        )
    left = np.asarray(source, np.float64)
    right = np.asarray(target, np.float64)
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise InputError("an embedding holds something that is not a finite number.", axes.file)
    sources = axes.map_to_keys("source", len(left))
    targets = axes.map_to_keys("target", len(right))
    similarity = SOLUTION_CHOICES["similarity"][options.similarity]
    axes.report.add_note(axes.file, f"compared by {similarity}; {axes.describe_order()}")
    if options.similarity == "euclidean":
        from scipy.spatial.distance import cdist

        rankings = _select_candidates(lambda rows: -cdist(left[rows], right), sources, targets, axes)
        return _build_solution(rankings, "distance", axes)
    if options.similarity == "cosine":
        left = _normalize_rows(left)
        right = _normalize_rows(right)
    # Equal vectors must tie exactly, which a matrix product does not guarantee.
    distinct, inverse = np.unique(right, axis=0, return_inverse=True)
    rankings = _select_candidates(lambda rows: (left[rows] @ distinct.T)[:, inverse], sources, targets, axes)
    return _build_solution(rankings, "score", axes)


def _normalize_rows(vectors: Any) -> Any:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)


def _build_solution(rankings: pl.DataFrame, measure: Measure, axes: AxisMapper) -> Solution:
    if rankings.is_empty():
        raise InputError("there are no candidates, or all of each source's are tied.", axes.file)
    return Solution(rankings, measure)


def _select_candidates(
    compute_scores: Callable[[slice], Any], sources: Any, targets: Any, axes: AxisMapper
) -> pl.DataFrame:
    """Score the sources in blocks, and return the best candidates of each within the limit."""
    top_k = max(limits.MATRIX_CANDIDATES // len(sources), 1)
    block_size = max(_CELLS_PER_BLOCK // len(targets), 1)
    blocks = []
    masked_count = 0
    for start in range(0, len(sources), block_size):
        scores = compute_scores(slice(start, start + block_size))
        masked_count += int((scores == -np.inf).sum())
        scores[:, targets < 0] = -np.inf
        # A tie at the threshold is dropped completely. NaN is retained, so that it is reported.
        threshold = (
            np.partition(scores, -top_k - 1, axis=1)[:, [-top_k - 1]] if top_k < len(targets) else -np.inf
        )
        rows, columns = np.nonzero(~(scores <= threshold))
        blocks.append(_build_rankings(sources[start + rows], targets[columns], scores[rows, columns], axes))
    if masked_count:
        axes.report.add_note(axes.file, f"cells left out, as infinitely bad: {masked_count:,}")
    if top_k < len(targets):
        axes.report.add_note(
            axes.file, f"only each source's best {top_k:,} candidates are kept, so MRR is a lower bound"
        )
    return pl.concat(blocks, rechunk=True)


def _build_rankings(sources: Any, targets: Any, scores: Any, axes: AxisMapper) -> pl.DataFrame:
    rankings = pl.DataFrame({"source": sources, "target": targets, "score": scores})
    rankings = rankings.filter(pl.col("source") >= 0, pl.col("target") >= 0).cast(RANKINGS_SCHEMA)
    if (invalid := rankings.filter(~pl.col("score").is_finite())).height:
        source, target = (quote_value(axes.ids[side][invalid[side][0]]) for side in SIDES)
        raise InputError(f"the score of {source} and {target} is not a finite number.", axes.file)
    return rankings
