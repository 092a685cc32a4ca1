"""Shortlist, for each source, the targets that share the most blocking keys relative to name length."""

from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.methods.andist._kernel import select_shortlists
from linkage.signals.names.ndist import PackedNames
from linkage.signals.names.ndist_encoding import SENTINEL, VOWEL_BITS
from linkage.utils.arrays import Array


class KeyScheme(NamedTuple):
    """Defines a family of blocking keys, each of which is an n-gram and its position."""

    gram_length: int
    # Whether all vowels count as one character.
    merges_vowels: bool
    # The origin of the position: "start", "end", or "anywhere" to ignore the position.
    anchor: str


KEY_SCHEMES = (
    KeyScheme(2, True, "start"),
    KeyScheme(2, True, "end"),
    KeyScheme(2, False, "anywhere"),
    KeyScheme(3, True, "anywhere"),
)


class BlockingIndex:
    """Maps blocking keys to targets.

    A shortlist never splits a tie, so it can be longer than `shortlist_size`, but not than `max_size`.
    """

    def __init__(
        self, sources: PackedNames, targets: PackedNames, shortlist_size: int, max_size: int
    ) -> None:
        self._shortlist_size = shortlist_size
        self._max_size = max_size
        self._source_lengths = sources.lengths
        # Targets are indexed by length, so that a shortlist is in the order that is fastest to compare.
        self._targets = targets.argsort_by_length()
        self._target_lengths = targets.lengths[self._targets].astype(np.int16)
        target_indices = pl.DataFrame({"row": self._targets}).with_row_index("target_index")
        postings = _build_blocking_keys(targets).join(target_indices, on="row").sort("key", "target_index")
        self._postings = postings["target_index"].to_numpy(writable=True)
        key_ranges = (
            postings.with_row_index("offset")
            .group_by("key")
            .agg(start=pl.first("offset"), end=pl.last("offset") + 1)
        )
        source_ranges = _build_blocking_keys(sources).join(key_ranges, on="key").sort("row")
        self._range_starts = np.searchsorted(source_ranges["row"].to_numpy(), np.arange(len(sources.starts)))
        self._posting_ranges = source_ranges.select("start", "end").to_numpy(order="c", writable=True)

    def find_pairs(self, sources: Array) -> tuple[Array, Array]:
        """Return the source and target keys of the shortlisted pairs of `sources`."""
        pair_sources, target_indices = select_shortlists(
            sources,
            self._source_lengths,
            self._range_starts,
            self._posting_ranges,
            self._postings,
            self._target_lengths,
            self._shortlist_size,
            self._max_size,
        )
        return pair_sources, self._targets[target_indices]


def _build_blocking_keys(names: PackedNames) -> pl.DataFrame:
    """Return each `row` of `names` with the hash of each of its distinct blocking keys, as `key`."""
    rows = np.repeat(np.arange(len(names.lengths), dtype=np.uint32), names.lengths)
    offsets = np.arange(len(rows))
    characters = pl.DataFrame(
        {
            "row": rows,
            "code": names.codes,
            "start": offsets - names.starts[rows],
            "end": names.starts[rows + 1] - offsets,
            "anywhere": np.zeros_like(offsets),
        }
    )

    def hash_grams(scheme: KeyScheme, seed: int) -> pl.DataFrame:
        code = pl.col("code") | (VOWEL_BITS if scheme.merges_vowels else 0)
        gram = [
            pl.when(pl.col("start") >= lag).then(code.shift(lag)).otherwise(SENTINEL).alias(str(lag))
            for lag in range(scheme.gram_length)
        ]
        return characters.select("row", key=pl.struct(*gram, scheme.anchor).hash(seed)).unique()

    return pl.concat(hash_grams(scheme, seed) for seed, scheme in enumerate(KEY_SCHEMES))
