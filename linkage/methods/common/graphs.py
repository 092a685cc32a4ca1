"""Prepare a task's graphs, features and training pairs for the graph alignment methods."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from linkage.methods.method import Task
from linkage.utils.arrays import Array


@dataclass(frozen=True)
class Graph:
    """Hold one network's symmetric 0/1 adjacency matrix, its features, and its training identities."""

    adjacency: csr_array
    features: csr_array | None
    anchors: Array

    @property
    def size(self) -> int:
        return self.adjacency.shape[0]

    @property
    def degrees(self) -> Array:
        return np.diff(self.adjacency.indptr)

    def build_transition_matrix(self) -> csr_array:
        """Return P = D^-1 A. The row of an isolated node is zero."""
        return csr_array(diags_array(1 / self.degrees.clip(1)) @ self.adjacency, dtype=np.float32)

    def select_anchors(self, indices: Array) -> Graph:
        """Return this graph with only the training pairs at `indices`."""
        return replace(self, anchors=self.anchors[indices])


def build_graphs(task: Task, use_features: bool = False) -> tuple[Graph, Graph]:
    """Return the source and target graphs. `anchors[i]` of the two form training pair i."""
    has_features = use_features and bool(task.features.names)
    graphs = []
    for side, network in (("source", task.source), ("target", task.target)):
        directed = replace_weights_with_ones(network.build_adjacency_matrix())
        features = getattr(task.features, side) if has_features else None
        anchors = task.training[side].to_numpy().astype(np.int64)
        graphs.append(Graph(csr_array(directed.maximum(directed.T)), features, anchors))
    return graphs[0], graphs[1]


def replace_weights_with_ones(matrix: csr_array) -> csr_array:
    """Return a float32 matrix that is 1 at the stored entries of `matrix`."""
    return csr_array((np.ones(matrix.nnz, np.float32), matrix.indices, matrix.indptr), matrix.shape)
