"""The alias finder: search a list of names for similar spellings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linkage.exceptions import InputError
from linkage.signals.names.ndist import DEFAULT_MEASURE, MEASURES, compute_pair_similarities, pack_names

__all__ = ["DEFAULT_MEASURE", "DEFAULT_THRESHOLD", "MEASURES", "AliasFinder", "find_aliases"]

DEFAULT_THRESHOLD = 0.75
Names = pl.Series | Sequence[str | None]


class AliasFinder:
    """An index of names for repeated searches. It is immutable, so threads may share it.

    Parameters
    ----------
    names : polars.Series or sequence of str
        The names to search. Missing and empty names never match.
    ignore_spaces : bool
        Whether to remove whitespace before comparing names.
    """

    def __init__(self, names: Names, ignore_spaces: bool = False) -> None:
        self._ignore_spaces = ignore_spaces
        self._names = pack_names(pl.Series(names, dtype=pl.String), ignore_spaces)
        self._rows = self._names.argsort_by_length()
        self._lengths = self._names.lengths[self._rows]

    def find(
        self, name: str, threshold: float = DEFAULT_THRESHOLD, measure: str = DEFAULT_MEASURE
    ) -> pl.DataFrame:
        """Find every indexed name whose similarity to `name` is at least `threshold`.

        Parameters
        ----------
        name : str
            The query. An empty query matches nothing.
        threshold : float
            The minimum similarity, in [0, 1].
        measure : str
            A key of `MEASURES`.

        Returns
        -------
        polars.DataFrame
            The `row` and `similarity` of each match, best first.

        Raises
        ------
        InputError
            If `threshold` is out of range or `measure` is unknown.
        """
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold must be in [0, 1], got {threshold}.")
        # JSON can contain a lone surrogate, which polars rejects.
        query = pack_names(pl.Series([name.encode(errors="replace").decode()]), self._ignore_spaces)
        length = len(query.codes)
        # Each character of length difference costs one edit, which bounds the similarity.
        upper_bounds = np.minimum(self._lengths, length) / np.maximum(self._lengths, length)
        rows = self._rows[(upper_bounds >= threshold) & (length > 0)]
        similarities = compute_pair_similarities(query, np.zeros_like(rows), self._names, rows, measure)
        candidates = pl.DataFrame({"row": rows, "similarity": similarities})
        matches = candidates.filter(pl.col("similarity") >= threshold)
        return matches.sort("similarity", "row", descending=[True, False])


def find_aliases(
    name: str, names: Names, threshold: float = DEFAULT_THRESHOLD, measure: str = DEFAULT_MEASURE
) -> pl.DataFrame:
    """Search `names` once for spellings similar to `name`. Use `AliasFinder` for repeated searches.

    Parameters
    ----------
    name : str
        The query. An empty query matches nothing.
    names : polars.Series or sequence of str
        The names to search. Missing and empty names never match.
    threshold : float
        The minimum similarity, in [0, 1].
    measure : str
        A key of `MEASURES`.

    Returns
    -------
    polars.DataFrame
        The `row` and `similarity` of each match, best first.

    Raises
    ------
    InputError
        If `threshold` is out of range or `measure` is unknown.
    """
    return AliasFinder(names).find(name, threshold, measure)
