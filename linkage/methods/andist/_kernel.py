"""Provide the compiled loops of the A-N-DIST search."""

import numpy as np
from numba import njit

from linkage.signals.names.ndist_encoding import MAX_NAME_LENGTH
from linkage.utils.arrays import Array

# Scores are quantised to multiples of 1 / LEVEL_COUNT, so that a histogram can replace sorting.
LEVEL_COUNT = 128


@njit(nogil=True, cache=True)
def select_shortlists(
    sources: Array,
    source_lengths: Array,
    range_starts: Array,
    posting_ranges: Array,
    postings: Array,
    target_lengths: Array,
    shortlist_size: int,
    max_size: int,
) -> tuple[Array, Array]:
    """Pair each source with the targets that share the most blocking keys per character of the longer name.

    Rows `range_starts[source]` to `range_starts[source + 1]` of `posting_ranges` hold the start and end in
    `postings` of each of the source's keys. Each source's targets are returned by ascending length.
    """
    pair_sources = np.empty(len(sources) * max_size, np.uint32)
    pair_targets = np.empty(len(sources) * max_size, np.uint32)
    votes = np.zeros(len(target_lengths), np.int32)
    candidates = np.empty(len(votes) + 1, np.uint32)
    levels = np.empty(len(votes), np.uint32)
    vote_weights = np.empty(MAX_NAME_LENGTH + 1, np.float32)
    pair_count = 0
    for source in sources:
        candidate_count = 0
        for range_index in range(range_starts[source], range_starts[source + 1]):
            for target in postings[posting_ranges[range_index, 0] : posting_ranges[range_index, 1]]:
                # A branchless append: the write takes effect only on a target's first vote.
                candidates[np.uint64(candidate_count)] = target
                candidate_count += votes[target] == 0
                votes[target] += 1

        source_length = source_lengths[source]
        for length in range(MAX_NAME_LENGTH + 1):
            vote_weights[length] = LEVEL_COUNT / max(source_length, length)
        max_votes = range_starts[source + 1] - range_starts[source]
        histogram = np.zeros(max_votes * LEVEL_COUNT // source_length + 2, np.int64)
        for index in range(candidate_count):
            target = candidates[index]
            levels[index] = np.uint32(votes[target] * vote_weights[np.uint16(target_lengths[target])])
            histogram[levels[index]] += 1
            votes[target] = 0

        min_level = len(histogram)
        size = 0
        while min_level > 0 and size < shortlist_size and size + histogram[min_level - 1] <= max_size:
            min_level -= 1
            size += histogram[min_level]
        # A counting sort by length.
        offsets = np.zeros(MAX_NAME_LENGTH + 2, np.int64)
        size = 0
        for index in range(candidate_count):
            if levels[index] >= min_level:
                candidates[size] = candidates[index]
                offsets[target_lengths[candidates[index]] + 1] += 1
                size += 1
        for length in range(MAX_NAME_LENGTH):
            offsets[length + 1] += offsets[length]
        for target in candidates[:size]:
            index = pair_count + offsets[target_lengths[target]]
            pair_sources[index] = source
            pair_targets[index] = target
            offsets[target_lengths[target]] += 1
        pair_count += size
    return pair_sources[:pair_count], pair_targets[:pair_count]


@njit(nogil=True, cache=True)
def prefilter_top_k(sources: Array, scores: Array, counts_toward_k: Array, k: int) -> Array:
    """Return a mask of the positive `scores` whose level is at least that of their source's k-th best."""
    mask = np.empty(len(scores), np.bool_)
    start = 0
    while start < len(scores):
        histogram = np.zeros(LEVEL_COUNT + 1, np.int64)
        end = start
        while end < len(scores) and sources[end] == sources[start]:
            histogram[int(scores[end] * LEVEL_COUNT)] += counts_toward_k[end]
            end += 1
        min_level = LEVEL_COUNT + 1
        size = 0
        while min_level > 0 and size < k:
            min_level -= 1
            size += histogram[min_level]
        for index in range(start, end):
            mask[index] = scores[index] > 0 and scores[index] * LEVEL_COUNT >= min_level
        start = end
    return mask
