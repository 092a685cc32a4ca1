"""Generate a friendship graph of the personas, and sample each network's edges from it."""

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from linkage.dataset import EDGES_SCHEMA, conform_to_schema
from linkage.synthetic.content import Preferences
from linkage.synthetic.sampling import Indices

EDGES_PER_IDENTITY = 12.5


def generate_friendships(rng: Generator, personas: Indices, preferences: Preferences) -> Indices:
    """Return undirected pairs of `personas` as an array of two rows.

    Small dense clusters produce triangles, and heavy-tailed popularity produces hubs.
    """
    count = len(personas)
    popularity = np.minimum(1 + rng.pareto(1.4, count), count / 8)
    cluster_weights = np.sqrt(popularity)
    topics = preferences.topics[personas, 0]
    locations = preferences.location[personas]
    layers = [
        _sample_group_pairs(rng, _assign_clusters(rng, topics, 22), cluster_weights, 9 * count),
        _sample_group_pairs(rng, _assign_clusters(rng, locations, 12), cluster_weights, 6 * count),
        _sample_group_pairs(rng, topics, popularity, 2 * count),
        _sample_group_pairs(rng, np.zeros(count, np.int64), popularity, 4 * count),
    ]
    left, right = personas[np.concatenate(layers, axis=1)]
    packed = (np.minimum(left, right) << 32 | np.maximum(left, right))[left != right]
    packed = pl.Series(packed).unique().sort().to_numpy()
    return np.stack([packed >> 32, packed & 0xFFFFFFFF])


def _assign_clusters(rng: Generator, communities: Indices, size: int) -> Indices:
    """Return each node's cluster. A cluster has `size` nodes, usually all from one of `communities`."""
    return np.argsort(np.argsort(communities + rng.random(len(communities)))) // size


def _sample_group_pairs(rng: Generator, groups: Indices, weights: NDArray[np.float64], count: int) -> Indices:
    """Return `count` pairs of nodes within `groups`, with both endpoints sampled by `weights`."""
    order = np.argsort(groups, kind="stable")
    cumulative_weights = np.cumsum(weights[order])
    group_totals = np.bincount(groups, weights)
    left = np.repeat(order, rng.multinomial(count, weights[order] / weights.sum()))
    positions = np.cumsum(group_totals)[groups[left]] - rng.random(count) * group_totals[groups[left]]
    right = order[np.minimum(np.searchsorted(cumulative_weights, positions), len(order) - 1)]
    return np.stack([left, right])


def sample_edges(rng: Generator, friendships: Indices, personas: Indices) -> pl.DataFrame:
    """Return a sample of the directed edges that `friendships` imply for identities with `personas`."""
    key_by_persona = np.full(max(personas.max(), friendships.max(initial=0)) + 1, -1)
    key_by_persona[personas] = np.arange(len(personas))
    endpoints = key_by_persona[friendships]
    endpoints = endpoints[:, (endpoints >= 0).all(axis=0)]
    edges = np.concatenate([endpoints, endpoints[::-1]], axis=1)
    sample = rng.permutation(edges.shape[1])[: round(EDGES_PER_IDENTITY * len(personas))]
    frame = pl.DataFrame({"from": edges[0, sample], "to": edges[1, sample]})
    return conform_to_schema(frame, EDGES_SCHEMA).sort("from", "to")
