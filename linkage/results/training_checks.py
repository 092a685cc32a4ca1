"""Select the split that a solution trained on by its pairs, and reject training on test pairs."""

from collections.abc import Iterable, Mapping

import polars as pl

from linkage.dataset import NO_SPLIT, SIDES, VALIDATION_SUFFIX, Dataset, resolve_split_name
from linkage.exceptions import InputError, quote_value
from linkage.training_record import TrainingRecord, compute_fingerprint

# The ids of each split's training pairs, by the name of the split.
TrainingBySplit = Mapping[str, pl.DataFrame]

_MISSING_SPLIT_HINT = (
    "Add the split that it trained on to the dataset, or run the method again on this dataset."
)


class TrainingOverlapError(InputError):
    """A solution trained on test pairs, or on pairs that cannot be determined."""


def get_training_by_split(dataset: Dataset, requested: str | None = None) -> TrainingBySplit:
    """Return the ids of the training pairs of each split, and of a `requested` validation split."""
    splits = dict(dataset.splits)
    if requested and requested.endswith(VALIDATION_SUFFIX) and (split := dataset.get_split(requested)):
        splits[requested] = split
    return {name: dataset.with_ids(split.training) for name, split in splits.items()}


def find_matching_splits(record: TrainingRecord, splits: TrainingBySplit) -> list[str]:
    """Return the names of the `splits` that have exactly the training pairs of `record`."""
    return [name for name, pairs in splits.items() if compute_fingerprint(pairs) == record.fingerprint]


def select_split(
    records: Iterable[TrainingRecord | None], splits: TrainingBySplit, requested: str | None
) -> str:
    """Return `requested`, or else the only split with the pairs of one of `records`, or else the default."""
    if not requested:
        for record in records:
            if record and not record.is_empty and len(names := find_matching_splits(record, splits)) == 1:
                return names[0]
    return resolve_split_name(list(splits), requested) or NO_SPLIT


def get_recorded_pairs(record: TrainingRecord, splits: TrainingBySplit) -> pl.DataFrame:
    """Return the pairs of `record`, which are looked up in `splits` if it has only their fingerprint."""
    if record.pairs is not None:
        return record.pairs
    if not (names := find_matching_splits(record, splits)):
        raise TrainingOverlapError(
            "The solution's training_fingerprint matches no split of this dataset, so it may have trained on "
            f"test pairs. {_MISSING_SPLIT_HINT}"
        )
    return splits[names[0]]


def check_no_test_overlap(
    record: TrainingRecord, splits: TrainingBySplit, split_name: str, test_pairs: pl.DataFrame
) -> None:
    """Raise InputError if a pair of `record` shares an identity with the ids in `test_pairs`."""
    if record.is_empty:
        return
    pairs = get_recorded_pairs(record, splits)
    is_seen = pl.any_horizontal(pl.col(side).is_in(pairs[side].implode()) for side in SIDES)
    if not (overlap_count := test_pairs.filter(is_seen).height):
        return
    names = find_matching_splits(record, splits)
    hint = (
        f"Its training pairs are those of the split {quote_value(names[0])}."
        if names
        else _MISSING_SPLIT_HINT
    )
    raise TrainingOverlapError(
        f"The solution trained on {overlap_count:,} of the {test_pairs.height:,} test pairs of the split "
        f"{quote_value(split_name)}, or on their identities, so it cannot be scored under that split. {hint}"
    )
