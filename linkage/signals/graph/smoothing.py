"""Compare identities by the node features of their neighbourhoods, which needs no known pairs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from linkage.signals.base import Features, Similarity
from linkage.signals.dense_search import DenseVectors
from linkage.signals.graph.similarity import GraphFeatures
from linkage.utils.arrays import KeyArray, compute_row_products, normalize_rows
from linkage.utils.sparse import project_rows

WIDTH = 128
# The weight of the neighbours' features in the index, relative to an identity's own.
NEIGHBOUR_WEIGHT = 0.7


def build_smoothed_similarity(rows: Sequence[csr_array], graphs: Sequence[GraphFeatures]) -> Similarity:
    """Compare the feature `rows` of both networks after one and two steps of propagation over `graphs`."""
    sides = []
    for features, graph in zip(project_rows(list(rows), WIDTH), graphs, strict=True):
        centred = features - features.mean(axis=0)
        one_step = graph.normalized_edges @ centred
        two_steps = graph.normalized_edges @ one_step
        sides.append([normalize_rows(vectors) for vectors in (features, one_step, two_steps)])
    source, target = sides

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        return {
            "similarity": compute_row_products(source[1], target[1], sources, targets).clip(0, 1),
            "2 steps": compute_row_products(source[2], target[2], sources, targets),
        }

    index = [
        normalize_rows(np.hstack([features, NEIGHBOUR_WEIGHT * one_step])) for features, one_step, _ in sides
    ]
    return Similarity("Node features of their neighbours", compare_pairs, (DenseVectors(index[0], index[1]),))
