"""Embed users with word2vec, so that users who share regions have similar vectors.

Users take the role of words, and groups sampled from regions take the role of context windows. The output
layer is a hierarchical softmax over a Huffman tree. gensim is not used because it has no wheel for
Python 3.14.
"""

import heapq
import math
from collections.abc import Iterator

import numpy as np
from numba import njit

from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.communities.regions import RegionSearchResult, unpack_bitset
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, ignore_progress

_INITIAL_LEARNING_RATE = 0.025
_FINAL_LEARNING_RATE = 1e-4
# A region is shuffled and split into groups, in which each user predicts all the other users.
_MAX_GROUP_SIZE = 8
# In each epoch, a user is sampled about this many times from regions, and as many times from single cells.
_SAMPLES_PER_USER = 4
# Beyond this logit the sigmoid is saturated, and word2vec skips the update.
_MAX_LOGIT = 6


def embed_users(
    search: RegionSearchResult,
    user_count: int,
    parameters: CommunityParameters,
    progress: ProgressCallback = ignore_progress,
) -> Array:
    """Return one vector for each user. A user who was never sampled from `search` has a vector of zeros."""
    if not search.cells:
        return np.zeros((user_count, parameters.dimensions), np.float32)
    cell_users = np.concatenate([unpack_bitset(users) for users in search.cells])
    frequencies = np.bincount(cell_users, minlength=user_count)
    parents, is_left = build_huffman_tree(frequencies)
    rng = np.random.default_rng(parameters.seed)
    vectors = np.zeros((len(parents), parameters.dimensions), np.float32)
    vectors[:user_count] = rng.uniform(-1, 1, (user_count, parameters.dimensions)) / parameters.dimensions

    pools = (search.cells, [region.users for region in search.regions])
    samples_per_pool = _SAMPLES_PER_USER * int(np.count_nonzero(frequencies))
    epoch_rates = np.linspace(_INITIAL_LEARNING_RATE, _FINAL_LEARNING_RATE, parameters.epochs + 1)
    is_trained = np.zeros(user_count, bool)
    for epoch in range(parameters.epochs):
        progress(epoch / parameters.epochs, "Embedding")
        groups = [group for pool in pools for group in _sample_groups(pool, samples_per_pool, rng)]
        rng.shuffle(groups)
        users = np.concatenate(groups)
        group_ends = np.cumsum([len(group) for group in groups])
        is_trained[users] = True
        rates = np.linspace(epoch_rates[epoch], epoch_rates[epoch + 1], len(groups))
        _train_epoch(vectors, parents, is_left, users, group_ends, rates, parameters.model == "pairwise")
    return np.where(is_trained[:, None], vectors[:user_count], 0)


def build_huffman_tree(frequencies: Array) -> tuple[Array, Array]:
    """Return each node's parent, and whether the node is a left child.

    The first `len(frequencies)` nodes are the leaves. The root and the leaves of frequency 0 have parent -1.
    """
    leaf_count = len(frequencies)
    parents = np.full(2 * leaf_count, -1)
    is_left = np.zeros(2 * leaf_count, bool)
    heap = [(frequency, leaf) for leaf, frequency in enumerate(frequencies.tolist()) if frequency]
    heapq.heapify(heap)
    for parent in range(leaf_count, leaf_count + len(heap) - 1):
        left_frequency, left = heapq.heappop(heap)
        right_frequency, right = heapq.heappop(heap)
        parents[[left, right]] = parent
        is_left[left] = True
        heapq.heappush(heap, (left_frequency + right_frequency, parent))
    return parents, is_left


def _sample_groups(user_sets: list[int], sample_count: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield groups from `user_sets` in random order, until they hold `sample_count` users in total."""
    remaining = sample_count
    for index in rng.permutation(len(user_sets)):
        users = rng.permutation(unpack_bitset(user_sets[index]))
        yield from np.array_split(users, math.ceil(len(users) / _MAX_GROUP_SIZE))
        remaining -= len(users)
        if remaining <= 0:
            return


@njit(nogil=True, cache=True, fastmath=True)
def _train_epoch(
    vectors: Array,
    parents: Array,
    is_left: Array,
    users: Array,
    group_ends: Array,
    learning_rates: Array,
    is_skip_gram: bool,
) -> None:
    """Update `vectors`, which has one row for each tree node, by stochastic gradient descent.

    `users` is the concatenation of the groups. `group_ends` and `learning_rates` have one entry per group.
    """
    context = np.empty_like(vectors[0])
    update = np.empty_like(vectors[0])
    start = 0
    for index, end in enumerate(group_ends):
        group = users[start:end]
        start = end
        rate = learning_rates[index]
        for user in group:
            if is_skip_gram:
                for neighbour in group:
                    if neighbour != user:
                        _train_path(vectors, parents, is_left, user, vectors[neighbour], rate, update)
                        _add_scaled(vectors[neighbour], 1, update)
            elif len(group) > 1:
                context[:] = 0
                for neighbour in group:
                    if neighbour != user:
                        _add_scaled(context, 1 / (len(group) - 1), vectors[neighbour])
                _train_path(vectors, parents, is_left, user, context, rate, update)
                for neighbour in group:
                    if neighbour != user:
                        _add_scaled(vectors[neighbour], 1, update)


@njit(inline="always")
def _train_path(
    vectors: Array, parents: Array, is_left: Array, node: int, context: Array, rate: float, update: Array
) -> None:
    """Update the vectors of the ancestors of `node`, and write the step for `context` to `update`."""
    update[:] = 0
    while parents[node] >= 0:
        parent_vector = vectors[parents[node]]
        logit = np.float32(0)
        for i in range(len(parent_vector)):
            logit += parent_vector[i] * context[i]
        if abs(logit) < _MAX_LOGIT:
            error = rate * (is_left[node] - 1 / (1 + np.exp(-logit)))
            _add_scaled(update, error, parent_vector)
            _add_scaled(parent_vector, error, context)
        node = parents[node]


@njit(inline="always")
def _add_scaled(total: Array, factor: float, vector: Array) -> None:
    for i in range(len(total)):
        total[i] += np.float32(factor) * vector[i]
