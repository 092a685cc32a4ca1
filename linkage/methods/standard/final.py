"""FINAL (Zhang and Tong, KDD 2016), with node features and no edge features."""

import numpy as np
import polars as pl

from linkage.methods.common.graphs import Graph, build_graphs
from linkage.methods.common.matrices import TwoSidedProduct, compute_cosines, map_row_blocks
from linkage.methods.common.random_walk import count_steps
from linkage.methods.common.top_k import rank_by_matrix
from linkage.methods.method import Task
from linkage.methods.standard.declarations import FinalParameters
from linkage.utils.arrays import Array


def rank_candidates(task: Task, parameters: FinalParameters) -> pl.DataFrame:
    """Iterate S = alpha Q * (A1 (Q * S) A2) + (1 - alpha) H, and return each source's best targets."""
    source, target = build_graphs(task, parameters.features)
    shape = source.size, target.size
    product = TwoSidedProduct(shape)
    weights = _compute_pair_weights(source, target, product)
    anchors = source.anchors, target.anchors
    # The iteration holds Q * S, which saves a pass over the matrix in each step.
    weighted = np.zeros(shape, np.float32)
    prior = (1 - parameters.alpha) * weights[anchors]
    weighted[anchors] = prior
    scaled_adjacency = np.float32(parameters.alpha) * source.adjacency
    step_count = count_steps(parameters.alpha)
    for step in range(1, step_count + 1):
        task.progress(0.95 * step / step_count, "Propagating similarities")
        is_last = step == step_count
        product(scaled_adjacency, weighted, target.adjacency, weighted)
        _multiply_by_power(weighted, weights, 1 if is_last else 2)
        weighted[anchors] += 1 - parameters.alpha if is_last else prior
    return rank_by_matrix(task, weighted, parameters.top_k)


def _compute_pair_weights(source: Graph, target: Graph, product: TwoSidedProduct) -> Array:
    """Return Q = N * (N * (A1 N A2))^(-1/2), which is 0 where that is undefined."""
    if source.features is None or target.features is None:
        similarities = np.ones((source.size, target.size), np.float32)
    else:
        # Signed features can have a negative cosine, for which the iteration would not converge.
        similarities = compute_cosines(source.features, target.features).clip(0)
    degrees = product(source.adjacency, similarities, target.adjacency, np.empty_like(similarities))

    def normalize_block(rows: slice) -> None:
        ratios = similarities[rows] / np.where(degrees[rows] > 0, degrees[rows], np.inf)
        np.sqrt(ratios, out=similarities[rows])

    map_row_blocks(normalize_block, similarities.shape)
    return similarities


def _multiply_by_power(matrix: Array, factors: Array, exponent: int) -> None:
    map_row_blocks(
        lambda rows: np.multiply(matrix[rows], factors[rows] ** exponent, out=matrix[rows]), matrix.shape
    )
