"""Search trigram vectors for the exact top k.

A name's rare grams carry nearly all of its weight. A source's grams are therefore visited by ascending
frequency, each gram's postings by descending weight, and a target is scored in full on its first visit.
The scan of a posting list stops when no unvisited target can reach the k-th best score. Most postings are
pruned without reading the target's vector, using a summary of its suffix: the grams after the current one.
"""

import numpy as np
from numba import njit

from linkage.utils.arrays import Array

# The upper bounds use 32-bit weights. This factor prevents rounding from making them too low.
BOUND_SLACK = 1 + 1e-6
# Multiplying by this and subtracting twice rounds a score to 40 bits (Veltkamp splitting), so that scores
# that differ only in their order of summation are tied.
VELTKAMP_FACTOR = 2.0**13 + 1


@njit(nogil=True, cache=True)
def search_top_k(
    queries: Array,
    source_starts: Array,
    source_grams: Array,
    source_weights: Array,
    target_starts: Array,
    target_grams: Array,
    target_weights: Array,
    posting_starts: Array,
    posting_targets: Array,
    posting_weights: Array,
    suffix_norms: Array,
    suffix_masks: Array,
    max_weights: Array,
    frequencies: Array,
    counts_toward_k: Array,
    k: int,
    tie_cap: int,
) -> tuple[Array, Array, Array]:
    """Return the list length of each source in `queries`, and the lists' targets and scores, best first."""
    target_count = len(counts_toward_k)
    query_vector = np.zeros(len(max_weights))
    last_scored_source = np.full(target_count, -1, np.int32)
    # Lists grow in place at the end of these buffers, which always have capacity for a list of all targets.
    targets = np.empty(len(queries) * (k + 2) + target_count, np.uint32)
    scores = np.empty(len(targets))
    lengths = np.empty(len(queries), np.int64)
    size = 0

    for query_index, source in enumerate(queries):
        if size + target_count > len(targets):
            targets = _double_capacity(targets)
            scores = _double_capacity(scores)
        entries = range(source_starts[source], source_starts[source + 1])
        for entry in entries:
            query_vector[source_grams[entry]] = source_weights[entry]

        list_start = size
        counted_size = 0
        kth_index = -1
        threshold = 0.0
        for entry in entries:
            gram = source_grams[entry]
            suffix_squares = 0.0
            suffix_max_product = 0.0
            for suffix_entry in range(entry + 1, source_starts[source + 1]):
                suffix_squares += source_weights[suffix_entry] ** 2
                suffix_max_product += source_weights[suffix_entry] * max_weights[source_grams[suffix_entry]]
            # The suffix adds at most its norm (Cauchy-Schwarz). A target with weight w for this gram was
            # scaled by at most w * frequency, so the suffix also adds at most w * suffix_bound.
            suffix_norm = np.sqrt(suffix_squares)
            suffix_bound = suffix_max_product * frequencies[gram]

            for posting in range(posting_starts[gram], posting_starts[gram + 1]):
                weight = posting_weights[posting]
                gram_score = weight * query_vector[gram]
                if (gram_score + min(suffix_norm, weight * suffix_bound)) * BOUND_SLACK < threshold:
                    break
                deficit = threshold / BOUND_SLACK - gram_score
                if suffix_norm * suffix_norms[posting] < deficit:
                    continue
                shared_squares = 0.0
                for suffix_entry in range(entry + 1, source_starts[source + 1]):
                    may_be_shared = (suffix_masks[posting] & _hash_to_bit(source_grams[suffix_entry])) != 0
                    # Multiplication avoids an unpredictable branch.
                    shared_squares += may_be_shared * source_weights[suffix_entry] ** 2
                if np.sqrt(shared_squares) * suffix_norms[posting] < deficit:
                    continue
                target = posting_targets[posting]
                if last_scored_source[target] == source:
                    continue
                last_scored_source[target] = source
                score = 0.0
                for target_entry in range(target_starts[target], target_starts[target + 1]):
                    score += query_vector[target_grams[target_entry]] * target_weights[target_entry]
                scaled_score = score * VELTKAMP_FACTOR
                score = scaled_score - (scaled_score - score)
                if score < threshold:
                    continue

                insert_index = size
                while insert_index > list_start and scores[insert_index - 1] < score:
                    scores[insert_index] = scores[insert_index - 1]
                    targets[insert_index] = targets[insert_index - 1]
                    insert_index -= 1
                scores[insert_index] = score
                targets[insert_index] = target
                size += 1

                if counted_size < k:
                    counted_size += counts_toward_k[target]
                    if counted_size < k:
                        continue
                    kth_index = size - 1
                elif insert_index <= kth_index and not counts_toward_k[target]:
                    kth_index += 1
                while not counts_toward_k[targets[kth_index]]:
                    kth_index -= 1
                threshold = scores[kth_index]
                while scores[size - 1] < threshold:
                    size -= 1

        if counted_size == k and size - 1 - kth_index > tie_cap:
            while size > list_start and scores[size - 1] == threshold:
                size -= 1
        lengths[query_index] = size - list_start
        for entry in entries:
            query_vector[source_grams[entry]] = 0.0
    return lengths, targets[:size], scores[:size]


@njit(nogil=True, cache=True)
def summarise_suffixes(starts: Array, grams: Array, weights: Array) -> tuple[Array, Array]:
    """Return, for each CSR entry, the norm of the later entries in its row and a bit mask of their grams."""
    norms = np.empty(len(grams), np.float32)
    masks = np.empty(len(grams), np.int64)
    for row in range(len(starts) - 1):
        sum_of_squares = 0.0
        mask = 0
        for entry in range(starts[row + 1] - 1, starts[row] - 1, -1):
            norms[entry] = np.sqrt(sum_of_squares)
            masks[entry] = mask
            sum_of_squares += weights[entry] ** 2
            mask |= _hash_to_bit(grams[entry])
    return norms, masks


@njit(inline="always")
def _hash_to_bit(gram: int) -> int:
    """Return the bit of `gram` in a 64-bit Bloom filter."""
    return 1 << (gram & 63)


def initialise_numba() -> None:
    """Trigger the set-up that numba performs on the first call of any compiled function."""
    _double_capacity(np.empty(0))


@njit(nogil=True, cache=True)
def _double_capacity(values: Array) -> Array:
    resized = np.empty(2 * len(values), values.dtype)
    for index in range(len(values)):
        resized[index] = values[index]
    return resized
