"""Represent sets of pairs as sorted 64-bit integers, with the source key in the high 32 bits."""

from collections.abc import Iterable

import numpy as np

from linkage.utils.arrays import Array, KeyArray

NO_PAIRS = np.empty(0, np.int64)
RANDOM_SAMPLE_SIZE = 2000


def pack_pairs(sources: Array, targets: Array) -> Array:
    """Return one integer for each pair of keys in `sources` and `targets`."""
    return sources.astype(np.int64) << 32 | targets.astype(np.int64)


def unpack_pairs(pairs: Array) -> tuple[KeyArray, KeyArray]:
    """Return the source keys and the target keys of `pairs`."""
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def merge_pairs(arrays: Iterable[Array]) -> Array:
    """Return the sorted union of `arrays`."""
    pairs = np.concatenate([NO_PAIRS, *arrays])
    pairs.sort()
    return pairs[np.diff(pairs, prepend=-1) != 0]


def locate_pairs(pairs: Array, sorted_pairs: Array) -> tuple[Array, Array]:
    """Return the index of each of `pairs` in `sorted_pairs`, and a mask of those that are present."""
    indices = np.searchsorted(sorted_pairs, pairs).clip(max=max(len(sorted_pairs) - 1, 0))
    is_present = sorted_pairs[indices] == pairs if len(sorted_pairs) else np.zeros(len(pairs), bool)
    return indices, is_present


def sample_random_pairs(sizes: tuple[int, int], seed: int) -> Array:
    """Return at most RANDOM_SAMPLE_SIZE uniformly sampled pairs of two networks of `sizes` identities."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(sizes[0], size=RANDOM_SAMPLE_SIZE)
    targets = rng.integers(sizes[1], size=RANDOM_SAMPLE_SIZE)
    return merge_pairs([pack_pairs(sources, targets)])
