"""Estimate match probabilities under the constraint that an identity has at most one match."""

from typing import NamedTuple

import numpy as np
from numba import njit

from linkage.methods.fusion.packed_pairs import locate_pairs, unpack_pairs
from linkage.utils.arrays import Array, KeyArray
from linkage.utils.sparse_top_k import insert_top_k

ITERATION_COUNT = 20
# Bounds on the matched fraction of the smaller network. Without them, the estimate converges to 0 or 1
# while the evidence is weak.
MIN_MATCH_RATE = 0.5
MAX_MATCH_RATE = 0.9


class Matching(NamedTuple):
    """Holds a soft one-to-one matching over sorted, packed pairs."""

    pairs: Array
    # Each pair's log odds, reduced by the competition of other sources for its target.
    log_odds: Array
    probabilities: Array

    @classmethod
    def from_log_odds(cls, pairs: Array, log_odds: Array, sizes: tuple[int, int]) -> Matching:
        """Run belief propagation on the independent `log_odds` of `pairs`."""
        odds = np.exp(log_odds.clip(-60, 30))
        target_messages, probabilities = _run_belief_propagation(*unpack_pairs(pairs), odds, *sizes)
        return cls(pairs, log_odds + np.log(target_messages), probabilities)

    def select_top_pairs(self, k: int) -> Array:
        """Return the `k` pairs of each source that have the highest log odds."""
        return self.pairs[_compute_top_k_mask(unpack_pairs(self.pairs)[0], self.log_odds, k)]

    def select_probable_pairs(self) -> Array:
        """Return the pairs whose probability exceeds one half."""
        return self.pairs[self.probabilities > 0.5]

    def compute_log_availability(self, pairs: Array, sizes: tuple[int, int]) -> tuple[Array, Array]:
        """Return the log probability that no other pair takes the target of each of `pairs`, and its source.

        These are the offsets for the sources' candidate lists and the targets' candidate lists.
        """
        indices, is_present = locate_pairs(pairs, self.pairs)
        pair_probabilities = np.zeros(len(pairs))
        pair_probabilities[is_present] = self.probabilities[indices[is_present]]
        log_availability = []
        for matched_keys, size, keys in zip(
            unpack_pairs(self.pairs), sizes, unpack_pairs(pairs), strict=True
        ):
            unmatched = 1 - np.bincount(matched_keys, self.probabilities, size)[keys]
            availability = (unmatched + 1e-3) / (1 - pair_probabilities + 1e-3)
            log_availability.append(np.log(availability.clip(0.05, 1)))
        return log_availability[1], log_availability[0]


@njit(nogil=True, cache=True)
def _run_belief_propagation(
    sources: KeyArray, targets: KeyArray, odds: Array, source_count: int, target_count: int
) -> tuple[Array, Array]:
    """Return each pair's message from its target, and its marginal probability (Williams and Lau, 2014).

    The number of matched identities is re-estimated in each iteration.
    """
    target_messages = np.ones(len(odds), np.float32)
    source_messages = np.zeros(len(odds))
    probabilities = np.zeros(len(odds), np.float32)
    is_active_source = np.zeros(source_count, np.bool_)
    is_active_target = np.zeros(target_count, np.bool_)
    for pair in range(len(odds)):
        is_active_source[sources[pair]] = True
        is_active_target[targets[pair]] = True
    active_source_count = is_active_source.sum() + 1
    active_target_count = is_active_target.sum() + 1
    max_matches = min(active_source_count, active_target_count)
    unmatched_odds = 1.0
    for iteration in range(ITERATION_COUNT):
        source_totals = np.zeros(source_count)
        target_totals = np.zeros(target_count)
        for pair in range(len(odds)):
            source_totals[sources[pair]] += np.float64(odds[pair]) * target_messages[pair]
        match_count = 0.5
        for pair in range(len(odds)):
            belief = np.float64(odds[pair]) * target_messages[pair]
            source_total = source_totals[sources[pair]]
            probabilities[pair] = belief / (unmatched_odds + source_total)
            match_count += probabilities[pair]
            source_messages[pair] = odds[pair] / (unmatched_odds + max(source_total - belief, 0))
            target_totals[targets[pair]] += source_messages[pair]
        if iteration == ITERATION_COUNT - 1:
            break
        for pair in range(len(odds)):
            target_messages[pair] = 1 / (1 + max(target_totals[targets[pair]] - source_messages[pair], 0))
        match_count = min(max(match_count, MIN_MATCH_RATE * max_matches), MAX_MATCH_RATE * max_matches)
        unmatched_pair_count = (active_source_count - match_count) * (active_target_count - match_count)
        unmatched_odds = unmatched_pair_count / (match_count * active_target_count)
    return target_messages, probabilities


@njit(nogil=True, cache=True)
def _compute_top_k_mask(sources: KeyArray, scores: Array, k: int) -> Array:
    """Return a mask of the `k` highest `scores` of each source. `sources` must be sorted."""
    mask = np.zeros(len(sources), np.bool_)
    top_scores = np.empty(k, np.float32)
    top_pairs = np.empty(k, np.int32)
    size = 0
    for pair in range(len(sources)):
        size = insert_top_k(top_scores, top_pairs, size, scores[pair], pair)
        if pair + 1 == len(sources) or sources[pair + 1] != sources[pair]:
            for index in range(size):
                mask[top_pairs[index]] = True
            size = 0
    return mask
