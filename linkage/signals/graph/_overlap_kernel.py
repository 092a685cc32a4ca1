"""Sums over the neighbours of a query whose probable matches are neighbours of a candidate."""

import numpy as np
from numba import njit

from linkage.utils.arrays import Array, KeyArray
from linkage.utils.sparse_top_k import CsrArrays

# Two hypotheses for the probability that an edge of one network also exists in the other. A log likelihood
# ratio is summed for each.
LOOSE_RETENTION = 0.3
STRICT_RETENTION = 0.95
# Raising a belief to this power suppresses all but nearly certain matches.
CONFIDENCE_POWER = 3
# The first four sums are weighted by the first four EDGE_FEATURES of both edges.
SUM_NAMES = (
    "independent",
    "direction",
    "strength",
    "rare",
    "common",
    "sure",
    "embedded",
    "loose",
    "strict",
    "sure loose",
)
EDGE_FEATURES = ("independence", "direction", "strength", "rarity", "embeddedness")
_SUM_COUNT = len(SUM_NAMES)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _compute_log_ratio(retention: float, lift: float, mass: float) -> float:
    """Return the log likelihood ratio of a shared neighbour, relative to that of a missing one."""
    return np.log(np.float32(1 + retention * lift / (1 - retention * mass)))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def compute_overlap_sums(
    query_graph: CsrArrays,
    query_edge_features: Array,
    beliefs: CsrArrays,
    candidate_graph: CsrArrays,
    candidate_edge_features: Array,
    match_probabilities: Array,
    edge_fractions: Array,
    queries: KeyArray,
    candidates: KeyArray,
) -> Array:
    """Return one row of `SUM_NAMES` per pair (`queries[i]`, `candidates[i]`). Equal queries must be adjacent.

    For each node of `candidate_graph`, `match_probabilities` is the probability that it has a match, and
    `edge_fractions` is the fraction of the edges of `query_graph` that end at that match.
    """
    query_starts, query_neighbours, _ = query_graph
    belief_starts, matches, probabilities = beliefs
    candidate_starts, candidate_neighbours, _ = candidate_graph
    node_count = len(match_probabilities)
    sums = np.zeros((len(queries), _SUM_COUNT), np.float32)
    # Each node that a neighbour of the current query may match has a slot, which is a row of `terms`.
    slot_by_node = np.zeros(node_count, np.uint32)
    node_by_slot = np.empty(node_count + 1, np.uint32)
    terms = np.zeros((node_count + 1, _SUM_COUNT), np.float32)
    slot_count = 0
    for pair, query in enumerate(queries):
        if pair == 0 or query != queries[pair - 1]:
            for slot in range(1, slot_count + 1):
                slot_by_node[node_by_slot[slot]] = 0
                for column in range(_SUM_COUNT):
                    terms[slot, column] = 0
            slot_count = 0
            for edge in range(query_starts[query], query_starts[query + 1]):
                neighbour = query_neighbours[edge]
                for entry in range(belief_starts[neighbour], belief_starts[neighbour + 1]):
                    match = np.uint32(matches[entry])
                    probability = probabilities[entry]
                    if not slot_by_node[match]:
                        slot_count += 1
                        slot_by_node[match] = slot_count
                        node_by_slot[slot_count] = match
                    match_slot = slot_by_node[match]
                    for feature in range(4):
                        terms[match_slot, feature] += probability * query_edge_features[edge, feature]
                    terms[match_slot, 4] += probability
                    terms[match_slot, 5] += probability**CONFIDENCE_POWER
                    terms[match_slot, 6] += probability * query_edge_features[edge, 4]
            degree = query_starts[query + 1] - query_starts[query]
            for slot in range(1, slot_count + 1):
                mass = match_probabilities[node_by_slot[slot]]
                lift = 1 + 1 / (degree * edge_fractions[node_by_slot[slot]])
                neighbour_probability = min(terms[slot, 4], np.float32(1))
                terms[slot, 7] = _compute_log_ratio(LOOSE_RETENTION, neighbour_probability * lift, mass)
                terms[slot, 8] = _compute_log_ratio(STRICT_RETENTION, neighbour_probability * lift, mass)
                terms[slot, 9] = _compute_log_ratio(LOOSE_RETENTION, terms[slot, 5] * lift, 1.0)
        # Scalar accumulators stay in registers, unlike the elements of an array.
        independent = np.float32(0)
        direction = np.float32(0)
        strength = np.float32(0)
        rare = np.float32(0)
        common = np.float32(0)
        confident = np.float32(0)
        embedded = np.float32(0)
        loose = np.float32(0)
        strict = np.float32(0)
        confident_loose = np.float32(0)
        candidate = candidates[pair]
        for entry in range(
            np.uint32(candidate_starts[candidate]), np.uint32(candidate_starts[candidate + 1])
        ):
            # Slot 0 is all zeros, and adding it is cheaper than a branch.
            row = slot_by_node[np.uint32(candidate_neighbours[entry])]
            independent += terms[row, 0] * candidate_edge_features[entry, 0]
            direction += terms[row, 1] * candidate_edge_features[entry, 1]
            strength += terms[row, 2] * candidate_edge_features[entry, 2]
            rare += terms[row, 3] * candidate_edge_features[entry, 3]
            common += terms[row, 4]
            confident += terms[row, 5]
            embedded += terms[row, 6]
            loose += terms[row, 7]
            strict += terms[row, 8]
            confident_loose += terms[row, 9]
        totals = (
            independent,
            direction,
            strength,
            rare,
            common,
            confident,
            embedded,
            loose,
            strict,
            confident_loose,
        )
        for column, total in enumerate(totals):
            sums[pair, column] = total
    return sums
