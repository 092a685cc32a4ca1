"""Per-signal similarity of identity pairs, compared with that of random non-matches.

`linkage.measuring` computes one vector per identity and signal. A similarity is a dot product of two.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.dataset import SIDES, Dataset
from linkage.signals.graph.adjacency import Adjacency
from linkage.signals.registry import EVIDENCE_SPECS
from linkage.signals.text.normalization import fold_accents
from linkage.utils.arrays import Array

SIGNAL_DESCRIPTIONS = {spec.name: spec.description for spec in EVIDENCE_SPECS}
NON_MATCH_SAMPLE_SIZE = 20_000
_PAIR_BATCH_SIZE = 10_000


class SignalMatrix(NamedTuple):
    """The vectors of one network's identities in one signal."""

    vectors: csr_array
    # An identity that has the signal can still have an empty row, if the other network shares no term.
    has_signal: Array


# Indexed by signal name and then by side.
SignalVectors = dict[str, dict[str, SignalMatrix]]


def have_equal_names(dataset: Dataset, pairs: pl.DataFrame) -> pl.Series:
    """Return whether each pair has equal usernames or equal display names, ignoring case and accents."""

    def compare_column(column: str) -> pl.Series:
        source_names = fold_accents(dataset.source.identities[column].gather(pairs["source"]))
        target_names = fold_accents(dataset.target.identities[column].gather(pairs["target"]))
        return (source_names == target_names).fill_null(False)

    return compare_column("username") | compare_column("name")


class Evidence:
    """Compares pairs of identities in each signal that both networks have.

    Parameters
    ----------
    vectors : SignalVectors
        The result of `linkage.measuring.compute_signal_vectors`.
    adjacency : mapping of str to Adjacency
        The adjacency lists of each side.
    links : polars.DataFrame
        The true pairs.
    """

    def __init__(
        self, vectors: SignalVectors, adjacency: Mapping[str, Adjacency], links: pl.DataFrame
    ) -> None:
        self._vectors = vectors
        self._adjacency = adjacency
        self._links = links
        self.signals = list(vectors)
        if links.height and all(len(side.neighbours) for side in adjacency.values()):
            self.signals.append("network")

    def compute_similarities(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Return one column per signal, in [0, 1]. It is null where either identity lacks the signal."""
        return pl.DataFrame([self._compute_similarity(signal, pairs) for signal in self.signals])

    def count_linked_neighbours(self, pairs: pl.DataFrame) -> Array:
        """Count the true pairs that link the neighbourhoods of each source and target in `pairs`."""
        common_counts, _ = self._count_common_links(pairs["source"].to_numpy(), pairs["target"].to_numpy())
        return common_counts.astype(int)

    def get_degrees(self, side: str, keys: pl.Series) -> Array:
        """Return the number of neighbours of each of `keys` in the network `side`."""
        return self._adjacency[side].get_degrees(keys.to_numpy())

    def non_matches(self) -> pl.DataFrame:
        """Sample the similarity of non-matching pairs in each signal, with a fixed seed.

        Returns
        -------
        polars.DataFrame
            The columns `signal` and `similarity`, ascending within each signal. Only identities that have
            the signal are sampled.
        """
        rng = np.random.default_rng(0)
        samples = [pl.DataFrame(schema={"signal": pl.String, "similarity": pl.Float64})]
        for signal in self.signals:
            keys = {side: np.flatnonzero(self._get_signal_mask(signal, side)) for side in SIDES}
            if all(map(len, keys.values())):
                pairs = pl.DataFrame({side: rng.choice(keys[side], NON_MATCH_SAMPLE_SIZE) for side in SIDES})
                pairs = pairs.cast(pl.UInt32).join(self._links, on=SIDES, how="anti")
                sample = self._compute_similarity(signal, pairs).sort().to_frame("similarity")
                samples.append(sample.select(signal=pl.lit(signal), similarity="similarity"))
        return pl.concat(samples)

    def _get_signal_mask(self, signal: str, side: str) -> Array:
        if signal == "network":
            return np.diff(self._adjacency[side].starts) > 0
        return self._vectors[signal][side].has_signal

    def _compute_similarity(self, signal: str, pairs: pl.DataFrame) -> pl.Series:
        results = [np.zeros(0)]
        for batch in pairs.iter_slices(_PAIR_BATCH_SIZE):
            sources = batch["source"].to_numpy()
            targets = batch["target"].to_numpy()
            if signal == "network":
                common_counts, mean_counts = self._count_common_links(sources, targets)
                values = common_counts / np.maximum(mean_counts, 1)
            else:
                matrices = self._vectors[signal]
                values = (matrices["source"].vectors[sources] * matrices["target"].vectors[targets]).sum(
                    axis=1
                )
            is_defined = (
                self._get_signal_mask(signal, "source")[sources]
                & self._get_signal_mask(signal, "target")[targets]
            )
            results.append(np.where(is_defined, values.astype(float).clip(0, 1).round(5), np.nan))
        return pl.Series(signal, np.concatenate(results), nan_to_null=True)

    def _count_common_links(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """Return the number of links adjacent to both identities, and the geometric mean of each one's."""
        source_links = self._find_adjacent_links("source", sources)
        target_links = self._find_adjacent_links("target", targets)
        common_counts = (source_links * target_links).sum(axis=1)
        return common_counts, np.sqrt(source_links.sum(axis=1) * target_links.sum(axis=1))

    def _find_adjacent_links(self, side: str, keys: Array) -> csr_array:
        """Return a `keys` by links matrix that is 1 where the link's endpoint is a neighbour of the key."""
        adjacency = self._adjacency[side]
        size = len(adjacency.starts) - 1
        neighbours = adjacency.concatenate_neighbours(keys)
        starts = np.concatenate([[0], np.cumsum(adjacency.get_degrees(keys))])
        rows = csr_array((np.ones(len(neighbours), np.float32), neighbours, starts), (len(keys), size))
        link_count = self._links.height
        coordinates = (self._links[side].to_numpy(), np.arange(link_count))
        return rows @ csr_array((np.ones(link_count, np.float32), coordinates), (size, link_count))


def compute_percentiles(similarities: pl.DataFrame, non_matches: pl.DataFrame) -> pl.DataFrame:
    """Return, for each of `similarities`, the fraction of `non_matches` that are lower in that signal."""
    columns = []
    for values in similarities:
        reference = non_matches.filter(signal=values.name)["similarity"]
        fractions = reference.search_sorted(values.fill_null(0), "left") / max(len(reference), 1)
        is_defined = values.is_not_null() & (len(reference) > 0)
        columns.append(pl.select(pl.when(is_defined).then(fractions)).to_series().alias(values.name))
    return pl.DataFrame(columns)
