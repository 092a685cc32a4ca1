"""The alias finder: a search for similar spellings of a name in both networks."""

from typing import Any

import polars as pl

from datasets.cache import get_or_load
from datasets.models import Dataset
from datasets.storage.identities import read_identity_columns
from linkage.aliases import AliasFinder
from linkage.dataset import KEY_DTYPE, SIDES, conform_to_schema

NAME_FIELDS = ("username", "name")


def find_aliases(dataset: Dataset, name: str, threshold: float, measure: str) -> pl.DataFrame:
    """Return the identities with a name whose similarity to `name` reaches `threshold`, best first.

    The columns are `serial` (the identity's primary key), `field` (its most similar field) and `similarity`.
    """
    frames = []
    for side in SIDES:
        name_index, finder = get_or_load(_build_alias_finder, dataset, side)
        matches = finder.find(name, threshold, measure)
        frames.append(name_index[matches["row"]].with_columns(matches["similarity"]))
    aliases = pl.concat(frames).sort("similarity", "serial", descending=[True, False], maintain_order=True)
    return aliases.unique("serial", keep="first", maintain_order=True)


def attach_identities(dataset: Dataset, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return `rows` with the `identity` of each `serial`, omitting identities that no longer exist."""
    identities = dataset.get_identities().in_bulk([row["serial"] for row in rows])
    return [row | {"identity": identities[row["serial"]]} for row in rows if row["serial"] in identities]


def _build_alias_finder(dataset: Dataset, side: str) -> tuple[pl.DataFrame, AliasFinder]:
    """Return the `field` and `serial` of each name on `side`, and a finder over the names in that order."""
    columns = conform_to_schema(
        read_identity_columns(dataset, side, NAME_FIELDS),
        pl.Schema({"key": KEY_DTYPE, **dict.fromkeys(NAME_FIELDS, pl.String())}),
    )
    names = columns.unpivot(index="key", variable_name="field").drop_nulls()
    name_index = names.select("field", serial=pl.col("key").cast(pl.Int64) + dataset.get_first_pk(side))
    return name_index, AliasFinder(names["value"])
