"""The truth with the splits' pairs, and the splits that train on all confirmed pairs of a version."""

import re

import polars as pl

import linkage
from datasets.models import Dataset
from datasets.storage.splits import read_listed_pairs, read_split
from datasets.truth.history import get_scoring_truth, get_truth
from linkage.dataset import ALL_CONFIRMED, SIDES, add_listed_pairs


def format_confirmed_split_name(version: int) -> str:
    """Return the name of the split, not stored, that trains on all confirmed pairs of the truth `version`."""
    # A stored split is named after a file, so its name has no slash.
    return f"{ALL_CONFIRMED}/v{version}"


def parse_confirmed_version(name: str) -> int | None:
    """Return the version in a result of `format_confirmed_split_name`, or None for any other `name`."""
    match = re.fullmatch(rf"{ALL_CONFIRMED}/v([1-9][0-9]{{0,8}})", name)
    return int(match[1]) if match else None


def read_known_truth(dataset: Dataset, version: int | None = None) -> pl.DataFrame:
    """Return the truth at `version`, and as confirmed pairs those that only a split has ever listed."""
    listed_pairs = read_listed_pairs(dataset).join(get_scoring_truth(dataset), on=SIDES, how="anti")
    return add_listed_pairs(get_truth(dataset, version), listed_pairs)


def load_split(dataset: Dataset, name: str) -> linkage.Split | None:
    """Return the keys of the split that a solution's `trained_on` can `name`, or None for NO_SPLIT."""
    if version := parse_confirmed_version(name):
        return linkage.Split.from_confirmed_pairs(name, read_known_truth(dataset, version))
    return read_split(dataset, name)
