"""Detect what each variable of an array file contains."""

import re
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkage.io.datasets.role_detection import is_one_to_one
from linkage.io.file_names import get_pair_role, get_role_hints, is_non_match_name, split_words
from linkage.io.formats.arrays import is_matrix
from linkage.io.options import PAIR_ROLES
from linkage.utils.matrix_cells import format_numbers, format_sparse_cells

# The role of a matrix with a row for each node of one network and a column for each node of the other:
# a similarity prior, or the training pairs.
CROSS_NETWORK = "cross-network"
_FEATURE_WORD = re.compile(r"x|(feat|feature|attr|attribute|label)s?")
_PRIOR_WORDS = {"h", "prior", "sim", "similarity"}
_MAX_SEPARATE_COLUMNS = 64
_MAX_SPARSE_DENSITY = 0.25


def detect_variable_role(name: str, value: Any) -> str | None:
    """Return the role of the variable `name`, or None if it is not part of the dataset."""
    words = set(split_words(name))
    hints = get_role_hints(name)
    is_feature = any(map(_FEATURE_WORD.fullmatch, words))
    if not is_matrix(value) or value.shape == (1, 1) or is_non_match_name(name):
        return None
    if "edges" in hints and is_feature:
        return None
    if not hints.isdisjoint(PAIR_ROLES):
        return get_pair_role(hints)
    if is_feature or "node" in words:
        return "identities"
    if (rows := convert_to_index_pairs(value)) is not None:
        is_truth = "edges" not in hints and is_one_to_one(pl.Series(rows[:, 0]), pl.Series(rows[:, 1]))
        return "truth" if is_truth else "edges"
    return "edges" if value.shape[0] == value.shape[1] and not words & _PRIOR_WORDS else CROSS_NETWORK


def convert_to_index_pairs(value: Any) -> Any:
    """Return a k by 2 or 2 by k array of node numbers as k by 2 integers, or None for any other matrix."""
    if sparse.issparse(value) or 2 not in value.shape or value.dtype.kind == "b":
        return None
    rows = value if value.shape[1] == 2 else value.T
    are_indices = (rows == np.floor(rows)).all() and 0 <= rows.min() <= rows.max() < 2**53
    return rows.astype(np.int64) if are_indices else None


def find_nonzero_cells(matrix: Any) -> Any:
    """Return the non-zero cells of `matrix` as a COO array."""
    cells = sparse.coo_array(
        matrix if sparse.issparse(matrix) else matrix.astype(np.result_type(matrix, "f4"))
    )
    cells.sum_duplicates()
    cells.eliminate_zeros()
    return cells


def is_matching_matrix(matrix: Any) -> bool:
    """Return whether `matrix` contains only ones, with at most one in each row and column."""
    cells = find_nonzero_cells(matrix)
    return bool((cells.data == 1).all() and len(set(cells.row)) == len(set(cells.col)) == cells.nnz > 0)


def convert_to_attributes(name: str, matrix: Any) -> list[pl.Series]:
    """Return `matrix` as one column of sparse cells, one attribute per column, or one column of lists."""
    cells = find_nonzero_cells(matrix)
    row_count, width = matrix.shape
    is_one_hot = width > 1 and (cells.data == 1).all() and len(set(cells.row)) == cells.nnz
    if is_one_hot or (width > _MAX_SEPARATE_COLUMNS and cells.nnz < _MAX_SPARSE_DENSITY * row_count * width):
        return [format_sparse_cells(cells).alias(name)]
    frame = pl.DataFrame(cells.toarray().astype(np.float64), orient="row").select(format_numbers(pl.all()))
    if width == 1 or width > _MAX_SEPARATE_COLUMNS:
        return [frame.select(pl.concat_str(pl.all(), separator="|").alias(name)).to_series()]
    return [column.alias(f"{name} {number}") for number, column in enumerate(frame, 1)]
