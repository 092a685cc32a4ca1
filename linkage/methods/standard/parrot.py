"""PARROT (Zeng, Zhang, Xia and Tong, WWW 2023)."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.methods.common import sinkhorn
from linkage.methods.common.graphs import Graph, build_graphs
from linkage.methods.common.matrices import (
    Matrix,
    TwoSidedProduct,
    compute_cosines,
    convert_to_dense,
    map_row_blocks,
    multiply_on_edges,
    replace_values,
    scale_to_unit_length,
)
from linkage.methods.common.random_walk import compute_restart_walks, count_steps
from linkage.methods.common.top_k import rank_by_matrix
from linkage.methods.method import Task
from linkage.methods.standard.declarations import ParrotParameters
from linkage.utils.arrays import Array

# The entries of G are about 1 / identities, so the default weight of G is this times the geometric mean
# of the networks' sizes.
EDGE_WEIGHT_PER_IDENTITY = 0.015


def rank_candidates(task: Task, parameters: ParrotParameters) -> pl.DataFrame:
    """Solve the regularised transport problem, and return each source's best targets in its plan."""
    graphs = build_graphs(task, parameters.features)
    task.progress(0, "Walking from the training pairs")
    walks = [compute_restart_walks(graph, parameters.beta) for graph in graphs]
    features = [
        walk if graph.features is None else graph.features for graph, walk in zip(graphs, walks, strict=True)
    ]
    solver = _Solver(*graphs, parameters)
    cost = solver.build_node_cost(walks, features)
    cost = solver.propagate_cost(cost, task)
    edge_costs = [_build_edge_cost(graph, matrix) for graph, matrix in zip(graphs, features, strict=True)]
    return rank_by_matrix(task, solver.solve_transport(cost, edge_costs, task), parameters.top_k)


def _build_edge_cost(graph: Graph, features: Matrix) -> csr_array:
    """Return A * exp(-cosine(X, X))."""
    rows = convert_to_dense(scale_to_unit_length(features))
    return replace_values(graph.adjacency, np.exp(-multiply_on_edges(graph.adjacency, rows, rows).data))


class _Solver:
    """Hold the operators that PARROT's two iterations share."""

    def __init__(self, source: Graph, target: Graph, parameters: ParrotParameters) -> None:
        self.parameters = parameters
        self.shape = source.size, target.size
        self.anchors = source.anchors, target.anchors
        self.product = TwoSidedProduct(self.shape)
        self.transitions = [graph.build_transition_matrix() for graph in (source, target)]
        self.isolated = [np.flatnonzero(graph.degrees == 0) for graph in (source, target)]

    def build_node_cost(self, walks: list[Matrix], features: list[Matrix]) -> Array:
        """Return C0 = alpha K(R1, R2) + K(X1, X2), which is 0 on the training pairs."""
        cost = compute_cosines(*walks)
        cosines = cost if features[0] is walks[0] else compute_cosines(*features)

        def combine_block(rows: slice) -> None:
            cost[rows] = self.parameters.alpha * np.exp(-cost[rows]) + np.exp(-cosines[rows])

        map_row_blocks(combine_block, self.shape)
        cost[self.anchors] = 0
        return cost

    def propagate_cost(self, node_cost: Array, task: Task) -> Array:
        """Return (1 - gamma) C, where C = (1 + beta) C0 + (1 - beta) gamma P1 C P2'."""
        parameters = self.parameters
        decay = (1 - parameters.beta) * parameters.gamma
        node_cost *= (1 + parameters.beta) * (1 - parameters.gamma)
        # Starting at the fixed point's mean leaves only the deviations to converge.
        cost = node_cost + node_cost.mean() * decay / (1 - decay)

        def add_block(rows: slice) -> None:
            cost[rows] *= decay
            cost[rows] += node_cost[rows]

        step_count = count_steps(decay)
        for step in range(step_count):
            task.progress(0.05 + 0.3 * step / step_count, "Propagating costs")
            self._average_over_neighbours(cost)
            map_row_blocks(add_block, self.shape)
        return cost

    def _average_over_neighbours(self, matrix: Array) -> None:
        """Replace `matrix` with P1 `matrix` P2'. An isolated node has every node as a neighbour."""
        row_means = matrix.mean(axis=1) if len(self.isolated[1]) else np.zeros(self.shape[0])
        column_means = matrix.mean(axis=0) if len(self.isolated[0]) else np.zeros(self.shape[1])
        self.product(self.transitions[0], matrix, self.transitions[1], matrix)
        matrix[self.isolated[0]] = self.transitions[1] @ column_means
        matrix[:, self.isolated[1]] = (self.transitions[0] @ row_means)[:, None]
        matrix[np.ix_(*self.isolated)] = row_means.mean()

    def _propagate_to_neighbours(self, plan: Array, output: Array) -> None:
        """Write P1' `plan` P2 to `output`. An isolated node has every node as a neighbour."""
        transposed = [csr_array(transition.T) for transition in self.transitions]
        self.product(transposed[0], plan, transposed[1], output)
        if len(self.isolated[0]) or len(self.isolated[1]):
            from_rows = plan[self.isolated[0]].sum(axis=0) / self.shape[0]
            from_columns = plan[:, self.isolated[1]].sum(axis=1) / self.shape[1]
            output += transposed[1] @ from_rows + from_rows[self.isolated[1]].sum() / self.shape[1]
            output += (transposed[0] @ from_columns)[:, None]

    def solve_transport(self, cost: Array, edge_costs: list[csr_array], task: Task) -> Array:
        """Return the transport plan after the proximal point steps."""
        parameters = self.parameters
        temperature = parameters.proximal_weight + parameters.neighbour_weight + parameters.anchor_weight
        edge_weight = parameters.edge_weight * cost.size or EDGE_WEIGHT_PER_IDENTITY * cost.size**0.5
        floor = parameters.anchor_floor or 1 / self.shape[1]
        # The term -la log(H + eps), without its constant part, which changes no plan.
        cost[self.anchors] -= parameters.anchor_weight * np.log1p(1 / floor)
        plan = sinkhorn.create_uniform_plan(self.shape)
        potential = np.zeros(self.shape[1], np.float32)
        accepted, proposed, buffer = (np.zeros_like(plan) for _ in range(3))

        def complete_block(rows: slice) -> tuple[float, float]:
            block = proposed[rows]
            block += source_terms[rows, None] + target_terms
            block += cost[rows]
            block -= parameters.neighbour_weight * np.log(buffer[rows] + np.float32(1e-37))
            return float(np.vdot(plan[rows], block)), float(np.vdot(plan[rows], accepted[rows]))

        def get_logits(rows: slice) -> Array:
            return (parameters.proximal_weight * np.log(plan[rows]) - accepted[rows]) / temperature

        for step in range(sinkhorn.OUTER_STEP_COUNT):
            task.progress(0.35 + 0.6 * step / sinkhorn.OUTER_STEP_COUNT, "Solving the transport problem")
            row_sums, column_sums = sinkhorn.compute_marginals(plan)
            source_terms = edge_weight * sinkhorn.compute_squared_terms(edge_costs[0], row_sums)
            target_terms = edge_weight * sinkhorn.compute_squared_terms(edge_costs[1], column_sums)
            self.product(-2 * edge_weight * edge_costs[0], plan, edge_costs[1], proposed)
            self._propagate_to_neighbours(plan, buffer)
            objective, accepted_objective = np.sum(map_row_blocks(complete_block, self.shape), axis=0)
            if step == 0 or objective <= accepted_objective:
                accepted, proposed = proposed, accepted
            sinkhorn.update_plan(plan, get_logits, potential, buffer)
        return plan
