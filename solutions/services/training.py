"""Checks of the pairs that an uploaded solution trained on, and the training records of stored solutions."""

import polars as pl

from datasets.models import Dataset
from datasets.storage.identities import read_ids
from datasets.truth.splits import load_split, parse_confirmed_version
from linkage import METHODS, InputError
from linkage.dataset import NO_SPLIT, RANKINGS_SCHEMA, SIDES
from linkage.exceptions import quote_value
from linkage.results.training_checks import check_no_test_overlap, get_recorded_pairs, select_split
from linkage.training_record import ID_PAIRS_SCHEMA, TrainingRecord
from solutions.models import Solution
from solutions.selectors import get_split_names, resolve_training_split
from solutions.services.evaluation import get_evaluation_set, scan_rankings

# The key of `Solution.run` that marks an upload whose training pairs were verified.
VERIFIED_KEY = "has_training_record"


class _IdLookup:
    """Converts the stored pairs of one dataset to ids, reading the ids only once."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.ids, self.key_mapping = read_ids(dataset)

    def convert_pairs(self, pairs: pl.DataFrame) -> pl.DataFrame:
        positions = self.key_mapping.to_positions(pairs)
        return pl.DataFrame({side: self.ids[side].gather(positions[side]) for side in SIDES})

    def read_training_pairs(self, split_name: str) -> pl.DataFrame:
        split = load_split(self.dataset, split_name)
        return self.convert_pairs(split.training) if split else ID_PAIRS_SCHEMA.to_frame()


def resolve_recorded_split(dataset: Dataset, record: TrainingRecord, requested_split: str | None) -> str:
    """Return the split to rank a solution with `record` under, or raise InputError if it saw other pairs.

    The split must contain every recorded pair, because a curator could later make any other a test pair.
    """
    if requested_split and parse_confirmed_version(resolve_training_split(dataset, requested_split)):
        # Training on all confirmed pairs leaves no test pairs.
        return requested_split
    lookup = _IdLookup(dataset)
    splits = {name: lookup.read_training_pairs(name) for name in get_split_names(dataset)}
    split = select_split([record], splits, requested_split)
    if record.is_empty:
        return split
    test_pairs = lookup.convert_pairs(get_evaluation_set(dataset, split).test_pairs)
    check_no_test_overlap(record, splits, split, test_pairs)
    # The pairs of erased identities are in no split, and can never be tested.
    is_known = [pl.col(side).is_in(lookup.ids[side].implode()) for side in SIDES]
    known_pairs = get_recorded_pairs(record, splits).filter(is_known)
    if extra_count := known_pairs.join(splits.get(split, known_pairs.clear()), on=SIDES, how="anti").height:
        raise InputError(
            f"The solution trained on {extra_count:,} pairs that are not training pairs of the split "
            f"{quote_value(split)} on this server. Add the split that it trained on to the dataset."
        )
    return split


def has_used_training(solution: Solution) -> bool:
    """Return whether the scores of `solution` may depend on the training pairs of its split."""
    method = METHODS.get(solution.method)
    return solution.trained_on != NO_SPLIT and (method is None or method.uses_training)


def build_training_record(solution: Solution) -> TrainingRecord:
    """Return the training record of the stored `solution`."""
    split = solution.trained_on if has_used_training(solution) else NO_SPLIT
    pairs = _IdLookup(solution.dataset).read_training_pairs(split)
    return TrainingRecord.from_pairs(pairs, solution.run.get("details"))


def find_original_record(upload: Solution, rankings: pl.DataFrame) -> TrainingRecord | None:
    """Return the training record of a stored solution with the same `rankings`, if `upload` is a copy of one.

    A split that an uploader merely declared is not evidence: one untrained file may be added under several.
    """
    for solution in upload.dataset.solutions.filter(is_ready=True, rows=rankings.height):
        is_known = solution.method or VERIFIED_KEY in solution.run or "rank_offset" in solution.parameters
        if is_known and has_used_training(solution):
            stored = scan_rankings(solution).select(RANKINGS_SCHEMA.names()).collect()
            if stored.sort(SIDES).equals(rankings.select(RANKINGS_SCHEMA.names()).sort(SIDES)):
                return build_training_record(solution)
    return None
