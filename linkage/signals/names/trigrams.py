"""Trigram vectors of names, weighted by count divided by document frequency. This module needs no scipy."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.signals.text.normalization import fold_case


class TrigramVectors(NamedTuple):
    """Unit-norm rows in CSR layout. Trigrams are numbered, and sorted in each row, by ascending frequency."""

    starts: NDArray[np.int64]
    grams: NDArray[np.uint32]
    weights: NDArray[np.float64]
    counts: NDArray[np.int64]
    # For each trigram, the number of names that contain it.
    frequencies: NDArray[np.int64]

    def slice_rows(self, start: int, end: int) -> TrigramVectors:
        """Return the rows in `range(start, end)`."""
        entries = slice(self.starts[start], self.starts[end])
        starts = self.starts[start : end + 1] - self.starts[start]
        return TrigramVectors(
            starts, self.grams[entries], self.weights[entries], self.counts[entries], self.frequencies
        )


def build_trigram_vectors(names: pl.Series) -> TrigramVectors:
    """Vectorise the case-folded `names`. A missing name gives an empty row."""
    rows, codes = _extract_trigrams(fold_case(names.fill_null("")))
    distinct = np.sort(pl.Series(codes).unique().to_numpy())
    grams = pl.Series(codes).replace_strict(distinct, np.arange(len(distinct), dtype=np.uint32)).to_numpy()

    # Sorting (row, gram) packed into one integer is several times faster than sorting two columns.
    entries = np.sort(rows << 32 | grams)
    frequencies = np.bincount(entries[_find_run_starts(entries)] & 0xFFFFFFFF, minlength=len(distinct))
    frequency_order = np.argsort(frequencies, kind="stable")
    entries = np.sort(rows << 32 | np.argsort(frequency_order)[grams])
    frequencies = frequencies[frequency_order]

    run_starts = _find_run_starts(entries)
    counts = np.diff(run_starts, append=len(entries))
    entries = entries[run_starts]
    rows = entries >> 32
    grams = (entries & 0xFFFFFFFF).astype(np.uint32)
    weights = counts / frequencies[grams]
    norms = np.sqrt(np.bincount(rows, weights * weights, len(names)))
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=len(names)))])
    return TrigramVectors(starts, grams, weights / norms[rows], counts, frequencies)


def _extract_trigrams(names: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each trigram's row, and its code points packed into an integer. Shorter names are padded."""
    non_empty_rows = (names != "").arg_true()
    padded = names.gather(non_empty_rows).str.pad_end(3, "\0")
    lengths = padded.str.len_chars().to_numpy().astype(np.int64)
    code_points = np.frombuffer(padded.str.join("").item().encode("utf-32-le"), np.uint32).astype(np.int64)
    is_trigram_start = np.ones(len(code_points), bool)
    end_offsets = np.cumsum(lengths)
    is_trigram_start[end_offsets - 1] = False
    is_trigram_start[end_offsets - 2] = False
    codes = (code_points[:-2] << 42 | code_points[1:-1] << 21 | code_points[2:])[is_trigram_start[:-2]]
    return np.repeat(non_empty_rows.to_numpy().astype(np.int64), lengths - 2), codes


def _find_run_starts(sorted_values: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(sorted_values, prepend=-1))
