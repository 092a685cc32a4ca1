"""BRIGHT (Yan, Zhang and Tong, WWW 2021)."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.sparse import csr_array, diags_array, eye_array

from linkage.methods.common.early_stopping import Trainer
from linkage.methods.common.graphs import Graph, build_graphs
from linkage.methods.common.layers import Adam, Linear, UnitRows
from linkage.methods.common.matrices import Matrix, map_row_blocks, multiply_matrices
from linkage.methods.common.random_walk import compute_restart_walks, is_exact
from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Task
from linkage.methods.standard.declarations import BrightParameters
from linkage.utils.arrays import Array

PATIENCE = 30
MAX_FOLDS = 4
MAX_PAIRS_PER_STEP = 512

type Backward = Callable[[Array], None]


def rank_candidates(task: Task, parameters: BrightParameters) -> pl.DataFrame:
    """Train the encoder, and return each source's best targets by the cosine of their embeddings."""
    graphs = build_graphs(task, parameters.features)
    task.details["truncated walks"] = not is_exact(*graphs)
    trainer = Trainer(
        _iterate_epochs,
        lambda embeddings, keys: embeddings[0][keys] @ embeddings[1].T,
        parameters.epochs,
        PATIENCE,
        MAX_FOLDS,
    )
    _, (source, target) = trainer.train(
        task, graphs, [parameters], parameters.early_stopping, parameters.seed
    )
    return rank_by_product(task, source, target, parameters.top_k, 0.9)


class Encoder:
    """Embed a network from its random walks and, if it has them, its features."""

    def __init__(self, graph: Graph, dimensions: int, rng: Generator) -> None:
        input_sizes = [len(graph.anchors)]
        if graph.features is not None:
            input_sizes += [graph.features.shape[1], dimensions, 2 * dimensions]
        self.layers = [Linear(size, dimensions, rng) for size in input_sizes]
        # As is usual for a GCN, the biases of its two layers start at zero.
        for layer in self.layers[1:3]:
            layer.weights[-1] = 0

    def encode(
        self, walks: Matrix, features: csr_array | None, smoothing: csr_array
    ) -> tuple[Array, Backward]:
        """Return unit-length embeddings, and a function that backpropagates their gradient."""
        position = UnitRows(self.layers[0].forward(walks))

        def backpropagate_position(gradient: Array) -> None:
            self.layers[0].accumulate_gradient(position.compute_input_gradient(gradient), walks)

        if features is None:
            return position.output, backpropagate_position
        _, first_layer, second_layer, combination = self.layers
        hidden = multiply_matrices(smoothing, first_layer.forward(features))
        content = UnitRows(multiply_matrices(smoothing, second_layer.forward(hidden)))
        combined = UnitRows(combination.forward(position.output, content.output))

        def backpropagate(gradient: Array) -> None:
            gradient = combined.compute_input_gradient(gradient)
            combination.accumulate_gradient(gradient, position.output, content.output)
            position_gradient, gradient = np.hsplit(combination.compute_input_gradient(gradient), 2)
            backpropagate_position(position_gradient)
            gradient = multiply_matrices(smoothing, content.compute_input_gradient(gradient))
            second_layer.accumulate_gradient(gradient, hidden)
            gradient = multiply_matrices(smoothing, second_layer.compute_input_gradient(gradient))
            first_layer.accumulate_gradient(gradient, features)

        return combined.output, backpropagate


def build_smoothing_matrix(graph: Graph) -> csr_array:
    """Return the GCN's propagation matrix D^-1/2 (A + I) D^-1/2."""
    scales = diags_array((graph.degrees + 1) ** -0.5)
    return csr_array(scales @ (graph.adjacency + eye_array(graph.size)) @ scales, dtype=np.float32)


def _iterate_epochs(source: Graph, target: Graph, parameters: BrightParameters) -> Iterator[list[Array]]:
    """Yield both networks' embeddings before each optimiser step."""
    rng = np.random.default_rng(parameters.seed)
    exact = is_exact(source, target)
    inputs = [
        (compute_restart_walks(graph, parameters.beta, exact), graph.features, build_smoothing_matrix(graph))
        for graph in (source, target)
    ]
    encoder = Encoder(source, parameters.dimensions, rng)
    optimiser = Adam([layer.weights for layer in encoder.layers], parameters.learning_rate)
    while True:
        outputs = [encoder.encode(*arguments) for arguments in inputs]
        embeddings = [embedding for embedding, _ in outputs]
        yield embeddings
        batch = rng.permutation(len(source.anchors))[:MAX_PAIRS_PER_STEP]
        anchors = [source.anchors[batch], target.anchors[batch]]
        gradients = compute_loss_gradients(embeddings, anchors, parameters.negatives)
        for (_, backpropagate), gradient in zip(outputs, gradients, strict=True):
            backpropagate(gradient)
        optimiser.apply_gradients([layer.gradient for layer in encoder.layers])


def compute_loss_gradients(embeddings: list[Array], anchors: list[Array], negative_count: int) -> list[Array]:
    """Return the gradient of the margin loss with respect to each network's embeddings.

    Cosine distances differ by at most 2, so the margin of 10 is never met. The loss is then the mean, over
    both directions, of an anchor's cosine with its nearest identities minus its cosine with its match.
    """
    gradients = [np.zeros_like(embedding) for embedding in embeddings]
    for side, opposite in ((0, 1), (1, 0)):
        queries = embeddings[side][anchors[side]]
        weights = _weight_nearest(queries @ embeddings[opposite].T, negative_count)
        weights[np.arange(len(queries)), anchors[opposite]] -= 1
        np.add.at(gradients[side], anchors[side], weights @ embeddings[opposite] / len(queries))
        gradients[opposite] += weights.T @ (queries / len(queries))
    return gradients


def _weight_nearest(similarities: Array, count: int) -> Array:
    """Replace each row of `similarities` with equal weights, which sum to 1, on its `count` largest."""
    position = max(similarities.shape[1] - count, 0)

    def weight_block(rows: slice) -> None:
        block = similarities[rows]
        np.greater_equal(block, np.partition(block, position)[:, position, None], out=block)
        block /= block.sum(axis=1, keepdims=True)

    map_row_blocks(weight_block, similarities.shape)
    return similarities
