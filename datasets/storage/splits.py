"""The files of a dataset's splits. Each is a table of pairs of keys with their roles."""

import polars as pl

import linkage
from datasets.models import Dataset, Split
from datasets.storage import files
from datasets.storage.identities import KeyMapping
from linkage.dataset import NO_SPLIT, PAIRS_SCHEMA, SIDES


def get_split_file_name(dataset: Dataset, row: Split) -> str:
    """Return the storage name of the split `row` in the revision of `dataset`."""
    return f"{dataset.revision_prefix}/splits/{row.pk}.parquet"


def write_split(dataset: Dataset, row: Split, split: linkage.Split) -> None:
    """Store `split` as the file of `row`, and set the pair counts of `row` without saving it."""
    files.write_frame(get_split_file_name(dataset, row), split.to_roles())
    row.training_pairs = split.training.height
    row.listed_test_pairs = None if split.test_list is None else split.test_list.height


def read_split_roles(dataset: Dataset, row: Split) -> pl.DataFrame:
    """Return the pairs of keys in the split `row`, each with its role."""
    return files.scan_frame(get_split_file_name(dataset, row)).collect()


def read_split(dataset: Dataset, name: str, key_mapping: KeyMapping | None = None) -> linkage.Split | None:
    """Return the split `name`, or None for NO_SPLIT. It has positions with `key_mapping`, and else keys."""
    if name == NO_SPLIT:
        return None
    row = dataset.splits.get(name=name)
    roles = read_split_roles(dataset, row)
    if key_mapping:
        roles = key_mapping.to_positions(roles)
    split = linkage.Split.from_roles(name, roles)
    if row.listed_test_pairs == 0:
        # An erasure emptied the test list. That differs from a split that never had one.
        return linkage.Split(name, split.training, split.training.clear(), split.validation)
    return split


def read_listed_pairs(dataset: Dataset) -> pl.DataFrame:
    """Return the pairs of all splits, which count as true pairs even if the truth does not list them."""
    roles = (read_split_roles(dataset, row).select(SIDES) for row in dataset.splits.all())
    return pl.concat([PAIRS_SCHEMA.to_frame(), *roles]).unique()
