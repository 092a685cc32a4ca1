"""Derive node feature matrices from the attribute columns of networks."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import Network
from linkage.utils.arrays import Array, standardize_columns
from linkage.utils.matrix_cells import parse_dense_cells, parse_sparse_cells

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class NodeFeatures(NamedTuple):
    """Hold one float32 row per identity and one column per name. A missing value is 0."""

    names: list[str]
    source: csr_array
    target: csr_array


class FeatureBlock(NamedTuple):
    """Hold the named columns of one attribute or matrix, with the rows of each network in turn."""

    label: str
    names: list[str]
    # A dense matrix has NaN for a missing value.
    values: Array | csr_array


def build_node_features(source: Network, target: Network) -> NodeFeatures:
    """Return the features of the attributes that both networks have, in one column space.

    A categorical attribute or list contributes one indicator for each value that at least two identities
    have. A numeric attribute is standardised. A matrix is unchanged if it is the only attribute. Otherwise
    each attribute is scaled so that its rows have a mean squared norm of 1, and none dominates a distance.

    Parameters
    ----------
    source, target : Network
        The networks, whose identities are the rows.

    Returns
    -------
    NodeFeatures
        The column names, and a sparse matrix for each network.
    """
    from scipy.sparse import csr_array, hstack

    blocks, categorical_attributes = parse_numeric_blocks([source, target])
    matrices = [
        csr_array(standardize_columns(values) if values.shape[1] == 1 else values)
        if isinstance(values, np.ndarray)
        else values
        for _, _, values in blocks
    ]
    category_blocks = [encode_categories(name, [source, target]) for name in categorical_attributes]
    matrices += [csr_array(block.values) for block in category_blocks]
    for matrix in matrices:
        np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
        matrix.eliminate_zeros()
        if len(matrices) > 1 and matrix.nnz:
            row_count = np.count_nonzero(np.diff(matrix.indptr))
            matrix.data /= np.linalg.norm(matrix.data.astype(float)) / np.sqrt(row_count)
    empty = csr_array((len(source) + len(target), 0), dtype=np.float32)
    combined = hstack([empty, *matrices], format="csr", dtype=np.float32)
    names = [name for block in blocks + category_blocks for name in block.names]
    return NodeFeatures(names, combined[: len(source)], combined[len(source) :])


def parse_numeric_blocks(networks: Sequence[Network]) -> tuple[list[FeatureBlock], list[str]]:
    """Return the numeric attributes that all `networks` have, and the names of their other shared ones.

    Numeric attributes named "x 1" to "x N" form one block. Dense vectors of unequal lengths are omitted.
    """
    shared_attributes = set.intersection(*(set(network.attributes) for network in networks))
    blocks = []
    categorical_attributes = []
    # Sorted, so that the order does not depend on that of a file's columns.
    for attribute in sorted(shared_attributes, key=_split_column_number):
        matrices = [_parse_matrix(network.identities[attribute].cast(pl.String)) for network in networks]
        numeric_matrices = [matrix for matrix in matrices if matrix is not None]
        if len(numeric_matrices) < len(matrices):
            categorical_attributes.append(attribute)
        elif (values := _stack_matrices(numeric_matrices)) is not None:
            width = values.shape[1]
            names = [attribute] if width == 1 else [f"{attribute} {index + 1}" for index in range(width)]
            blocks.append(FeatureBlock(attribute, names, values))
    return _merge_numbered_columns(blocks), categorical_attributes


def explode_categories(cells: pl.Series) -> pl.DataFrame:
    """Return the `key` and `term` of each distinct value in `cells`, whose lists are separated by "|"."""
    terms = cells.cast(pl.String).str.split("|").to_frame("term").with_row_index("key").explode("term")
    return terms.with_columns(pl.col("term").str.strip_chars()).filter(pl.col("term") != "").unique()


def encode_categories(attribute: str, networks: Sequence[Network]) -> FeatureBlock:
    """Return the indicators of the values of `attribute` that at least two identities of `networks` have."""
    from scipy.sparse import csr_array

    cells = pl.concat(network.identities[attribute].cast(pl.String) for network in networks)
    entries = explode_categories(cells).filter(pl.len().over("term") > 1)
    terms = entries["term"].unique().sort()
    coordinates = (entries["key"].to_numpy(), terms.search_sorted(entries["term"]).to_numpy())
    values = csr_array((np.ones(entries.height, np.float32), coordinates), (len(cells), len(terms)))
    return FeatureBlock(attribute, [f"{attribute}={term}" for term in terms], values)


def _split_column_number(attribute: str) -> tuple[str, int]:
    """Return ("x", 12) for "x 12", and (`attribute`, -1) if it ends with no number."""
    match = re.fullmatch(r"(.+) (0|[1-9][0-9]{0,5})", attribute)
    return (match[1], int(match[2])) if match else (attribute, -1)


def _parse_matrix(cells: pl.Series) -> Array | csr_array | None:
    sparse_matrix = parse_sparse_cells(cells)
    return parse_dense_cells(cells) if sparse_matrix is None else sparse_matrix


def _stack_matrices(matrices: list[Array | csr_array]) -> Array | csr_array | None:
    """Concatenate the rows of `matrices`. A sparse one may lack trailing columns, which are zero."""
    from scipy.sparse import csr_array, vstack

    width = max(matrix.shape[1] for matrix in matrices)
    dense_matrices = [matrix for matrix in matrices if isinstance(matrix, np.ndarray)]
    if any(matrix.shape[1] != width for matrix in dense_matrices):
        return None
    if len(dense_matrices) == len(matrices):
        return np.vstack(dense_matrices)
    sparse_matrices = [csr_array(matrix) for matrix in matrices]
    for matrix in sparse_matrices:
        matrix.resize(matrix.shape[0], width)
    return csr_array(vstack(sparse_matrices))


def _merge_numbered_columns(blocks: list[FeatureBlock]) -> list[FeatureBlock]:
    groups: dict[tuple[str, bool], list[FeatureBlock]] = {}
    for block in blocks:
        stem, number = _split_column_number(block.label)
        is_column = number >= 0 and len(block.names) == 1 and isinstance(block.values, np.ndarray)
        groups.setdefault((stem if is_column else block.label, is_column), []).append(block)
    return [
        FeatureBlock(
            label,
            [block.label for block in group],
            np.hstack([np.asarray(block.values) for block in group]),
        )
        if len(group) > 1
        else group[0]
        for (label, _), group in groups.items()
    ]
