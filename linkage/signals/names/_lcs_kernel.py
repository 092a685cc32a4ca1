"""Bit-parallel comparison of two names: longest common subsequence, shared trigrams and affixes."""

import numpy as np
from numba import njit

from linkage.signals.names.ngrams import ALPHABET, ALPHABET_SIZE
from linkage.utils.arrays import Array, KeyArray

LCS_FEATURES = (
    "both", "equal", "subsequence of shorter", "subsequence of longer", "prefix", "suffix", "same initial",
    "shared surprisal", "least unshared", "most unshared", "most covered", "shorter", "length gap",
    "letters equal", "digits agree",
)  # fmt: skip
_FEATURE_COUNT = len(LCS_FEATURES)
_FIRST_DIGIT = ALPHABET.index("0")


@njit(nogil=True, cache=True)
def compute_lcs_features(
    source_codes: Array,
    source_lengths: Array,
    source_surprisals: Array,
    target_codes: Array,
    target_lengths: Array,
    target_surprisals: Array,
    sources: KeyArray,
    targets: KeyArray,
) -> Array:
    """Return one row per entry of `LCS_FEATURES`, and one column per pair (`sources[i]`, `targets[i]`).

    A character counts as shared if it is part of a trigram that occurs in both names.
    """
    result = np.zeros((_FEATURE_COUNT, len(sources)), np.float32)
    # For each symbol, a bit mask of its positions in the left name.
    position_masks = np.zeros(ALPHABET_SIZE, np.int64)
    for pair in range(len(sources)):
        source = sources[pair]
        target = targets[pair]
        left_length = source_lengths[source]
        right_length = target_lengths[target]
        if left_length == 0 or right_length == 0:
            continue
        left = source_codes[source]
        right = target_codes[target]
        for i in range(1, left_length + 1):
            position_masks[left[i]] |= 1 << i

        # Hyyrö's algorithm: `unmatched` has one zero bit per character of the longest common subsequence.
        unmatched = -1
        previous_mask = 0
        bigram_ends = 0
        left_covered = 0
        right_covered = 0
        for j in range(1, right_length + 1):
            mask = position_masks[right[j]]
            matched = unmatched & mask
            unmatched = (unmatched + matched) | (unmatched - matched)
            trigram_ends = mask & (bigram_ends << 1)
            bigram_ends = mask & (previous_mask << 1)
            previous_mask = mask
            if trigram_ends:
                left_covered |= trigram_ends | trigram_ends >> 1 | trigram_ends >> 2
                right_covered |= 7 << (j - 2)
        lcs_length = 0
        for i in range(1, left_length + 1):
            position_masks[left[i]] = 0
            lcs_length += 1 - (unmatched >> i & 1)

        left_shared, left_total, left_letter_hash, left_digit_hash = _summarise_name(
            left, left_length, source_surprisals[source], left_covered
        )
        right_shared, right_total, right_letter_hash, right_digit_hash = _summarise_name(
            right, right_length, target_surprisals[target], right_covered
        )
        min_length = min(left_length, right_length)
        prefix = 0
        while prefix < min_length and left[prefix + 1] == right[prefix + 1]:
            prefix += 1
        suffix = 0
        while suffix < min_length and left[left_length - suffix] == right[right_length - suffix]:
            suffix += 1
        features = (
            1.0,
            np.float64(prefix == left_length == right_length),
            lcs_length / min_length,
            lcs_length / max(left_length, right_length),
            np.sqrt(float(prefix)),
            np.sqrt(float(suffix)),
            np.float64(prefix > 0),
            min(left_shared, right_shared, 40.0),
            np.sqrt(max(min(left_total - left_shared, right_total - right_shared), 0.0)),
            np.sqrt(max(left_total - left_shared, right_total - right_shared, 0.0)),
            max(left_shared / (left_total + 1e-6), right_shared / (right_total + 1e-6)),
            np.sqrt(float(min_length)),
            np.sqrt(float(abs(left_length - right_length))),
            np.float64(left_letter_hash == right_letter_hash and left_letter_hash != 0),
            np.float64(left_digit_hash > 0 and right_digit_hash > 0)
            * (1.0 if left_digit_hash == right_digit_hash else -1.0),
        )
        for index in range(_FEATURE_COUNT):
            result[index, pair] = features[index]
    return result


@njit(inline="always")
def _summarise_name(
    name: Array, length: int, surprisals: Array, covered: int
) -> tuple[float, float, int, int]:
    """Return the surprisal of the `covered` positions and of all, and hashes of the letters and digits."""
    shared = 0.0
    total = 0.0
    letter_hash = 0
    digit_hash = 0
    for i in range(1, length + 1):
        shared += surprisals[i] * (covered >> i & 1)
        total += surprisals[i]
        if name[i] < _FIRST_DIGIT:
            letter_hash = letter_hash * 41 + name[i]
        else:
            digit_hash = (digit_hash * 11 + name[i] - _FIRST_DIGIT + 1) % 121
    return shared, total, letter_hash, digit_hash
