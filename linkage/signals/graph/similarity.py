"""Neighbourhood similarity, given beliefs: a sparse matrix of match probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from linkage.dataset import Network
from linkage.signals.base import Features
from linkage.signals.graph._overlap_kernel import (
    CONFIDENCE_POWER,
    EDGE_FEATURES,
    LOOSE_RETENTION,
    STRICT_RETENTION,
    SUM_NAMES,
    compute_overlap_sums,
)
from linkage.utils.arrays import Array, KeyArray, compute_row_products, normalize_rows
from linkage.utils.parallel import map_batches
from linkage.utils.sparse_top_k import compute_pair_products, get_csr_arrays

SKETCH_WIDTH = 64
_PAIRS_PER_BATCH = 32_768


class GraphFeatures(NamedTuple):
    """The undirected graph of a network, with features of its edges."""

    # 1 where there is an edge in either direction.
    edges: csr_array
    degrees: Array
    # One row of EDGE_FEATURES per stored entry of `edges`.
    edge_features: Array
    # `edges`, divided by the square roots of both endpoints' degrees.
    normalized_edges: csr_array

    @classmethod
    def from_network(cls, network: Network) -> GraphFeatures:
        """Compute the features of the edges of `network`, ignoring self-loops."""
        table = network.edges.filter(network.edges["from"] != network.edges["to"])
        endpoints = tuple(table[column].to_numpy().astype(np.int32) for column in ("from", "to"))
        weights = 1 + np.log1p(np.nan_to_num(np.abs(table["weight"].fill_null(1).to_numpy())))
        directed = csr_array((weights.astype(np.float32), endpoints), (len(network), len(network)))
        # A complex matrix stores both directions in one sparsity pattern.
        combined = csr_array(directed + 1j * directed.T)
        out_weights = combined.data.real
        in_weights = combined.data.imag
        edges = csr_array(
            (np.ones(combined.nnz, np.float32), combined.indices, combined.indptr), combined.shape
        )
        degrees = np.diff(edges.indptr).astype(np.float32)
        tails, heads = edges.tocoo().coords
        # Each edge is processed from its higher-degree endpoint, so that a hub's row is expanded only once.
        is_canonical = (degrees[tails] > degrees[heads]) | (
            (degrees[tails] == degrees[heads]) & (tails < heads)
        )
        coordinates = (tails[is_canonical], heads[is_canonical])
        # Adding 1 preserves the entries of edges with no common neighbour.
        half_counts = csr_array(
            (compute_pair_products(edges, edges, *coordinates) + 1, coordinates), edges.shape
        )
        common_counts = csr_array(half_counts + half_counts.T).sorted_indices().data - 1
        strength = np.maximum(out_weights, in_weights)
        if len(strength):
            strength = (strength - strength.mean(dtype=float)) / (strength.std(dtype=float) + 1e-3)
        features = {
            # Mutually adjacent neighbours tend to be shared together, so each is less informative.
            "independence": (1 + common_counts) ** -0.5,
            "direction": np.sign(out_weights) - np.sign(in_weights),
            "strength": strength,
            "rarity": _compute_degree_weights(degrees)[heads],
            "embeddedness": common_counts / np.sqrt(degrees[tails] * degrees[heads]),
        }
        scale = diags_array(np.maximum(degrees, 1) ** -0.5)
        return cls(
            edges,
            degrees,
            np.column_stack([features[name].astype(np.float32) for name in EDGE_FEATURES]),
            csr_array(scale @ edges @ scale),
        )


class _DirectedOverlap:
    """Overlap features in one direction: neighbours in `query` are mapped into `candidate` by `beliefs`."""

    def __init__(self, query: GraphFeatures, candidate: GraphFeatures, beliefs: csr_array) -> None:
        self._query = query
        self._candidate = candidate
        self._beliefs = beliefs
        mass = beliefs.sum(axis=0)
        self._match_probabilities = mass.clip(0, 1)
        match_degrees = (query.degrees @ beliefs + 1e-3) / (mass + 1e-3)
        self._edge_fractions = (match_degrees / max(query.edges.nnz, 1)).astype(np.float32)
        degree_weights = (
            _compute_degree_weights(query.degrees) @ beliefs * _compute_degree_weights(candidate.degrees)
        )
        # The value of each sum if all of a candidate's neighbours are shared.
        self._max_sums = {
            "common": candidate.edges @ self._match_probabilities,
            "sure": candidate.edges @ beliefs.power(CONFIDENCE_POWER).sum(axis=0),
            "rare": candidate.edges @ degree_weights,
        }
        # The value of each log likelihood ratio if none are shared.
        self._min_log_ratios = {
            "loose": candidate.edges @ np.log1p(-LOOSE_RETENTION * self._match_probabilities),
            "strict": candidate.edges @ np.log1p(-STRICT_RETENTION * self._match_probabilities),
            "sure loose": self._max_sums["sure"] * np.float32(np.log1p(-LOOSE_RETENTION)),
        }

    def compute_sums(self, queries: KeyArray, candidates: KeyArray) -> Array:
        order = np.argsort(queries, kind="stable")
        sum_matrix = np.empty((len(queries), len(SUM_NAMES)), np.float32)

        def fill_batch(batch: slice) -> None:
            rows = order[batch]
            sum_matrix[rows] = compute_overlap_sums(
                get_csr_arrays(self._query.edges),
                self._query.edge_features,
                get_csr_arrays(self._beliefs),
                get_csr_arrays(self._candidate.edges),
                self._candidate.edge_features,
                self._match_probabilities,
                self._edge_fractions,
                queries[rows],
                candidates[rows],
            )

        list(map_batches(fill_batch, len(order), _PAIRS_PER_BATCH))
        return sum_matrix

    def compute_features(self, sum_matrix: Array, candidates: KeyArray) -> Features:
        sums = dict(zip(SUM_NAMES, sum_matrix.T, strict=True))
        max_sums = {name: values[candidates] for name, values in self._max_sums.items()}
        return {
            **sums,
            **{
                f"{name} ratio": sums[name] + values[candidates]
                for name, values in self._min_log_ratios.items()
            },
            **{f"{name} share": sums[name] / (max_sums[name] + 0.2) for name in max_sums},
            **{f"{name} unshared": max_sums[name] - sums[name] for name in ("common", "sure")},
            "degree": self._candidate.degrees[candidates],
        }


class NeighbourSimilarity:
    """Compares neighbourhoods under `beliefs`, the source-by-target match probabilities."""

    def __init__(
        self, source: GraphFeatures, target: GraphFeatures, beliefs: csr_array, seed: int = 0
    ) -> None:
        self._forward = _DirectedOverlap(source, target, beliefs)
        self._backward = _DirectedOverlap(target, source, csr_array(beliefs.T))
        self._source_sketches, self._target_sketches = _build_sketches(source, target, beliefs, seed)

    def compute_target_sums(self, sources: KeyArray, targets: KeyArray) -> Array:
        """Return the rows that `compare` takes as `target_sums`.

        Each target's neighbourhood is expanded once per call, so one call for all batches is much faster.
        """
        return self._backward.compute_sums(targets, sources)

    def compare(self, sources: KeyArray, targets: KeyArray, target_sums: Array | None = None) -> Features:
        """Return the features of the pairs (`sources[i]`, `targets[i]`)."""
        if target_sums is None:
            target_sums = self.compute_target_sums(sources, targets)
        forward = self._forward.compute_features(self._forward.compute_sums(sources, targets), targets)
        backward = self._backward.compute_features(target_sums, sources)
        features = {
            name: np.sqrt(forward[f"{sum_name} share"] * backward[f"{sum_name} share"]).clip(0, 1)
            for name, sum_name in (("similarity", "common"), ("rare similarity", "rare"))
        }
        # These sums are symmetric, so both directions are merged.
        for name in ("independent", "direction", "strength", "rare", "common", "sure"):
            features[name] = np.arcsinh(forward.pop(name) + backward.pop(name))
        for side, directed_features in (("target", forward), ("source", backward)):
            features |= {f"{side} {name}": np.arcsinh(values) for name, values in directed_features.items()}
        features["degree gap"] = np.abs(features["source degree"] - features["target degree"])
        for source_steps, target_steps in ((1, 2), (2, 1), (2, 2), (3, 3)):
            features[f"{source_steps} steps with {target_steps}"] = compute_row_products(
                self._source_sketches[source_steps - 1],
                self._target_sketches[target_steps - 1],
                sources,
                targets,
            )
        return features


def build_shared_neighbour_vectors(
    query: GraphFeatures,
    candidate: GraphFeatures,
    beliefs: csr_array,
    query_mask: Array,
    candidate_mask: Array,
) -> tuple[csr_array, csr_array]:
    """Return query and candidate vectors whose dot product is a normalised Adamic-Adar score.

    The columns are the identities of `candidate`. Rows outside `query_mask` and `candidate_mask` are empty.
    """
    query_weights = 1 / np.log(2 + query.degrees)
    candidate_weights = 1 / np.log(2 + candidate.degrees)
    weighted = csr_array(diags_array(query_weights) @ beliefs @ diags_array(candidate_weights))
    scale = diags_array(candidate_mask / np.sqrt(candidate.edges @ weighted.sum(axis=0) + 0.02))
    query_vectors = csr_array(diags_array(query_mask, dtype=np.float32) @ query.edges @ weighted)
    return query_vectors, csr_array(scale @ candidate.edges)


def _compute_degree_weights(degrees: Array) -> Array:
    return 3 * (1 + degrees) ** -0.4


def _build_sketches(
    source: GraphFeatures, target: GraphFeatures, beliefs: csr_array, seed: int
) -> list[list[Array]]:
    """Propagate one random vector per matched pair through each network, for one, two and three steps."""
    noise = np.random.default_rng(seed).standard_normal((beliefs.shape[1], SKETCH_WIDTH), np.float32)
    sketches = []
    for graph, vectors in ((source, beliefs @ noise), (target, noise * beliefs.sum(axis=0)[:, None])):
        # All walks converge to the stationary direction, so it is projected out.
        stationary = normalize_rows(np.sqrt(graph.degrees)[None])[0]
        steps = []
        for _ in range(3):
            vectors = graph.normalized_edges @ vectors
            vectors -= np.outer(stationary, stationary @ vectors)
            steps.append(normalize_rows(vectors))
        sketches.append(steps)
    return sketches
