"""Edit distances between names over n-grams: Levenshtein, N-DIST and A-N-DIST."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.exceptions import InputError, quote_value
from linkage.signals.names.ndist_encoding import MAX_NAME_LENGTH, SENTINEL, VOWELS
from linkage.signals.text.normalization import fold_case


class DistanceMeasure(NamedTuple):
    """A variant of the n-gram edit distance."""

    title: str
    gram_length: int
    # Whether substituting one vowel for another costs half an edit.
    discounts_vowels: bool


MEASURES = {
    "andist-bi": DistanceMeasure("A-N-DIST, bigrams", 2, True),
    "andist-tri": DistanceMeasure("A-N-DIST, trigrams", 3, True),
    "ndist-bi": DistanceMeasure("N-DIST, bigrams", 2, False),
    "ndist-tri": DistanceMeasure("N-DIST, trigrams", 3, False),
    "levenshtein": DistanceMeasure("Levenshtein", 1, False),
}
DEFAULT_MEASURE = "andist-bi"


def get_measure(name: str) -> DistanceMeasure:
    """Return `MEASURES[name]`, or raise InputError if `name` is unknown."""
    if name not in MEASURES:
        raise InputError(f"measure must be one of {', '.join(MEASURES)}, got {quote_value(name)}.")
    return MEASURES[name]


class PackedNames(NamedTuple):
    """The character codes of name i are `codes[starts[i] : starts[i + 1]]`. A missing name is empty."""

    starts: NDArray[np.int64]
    codes: NDArray[np.int32]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def argsort_by_length(self) -> NDArray[np.uint32]:
        """Return the indices of the non-empty names, shortest first. The kernel is fastest in this order."""
        order = np.argsort(self.lengths, kind="stable").astype(np.uint32)
        return order[self.lengths[order] > 0]


def pack_names(names: pl.Series, ignore_spaces: bool = False) -> PackedNames:
    """Case-fold `names`, truncate them to `MAX_NAME_LENGTH`, and encode them for the kernel."""
    folded = fold_case(names.cast(pl.String).fill_null(""))
    if ignore_spaces:
        folded = folded.str.replace_all(r"\s", "")
    folded = folded.str.head(MAX_NAME_LENGTH)
    code_points = np.frombuffer(folded.str.join("").item().encode("utf-32-le"), np.int32)
    codes = (code_points + 2) * SENTINEL
    for index, vowel in enumerate(VOWELS):
        codes[code_points == ord(vowel)] = index
    lengths = folded.str.len_chars().to_numpy().astype(np.int64)
    return PackedNames(np.concatenate([[0], np.cumsum(lengths)]), codes)


def compute_pair_similarities(
    left: PackedNames,
    left_rows: NDArray[np.uint32],
    right: PackedNames,
    right_rows: NDArray[np.uint32],
    measure: str = DEFAULT_MEASURE,
) -> NDArray[np.float64]:
    """Return 1 - distance / maximum length for each pair (`left_rows[i]`, `right_rows[i]`).

    It is fastest if equal `left_rows` are adjacent.
    """
    from linkage.signals.names._ndist_kernel import compare_pairs

    _, gram_length, discounts_vowels = get_measure(measure)
    # Copies always have the same numba array type, so the kernel is compiled only once.
    left_rows = np.array(left_rows, np.uint32)
    right_rows = np.array(right_rows, np.uint32)
    return compare_pairs(*left, left_rows, *right, right_rows, gram_length, discounts_vowels)


def compute_similarity(left: str, right: str, measure: str = DEFAULT_MEASURE) -> float:
    """Return the similarity of the names `left` and `right` under `measure`, in [0, 1]."""
    names = pack_names(pl.Series([left, right]))
    rows = np.arange(2, dtype=np.uint32)
    return float(compute_pair_similarities(names, rows[:1], names, rows[1:], measure)[0])


def compute_distance(left: str, right: str, measure: str = DEFAULT_MEASURE) -> float:
    """Return the edit distance between the names `left` and `right` under `measure`."""
    max_length = int(pack_names(pl.Series([left, right])).lengths.max())
    return (1 - compute_similarity(left, right, measure)) * max_length
