"""Select the pairs that rankers train on, and build each pair's lists of competing candidates."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from linkage.methods.fusion.calibration import CandidateLists
from linkage.methods.fusion.packed_pairs import unpack_pairs
from linkage.utils.arrays import Array

FOLD_COUNT = 5
# With fewer pairs, nothing is trained.
MIN_PAIRS = 10
# More pairs would only add time.
MAX_PAIRS = 2000


class TrainingExamples(NamedTuple):
    """Holds a row per candidate in the list of a training pair's source, or in that of its target."""

    features: Array
    # Added to the log odds: the log probability that the candidate is available, and its log sampling weight.
    offsets: Array
    # Twice the index of the training pair, plus 1 for the list of its target.
    list_ids: Array
    is_true: Array

    @classmethod
    def from_batches(cls, batches: list[TrainingExamples]) -> TrainingExamples:
        """Concatenate the rows of `batches`."""
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def filter_rows(self, mask: Array) -> TrainingExamples:
        """Return the rows that `mask` selects."""
        return TrainingExamples(*(column[mask] for column in self))

    @property
    def folds(self) -> Array:
        return self.list_ids // 2 % FOLD_COUNT

    @property
    def lists(self) -> CandidateLists:
        return CandidateLists(self.list_ids, self.is_true)


class TrainingPairs:
    """Holds a one-to-one random sample of `pairs`, assigned to FOLD_COUNT folds in rotation."""

    def __init__(self, pairs: Array, sizes: tuple[int, int], rng: Generator) -> None:
        pairs = rng.permutation(pairs)
        for side in (0, 1):
            _, first_indices = np.unique(unpack_pairs(pairs)[side], return_index=True)
            pairs = pairs[np.sort(first_indices)]
        self.pairs = pairs[: MAX_PAIRS if len(pairs) >= MIN_PAIRS else 0]
        self.folds = np.arange(len(self.pairs)) % FOLD_COUNT
        self._index_by_key = [np.full(size, -1, np.int32) for size in sizes]
        for index_by_key, keys in zip(self._index_by_key, unpack_pairs(self.pairs), strict=True):
            index_by_key[keys] = np.arange(len(keys))

    def __len__(self) -> int:
        return len(self.pairs)

    def get_pair_indices(self, pairs: Array) -> tuple[Array, Array]:
        """Return, for the sources and the targets of `pairs`, the index of their training pair, or -1."""
        sources, targets = unpack_pairs(pairs)
        return self._index_by_key[0][sources], self._index_by_key[1][targets]

    def get_folds(self, pairs: Array) -> Array:
        """Return the fold that a ranker must not have trained on to score each of `pairs`, or -1."""
        source_indices, target_indices = self.get_pair_indices(pairs)
        indices = np.where(source_indices >= 0, source_indices, target_indices)
        return np.where(indices >= 0, indices % FOLD_COUNT, -1)

    def filter_incident_pairs(self, pairs: Array) -> Array:
        """Return those of `pairs` that share an identity with a training pair."""
        return pairs[np.maximum(*self.get_pair_indices(pairs)) >= 0]

    def build_examples(
        self, pairs: Array, features: Array, offsets: tuple[Array, Array] | None = None
    ) -> TrainingExamples:
        """Return an example for each endpoint of `pairs` that belongs to a training pair."""
        indices = self.get_pair_indices(pairs)
        offsets = offsets or (np.zeros(len(pairs)), np.zeros(len(pairs)))
        examples_by_side = [
            TrainingExamples(features, offsets[side], 2 * indices[side] + side, indices[0] == indices[1])
            for side in (0, 1)
        ]
        return TrainingExamples.from_batches(
            [examples.filter_rows(examples.list_ids >= 0) for examples in examples_by_side]
        )
