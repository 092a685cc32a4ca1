"""REGAL (Heimann, Shen, Safavi and Koutra, CIKM 2018)."""

import numpy as np
import polars as pl
from numba import njit
from scipy.sparse import csr_array, vstack
from scipy.spatial.distance import cdist

from linkage.methods.common.graphs import Graph, build_graphs, replace_weights_with_ones
from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Task
from linkage.methods.standard.declarations import RegalParameters
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.parallel import map_batches

NODES_PER_BATCH = 4096


def rank_candidates(task: Task, parameters: RegalParameters) -> pl.DataFrame:
    """Embed both networks against shared landmarks, and return each source's best targets by cosine."""
    graphs = build_graphs(task, parameters.features)
    task.progress(0, "Counting degrees")
    bin_count = int(max(graph.degrees.max() for graph in graphs)).bit_length()
    structure = np.vstack([_count_degrees(graph, bin_count, parameters.discount) for graph in graphs])
    node_count = len(structure)
    landmark_count = min(parameters.landmarks or int(10 * np.log2(node_count)), node_count)
    landmarks = np.random.default_rng(parameters.seed).choice(node_count, landmark_count, replace=False)
    task.progress(0.1, "Comparing with landmarks")
    distances = cdist(structure, structure[landmarks])
    if graphs[0].features is not None:
        features = vstack([graph.features for graph in graphs], format="csr")
        distances += _count_differing_features(features, landmarks)
    left_vectors, singular_values, _ = np.linalg.svd(np.linalg.pinv(np.exp(-distances[landmarks])))
    # A cosine ignores the scale of a row, and subtracting its minimum prevents underflow.
    similarities = np.exp(distances.min(axis=1, keepdims=True) - distances)
    # Many embeddings differ only beyond float32's precision, so these stay float64.
    embeddings = normalize_rows(similarities @ (left_vectors * np.sqrt(singular_values)))
    source_count = graphs[0].size
    return rank_by_product(task, embeddings[:source_count], embeddings[source_count:], parameters.top_k, 0.2)


def _count_degrees(graph: Graph, bin_count: int, discount: float) -> Array:
    """Return each node's histogram of log2 degrees at 0, 1 and 2 hops, weighted by `discount ** hop`."""
    bins = np.log2(graph.degrees.clip(1)).astype(np.int64)
    offsets = graph.adjacency.indptr.astype(np.int64)
    neighbours = graph.adjacency.indices.astype(np.uint32)

    def count_batch(batch: slice) -> Array:
        counts = _count_by_hop(offsets, neighbours, bins, bin_count, batch.start, batch.stop)
        return counts[:, 0] + discount * counts[:, 1] + discount**2 * counts[:, 2]

    return np.vstack(list(map_batches(count_batch, graph.size, NODES_PER_BATCH)))


@njit(nogil=True, cache=True)
def _count_by_hop(
    offsets: Array, neighbours: Array, bins: Array, bin_count: int, start: int, stop: int
) -> Array:
    """Return the counts, by node, hop and bin, of the nodes at exactly 0, 1 and 2 hops."""
    counts = np.zeros((stop - start, 3, bin_count), np.int32)
    last_origin = np.full(len(bins), -1, np.int32)
    for node in range(start, stop):
        node_counts = counts[node - start]
        node_counts[0, bins[node]] = 1
        last_origin[node] = node
        first_hop = neighbours[offsets[node] : offsets[node + 1]]
        for neighbour in first_hop:
            node_counts[1, bins[neighbour]] += last_origin[neighbour] != node
            last_origin[neighbour] = node
        for neighbour in first_hop:
            for distant in neighbours[offsets[neighbour] : offsets[neighbour + 1]]:
                node_counts[2, bins[distant]] += last_origin[distant] != node
                last_origin[distant] = node
    return counts


def _count_differing_features(features: csr_array, landmarks: Array) -> Array:
    """Return the number of columns in which each row of `features` differs from each landmark's row."""
    is_set = replace_weights_with_ones(features)
    # One column for each distinct pair of a feature and a non-zero value.
    codes = features.indices.astype(np.int64) << 32 | features.data.view(np.uint32)
    has_value = csr_array((is_set.data, np.unique_inverse(codes).inverse_indices, features.indptr))
    set_counts = np.diff(features.indptr)
    shared_counts = is_set @ is_set[landmarks].T + has_value @ has_value[landmarks].T
    return set_counts[:, None] + set_counts[landmarks] - shared_counts.toarray()
