"""Load a stored dataset as a `linkage.Dataset`."""

from dataclasses import replace
from typing import Any

import polars as pl

import linkage
from datasets.models import Dataset
from datasets.storage.identities import KeyMapping
from datasets.storage.networks import TABLE_KEY_COLUMNS, read_network
from datasets.storage.splits import read_listed_pairs, read_split
from datasets.truth.history import get_scoring_truth, get_truth
from linkage.dataset import SIDES, TRUTH_SCHEMA, conform_to_schema


def load_dataset(dataset: Dataset, profiles_only: bool = False) -> tuple[linkage.Dataset, KeyMapping]:
    """Return the content of `dataset` and its key mapping. `profiles_only` omits edges, posts and vectors."""
    networks = {}
    keys = {}
    for side in SIDES:
        networks[side], keys[side] = read_network(dataset, side, () if profiles_only else TABLE_KEY_COLUMNS)
    key_mapping = KeyMapping(keys)
    source, target = (_convert_to_positions(networks[side], side, key_mapping) for side in SIDES)
    split_names = dataset.splits.values_list("name", flat=True)
    splits = {name: split for name in split_names if (split := read_split(dataset, name, key_mapping))}
    # A removed pair is relevant only if a split lists it.
    relevant_pairs = pl.concat([get_truth(dataset).select(SIDES), read_listed_pairs(dataset)])
    truth = get_scoring_truth(dataset).join(relevant_pairs, on=SIDES, how="semi", maintain_order="left")
    truth = key_mapping.to_positions(conform_to_schema(truth, TRUTH_SCHEMA))
    return linkage.Dataset(source, target, truth, splits, dataset.synthetic), key_mapping


def _convert_to_positions(network: linkage.Network, side: str, key_mapping: KeyMapping) -> linkage.Network:
    tables: dict[str, Any] = {
        table: key_mapping.to_positions(getattr(network, table), **dict.fromkeys(key_columns, side))
        for table, key_columns in TABLE_KEY_COLUMNS.items()
    }
    return replace(network, **tables)
