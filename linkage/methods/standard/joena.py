"""JOENA (Yu, Zeng, Yan, Ying, Srikant and Tong, WWW 2025)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.sparse import csr_array

from linkage.methods.common import sinkhorn
from linkage.methods.common.early_stopping import Trainer
from linkage.methods.common.graphs import Graph, build_graphs
from linkage.methods.common.layers import Adam, Linear, UnitRows
from linkage.methods.common.matrices import (
    Matrix,
    TwoSidedProduct,
    map_row_blocks,
    multiply_matrices,
    multiply_on_edges,
    replace_values,
)
from linkage.methods.common.random_walk import compute_restart_walks
from linkage.methods.common.top_k import rank_by_matrix
from linkage.methods.method import Task
from linkage.methods.standard.declarations import JoenaParameters
from linkage.utils.arrays import Array

PATIENCE = 3
# Dense graphs need a higher temperature. These compete with the defaults, unless the user changed any.
SMOOTH_SETTINGS: dict[str, Any] = {"alpha": 0.72, "gamma": 1e-2, "learning_rate": 1e-3}


def rank_candidates(task: Task, parameters: JoenaParameters) -> pl.DataFrame:
    """Alternate between transport and embedding, and return each source's best targets in the plan."""
    trainer = Trainer(
        _iterate_epochs,
        lambda plan, keys: plan[keys],
        parameters.epochs,
        PATIENCE,
        max_folds=1,
    )
    graphs = build_graphs(task, parameters.features)
    candidates = [parameters]
    if all(getattr(parameters, name) == getattr(JoenaParameters, name) for name in SMOOTH_SETTINGS):
        candidates.append(replace(parameters, **SMOOTH_SETTINGS))
    settings, plan = trainer.train(task, graphs, candidates, parameters.early_stopping, parameters.seed)
    task.details["settings"] = {name: getattr(settings, name) for name in SMOOTH_SETTINGS}
    return rank_by_matrix(task, plan, parameters.top_k)


class Encoder:
    """Compute E = unit(W2 [x, relu(W1 x)])."""

    def __init__(self, input_size: int, dimensions: int, rng: Generator) -> None:
        self._input_size = input_size
        self.layers = [Linear(input_size, dimensions, rng), Linear(input_size + dimensions, dimensions, rng)]

    def encode(self, inputs: list[Matrix]) -> tuple[Array, Callable[[Array], None]]:
        """Return the embeddings of the concatenated `inputs`, and a function that backpropagates."""
        first_layer, second_layer = self.layers
        hidden = np.maximum(first_layer.forward(*inputs), 0)
        embedding = UnitRows(second_layer.forward(*inputs, hidden))

        def backpropagate(gradient: Array) -> None:
            gradient = embedding.compute_input_gradient(gradient)
            second_layer.accumulate_gradient(gradient, *inputs, hidden)
            gradient = second_layer.compute_input_gradient(gradient, self._input_size) * (hidden > 0)
            first_layer.accumulate_gradient(gradient, *inputs)

        return embedding.output, backpropagate


def _iterate_epochs(source: Graph, target: Graph, parameters: JoenaParameters) -> Iterator[Array]:
    """Yield the transport plan of each epoch. The next epoch overwrites it."""
    inputs = [
        [
            matrix
            for matrix in (graph.features, compute_restart_walks(graph, parameters.beta))
            if matrix is not None
        ]
        for graph in (source, target)
    ]
    input_size = sum(matrix.shape[1] for matrix in inputs[0])
    encoder = Encoder(input_size, parameters.dimensions, np.random.default_rng(parameters.seed))
    optimiser = Adam([layer.weights for layer in encoder.layers], parameters.learning_rate)
    objective = Objective(source, target, parameters)
    while True:
        outputs = [encoder.encode(matrices) for matrices in inputs]
        objective.set_embeddings([embedding for embedding, _ in outputs])
        yield objective.solve_transport()
        objective.update_threshold()
        for (_, backpropagate), gradient in zip(outputs, objective.compute_gradients(), strict=True):
            backpropagate(gradient)
        optimiser.apply_gradients([layer.gradient for layer in encoder.layers])


class Objective:
    """Minimise <M, T> + w <G(T), T>, where T = S - lambda, over S, lambda and the embeddings in turn."""

    def __init__(self, source: Graph, target: Graph, parameters: JoenaParameters) -> None:
        self.parameters = parameters
        self.adjacencies = source.adjacency, target.adjacency
        self.shape = source.size, target.size
        self.edge_weight = parameters.alpha / (1 - parameters.alpha) * min(self.shape) ** 0.5
        self.threshold = parameters.initial_threshold / (source.size * target.size)
        self.product = TwoSidedProduct(self.shape)
        self.node_cost, self.plan, self.buffer = (np.empty(self.shape, np.float32) for _ in range(3))

    def set_embeddings(self, embeddings: list[Array]) -> None:
        """Compute M = exp(-E1 E2') and each side's C = A * exp(-E E')."""
        self.embeddings = embeddings
        cost = np.matmul(-embeddings[0], embeddings[1].T, out=self.node_cost)
        map_row_blocks(lambda rows: np.exp(cost[rows], out=cost[rows]), self.shape)
        self.edge_costs = [
            replace_values(adjacency, np.exp(-multiply_on_edges(adjacency, embedding, embedding).data))
            for adjacency, embedding in zip(self.adjacencies, embeddings, strict=True)
        ]
        self.edge_sums = [edge_cost.sum(axis=1) for edge_cost in self.edge_costs]

    def solve_transport(self) -> Array:
        """Return S after the outer Sinkhorn steps from a uniform plan."""
        scale = self.edge_weight / self.parameters.gamma
        self.plan.fill(1 / self.plan.size)
        potential = np.zeros(self.shape[1], np.float32)
        source_cost = 2 * scale * self.edge_costs[0]
        # C1 (S - lambda) C2' is C1 S C2' minus lambda times the outer product of the edge sums.
        source_sums = 2 * scale * self.edge_sums[0][:, None]
        target_sums = self.threshold * self.edge_sums[1]

        def get_logits(rows: slice) -> Array:
            logits = self.node_cost[rows] * (-1 / self.parameters.gamma)
            logits += self.buffer[rows]
            logits -= source_sums[rows] * target_sums
            logits -= target_terms
            return logits

        for step in range(sinkhorn.OUTER_STEP_COUNT):
            if step:
                self.product(source_cost, self.plan, self.edge_costs[1], self.buffer)
            else:
                np.multiply(source_sums, self.edge_sums[1] / self.plan.size, out=self.buffer)
            # Every plan has uniform column sums. G's other squared term is constant in each row, and so
            # does not change the result.
            column_sum = 1 / self.shape[1] - self.threshold * self.shape[0]
            target_terms = scale * sinkhorn.compute_squared_terms(self.edge_costs[1], column_sum)
            sinkhorn.update_plan(self.plan, get_logits, potential, self.buffer)
        return self.plan

    def update_threshold(self) -> None:
        """Move lambda toward the minimum of the loss, which is quadratic in it."""
        linear = -2 * float(self.edge_sums[0] @ self.plan @ self.edge_sums[1])
        quadratic = -2 * float(self.edge_sums[0].sum()) * float(self.edge_sums[1].sum())
        marginals = sinkhorn.compute_marginals(self.plan)
        for edge_cost, marginal, opposite_size in zip(
            self.edge_costs, marginals, self.shape[::-1], strict=True
        ):
            linear += opposite_size * float(sinkhorn.compute_squared_terms(edge_cost, marginal).sum())
            quadratic += opposite_size**2 * float(np.square(edge_cost.data).sum())
        # Two identical complete graphs have no curvature, and so no minimum.
        if quadratic > 0:
            optimum = (float(self.node_cost.sum()) / (2 * self.edge_weight) + linear) / quadratic
            self.threshold += self.parameters.threshold_rate * (optimum - self.threshold)

    def compute_gradients(self) -> list[Array]:
        """Return the gradient of the loss for each side's embeddings. This overwrites S and M."""
        shifted = self.plan
        shifted -= self.threshold
        weighted_cost = np.multiply(self.node_cost, shifted, out=self.node_cost)
        gradients = [-(weighted_cost @ self.embeddings[1]), -(weighted_cost.T @ self.embeddings[0])]
        marginals = sinkhorn.compute_marginals(shifted)

        # Each side needs T C T' on its edges, with the other side's C.
        transposed = self.node_cost.reshape(self.shape[::-1])
        transposed[:] = shifted.T
        multiply_matrices(self.edge_costs[1], transposed, self.buffer.T)
        source_overlaps = multiply_on_edges(self.adjacencies[0], self.buffer, shifted)
        transposed_buffer = self.buffer.reshape(self.shape[::-1])
        multiply_matrices(self.edge_costs[0], shifted, transposed_buffer.T)
        target_overlaps = multiply_on_edges(self.adjacencies[1], transposed_buffer, transposed)
        for side, overlaps in enumerate((source_overlaps, target_overlaps)):
            gradients[side] += self._compute_edge_gradient(side, overlaps, marginals[side])
        return gradients

    def _compute_edge_gradient(self, side: int, overlaps: csr_array, marginal: Array) -> Array:
        """Return the gradient of w <G(T), T> for one side's embeddings."""
        cost = self.edge_costs[side]
        rows, columns = cost.tocoo().coords
        cost_gradient = (
            2 * self.edge_weight * (cost.data * marginal[rows] * marginal[columns] - overlaps.data)
        )
        # The matrix is symmetric, so an embedding gets equal terms as an edge's first and second endpoint.
        return multiply_matrices(replace_values(cost, -2 * cost.data * cost_gradient), self.embeddings[side])
