"""The N-DIST recurrence, computed for one name against a block of names.

Each name of the block occupies one SIMD lane, and the innermost loop runs across lanes so that it compiles
to vector instructions. Costs are integers, so equal similarities are bitwise equal. Calls share no state
and are thread-safe.
"""

import numpy as np
from numba import njit

from linkage.signals.names.ndist_encoding import MAX_NAME_LENGTH, SENTINEL, VOWEL_BITS
from linkage.utils.arrays import Array

LANES = 64
# Half of this cost is divisible by every gram length.
EDIT_COST = 12
# The number of sentinels before each name, which is enough for trigrams.
PADDING = 2


@njit(nogil=True, cache=True)
def compare_pairs(
    left_starts: Array,
    left_codes: Array,
    left_rows: Array,
    right_starts: Array,
    right_codes: Array,
    right_rows: Array,
    gram_length: int,
    discounts_vowels: bool,
) -> Array:
    """Return the similarity of each pair (`left_rows[i]`, `right_rows[i]`) of packed names."""
    similarities = np.empty(len(left_rows))
    name = np.full(PADDING + MAX_NAME_LENGTH, SENTINEL, np.int32)
    block = np.full((PADDING + MAX_NAME_LENGTH) * LANES, SENTINEL, np.int32)
    previous = np.empty((MAX_NAME_LENGTH + 1) * LANES, np.int32)
    current = np.empty((MAX_NAME_LENGTH + 1) * LANES, np.int32)
    offset = 0
    while offset < len(left_rows):
        row = left_rows[offset]
        length = left_starts[row + 1] - left_starts[row]
        for i in range(length):
            name[PADDING + i] = left_codes[left_starts[row] + i]

        lane_count = 0
        max_width = 0
        while (
            lane_count < LANES
            and offset + lane_count < len(left_rows)
            and left_rows[offset + lane_count] == row
        ):
            start = right_starts[right_rows[offset + lane_count]]
            end = right_starts[right_rows[offset + lane_count] + 1]
            for i in range(end - start):
                block[np.uint64((PADDING + i) * LANES + lane_count)] = right_codes[np.uint64(start + i)]
            max_width = max(max_width, end - start)
            lane_count += 1

        discount_mask = np.int32(VOWEL_BITS if discounts_vowels else 0)
        distances = _compute_last_row(
            name, length, block, max_width, previous, current, gram_length, discount_mask
        )
        for lane in range(lane_count):
            right_row = right_rows[offset + lane]
            width = right_starts[right_row + 1] - right_starts[right_row]
            max_cost = max(length, width, 1) * EDIT_COST
            similarities[offset + lane] = (max_cost - distances[width * LANES + lane]) / max_cost
        offset += lane_count
    return similarities


@njit(nogil=True, cache=True)
def _compute_last_row(
    name: Array,
    length: int,
    block: Array,
    width: int,
    previous: Array,
    current: Array,
    gram_length: int,
    discount_mask: np.int32,
) -> Array:
    """Return the distance from `name` to each prefix in each lane. Codes after a prefix do not affect it."""
    for column in range(width + 1):
        for lane in range(LANES):
            previous[column * LANES + lane] = column * EDIT_COST
    for row in range(1, length + 1):
        for lane in range(LANES):
            current[lane] = row * EDIT_COST
        first = name[row - 1]
        second = name[row]
        third = name[row + 1]
        for column in range(1, width + 1):
            # Positions at which both grams have a sentinel do not count toward the divisor.
            weight = np.int32(EDIT_COST // 2 // min(gram_length, max(row, column)))
            second_weight = np.int32(weight if gram_length > 1 else 0)
            first_weight = np.int32(weight if gram_length > 2 else 0)
            # Unsigned indices avoid the check for negative ones, which would prevent vectorisation.
            base = np.uint64((column - 1) * LANES)
            step = np.uint64(LANES)
            for lane in range(LANES):
                cell = base + np.uint64(lane)
                cost = _add_mismatch_cost(previous[cell], first, block[cell], discount_mask, first_weight)
                cost = _add_mismatch_cost(cost, second, block[cell + step], discount_mask, second_weight)
                cost = _add_mismatch_cost(cost, third, block[cell + step + step], discount_mask, weight)
                current[cell + step] = min(
                    cost, np.int32(min(previous[cell + step], current[cell]) + EDIT_COST)
                )
        previous, current = current, previous
    return previous


@njit(inline="always")
def _add_mismatch_cost(
    cost: np.int32, left: np.int32, right: np.int32, discount_mask: np.int32, half_cost: np.int32
) -> np.int32:
    """Add `half_cost` if the codes differ only within `discount_mask`, and twice that if they differ more."""
    # Without the casts, numba would widen to 64 bits and halve the lanes per instruction.
    difference = np.int32(left ^ right)
    cost = np.int32(cost + half_cost) if difference > 0 else cost
    return np.int32(cost + half_cost) if difference > discount_mask else cost
