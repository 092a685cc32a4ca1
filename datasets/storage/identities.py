"""Convert between Identity rows and the identity frames of `linkage`, and between keys and positions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.db.models import TextField
from django.db.models.functions import Cast

from datasets.db import read_rows
from datasets.models import Dataset, Identity
from datasets.models.dataset import KEYS_PER_SIDE
from linkage import Network
from linkage.dataset import KEY_DTYPE, PROFILE_SCHEMA, SIDES, conform_to_schema

_TEXT_COLUMNS = ("username", "name", "bio", "location", "image")


@dataclass(frozen=True)
class KeyMapping:
    """Maps stored keys to the positions that `linkage` uses. The two differ after an erasure."""

    by_side: dict[str, pl.Series]

    def to_positions(self, frame: pl.DataFrame, **sides_by_column: str) -> pl.DataFrame:
        """Convert the key columns in `sides_by_column` (default: `source` and `target`) to positions."""
        return frame.with_columns(
            self.by_side[side].search_sorted(frame[column]).cast(KEY_DTYPE).alias(column)
            for column, side in (sides_by_column or {side: side for side in SIDES}).items()
            if self._has_gaps(side)
        )

    def from_positions(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Convert the columns `source` and `target` of `pairs` from positions to keys."""
        return pairs.with_columns(
            self.by_side[side].gather(pairs[side]).alias(side) for side in SIDES if self._has_gaps(side)
        )

    def _has_gaps(self, side: str) -> bool:
        keys = self.by_side[side]
        return len(keys) > 0 and keys[-1] != len(keys) - 1


def get_populated_columns(network: Network) -> list[str]:
    """Return the profile columns of the Identity table for which `network` has at least one value."""
    columns = [column for column in _TEXT_COLUMNS if network.identities[column].count()]
    if network.attributes or network.identities["groups"].count():
        columns.append("extra")
    return columns


def build_identity_rows(
    dataset: Dataset, side: str, network: Network, image_digests: dict[str, str]
) -> pl.DataFrame:
    """Return the identities of `network` as rows of the Identity table, for `insert_rows`."""
    columns = get_populated_columns(network)
    expressions = [pl.col(column).fill_null("") for column in columns if column != "extra"]
    if "extra" in columns:
        attributes = pl.DataFrame([network.identities[name] for name in network.attributes])
        attribute_fields = [pl.lit(attributes.to_struct("attributes"))] if attributes.width else []
        expressions.append(pl.struct("groups", *attribute_fields).struct.json_encode().alias("extra"))
    if image_digests:
        digest = pl.col("image").replace_strict(image_digests, default="").fill_null("")
        expressions.append(digest.alias("picture"))
    return network.identities.select(
        "id",
        *expressions,
        serial=pl.int_range(pl.len(), dtype=pl.Int64) + dataset.get_first_pk(side),
        dataset_id=pl.lit(dataset.pk.hex),
        side=pl.lit(side),
    )


def read_identity_columns(dataset: Dataset, side: str, columns: Iterable[str]) -> pl.DataFrame:
    """Return the `key` and `id` of each identity on `side`, and those of `columns` that are populated."""
    populated_columns = [column for column in dataset.networks[side]["columns"] if column in columns]
    text_columns = ["id", *("extra_text" if column == "extra" else column for column in populated_columns)]
    identities = dataset.get_identities(side).annotate(extra_text=Cast("extra", TextField()))
    frame = read_rows(identities, {"serial": pl.Int64, **dict.fromkeys(text_columns, pl.String)})
    key = (pl.col("serial") % KEYS_PER_SIDE).cast(KEY_DTYPE)
    return frame.select(pl.col(text_columns).replace("", None), key=key)


def read_profiles(dataset: Dataset, side: str) -> tuple[pl.DataFrame, pl.Series]:
    """Return the `Network.identities` frame of `side`, and the key of each of its rows."""
    frame = read_identity_columns(dataset, side, [*_TEXT_COLUMNS, "extra"])
    attributes = []
    if "extra_text" in frame.columns:
        attribute_dtypes = {name: pl.String for name, _ in dataset.networks[side]["attributes"]}
        attribute_fields = {"attributes": pl.Struct(attribute_dtypes)} if attribute_dtypes else {}
        extra_dtype = pl.Struct({"groups": PROFILE_SCHEMA["groups"], **attribute_fields})
        extra = frame["extra_text"].str.json_decode(extra_dtype)
        frame = frame.with_columns(extra.struct.field("groups"))
        if attribute_dtypes:
            attributes = extra.struct.field("attributes").struct.unnest().get_columns()
    return conform_to_schema(frame, PROFILE_SCHEMA).hstack(attributes), frame["key"]


def get_identities_by_key(dataset: Dataset, side: str, keys: Iterable[int]) -> dict[int, Identity]:
    """Return the identities on `side` that have one of `keys`, by key."""
    first_pk = dataset.get_first_pk(side)
    identities = Identity.objects.in_bulk({first_pk + key for key in keys})
    return {identity.key: identity for identity in identities.values()}


def attach_identities(dataset: Dataset, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return `rows` with the keys in `source` and `target` replaced by Identity objects, in two queries."""
    for side in SIDES:
        keys = (row[side] for row in rows if row.get(side) is not None)
        identities = get_identities_by_key(dataset, side, keys)
        rows = [{**row, side: identities.get(row[side])} if side in row else row for row in rows]
    return rows


def read_ids(dataset: Dataset) -> tuple[dict[str, pl.Series], KeyMapping]:
    """Return the ids on each side in order of position, and the mapping from keys to those positions."""
    frames = {side: read_identity_columns(dataset, side, []) for side in SIDES}
    ids = {side: frame["id"] for side, frame in frames.items()}
    return ids, KeyMapping({side: frame["key"] for side, frame in frames.items()})


def replace_keys_with_ids(dataset: Dataset, pairs: pl.DataFrame) -> pl.DataFrame:
    """Return `pairs` with the keys in `source` and `target` replaced by the identities' ids."""
    ids, key_mapping = read_ids(dataset)
    positions = key_mapping.to_positions(pairs)
    return positions.with_columns(ids[side].gather(positions[side]).alias(side) for side in SIDES)
