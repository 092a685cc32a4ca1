"""IONE (Liu, Cheung, Li and Liao, IJCAI 2016)."""

import numpy as np
import polars as pl
from numba import njit
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Task
from linkage.methods.standard.declarations import IoneParameters
from linkage.utils.arrays import Array, normalize_rows

SAMPLES_PER_BATCH = 100_000
# Small graphs need more epochs to converge, and large ones fewer.
MIN_SAMPLES_PER_EPOCH = 100_000
MAX_SAMPLES_PER_EPOCH = 2_500_000
NEGATIVE_TABLE_SIZE = 2_000_000


def rank_candidates(task: Task, parameters: IoneParameters) -> pl.DataFrame:
    """Train the embeddings by stochastic gradient ascent, and return each source's best targets by cosine."""
    rng = np.random.default_rng(parameters.seed)
    node_rows = _assign_rows(task)
    networks = zip((task.source, task.target), node_rows, strict=True)
    edges = [rows[network.edges.select("from", "to").to_numpy()] for network, rows in networks]
    negative_tables = [_build_negative_table(endpoints, rng) for endpoints in edges]
    shape = max(rows.max() for rows in node_rows) + 1, parameters.dimensions
    vectors = ((rng.random(shape) - 0.5) / parameters.dimensions).astype(np.float32)
    contexts = np.zeros((2, *shape), np.float32)

    samples_per_epoch = np.clip(sum(map(len, edges)), MIN_SAMPLES_PER_EPOCH, MAX_SAMPLES_PER_EPOCH)
    batch_count = parameters.epochs * samples_per_epoch // SAMPLES_PER_BATCH
    for batch in range(batch_count):
        task.progress(0.8 * batch / batch_count, "Training")
        # The networks alternate, so each has the same number of samples whatever its size.
        samples = np.empty((SAMPLES_PER_BATCH, 2 + parameters.negatives), np.int32)
        for side, (endpoints, table) in enumerate(zip(edges, negative_tables, strict=True)):
            samples[side::2, :2] = rng.choice(endpoints, SAMPLES_PER_BATCH // 2)
            samples[side::2, 2:] = rng.choice(table, (SAMPLES_PER_BATCH // 2, parameters.negatives))
        train_on_samples(vectors, contexts, samples, parameters.learning_rate * (1 - batch / batch_count))

    # A node with no edge keeps its random initial vector, which is no evidence.
    vectors[np.bincount(np.concatenate(edges).ravel(), minlength=len(vectors)) == 0] = 0
    source, target = (normalize_rows(vectors[rows]) for rows in node_rows)
    return rank_by_product(task, source, target, parameters.top_k, 0.8)


def _assign_rows(task: Task) -> list[Array]:
    """Return each source's and each target's row in the embeddings. A training pair shares one row."""
    source_count = len(task.source)
    node_count = source_count + len(task.target)
    endpoints = task.training["source"].to_numpy(), source_count + task.training["target"].to_numpy()
    links = coo_array((np.ones(task.training.height), endpoints), (node_count, node_count))
    return np.split(connected_components(links, directed=False)[1], [source_count])


def _build_negative_table(edges: Array, rng: Generator) -> Array:
    """Return rows in which each occurs in proportion to its degree to the power of 0.75."""
    weights = np.bincount(edges.ravel()) ** 0.75
    return np.arange(len(weights)).repeat(rng.multinomial(NEGATIVE_TABLE_SIZE, weights / weights.sum()))


@njit(nogil=True, cache=True, fastmath=True)
def train_on_samples(vectors: Array, contexts: Array, samples: Array, learning_rate: float) -> None:
    """Take a gradient step for each row of `samples`: an edge's two endpoints, then its negatives.

    `contexts[0]` holds the input contexts, and `contexts[1]` the output contexts.
    """
    dimensions = vectors.shape[1]
    update = np.empty(dimensions, np.float32)
    for sample in samples:
        for direction in range(2):
            vector = vectors[sample[direction]]
            update[:] = 0
            for position in range(1, len(sample)):
                is_positive = position == 1
                context = contexts[direction, sample[1 - direction] if is_positive else sample[position]]
                logit = np.float32(0)
                for index in range(dimensions):
                    logit += vector[index] * context[index]
                probability = 1 / (1 + np.exp(-max(logit, np.float32(-30))))
                step = np.float32(learning_rate * (is_positive - probability))
                for index in range(dimensions):
                    update[index] += step * context[index]
                    context[index] += step * vector[index]
            for index in range(dimensions):
                vector[index] += update[index]
