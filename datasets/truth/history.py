"""Read the ground truth at any version, by replaying its log of changes."""

from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

import polars as pl
from django.db.models import Exists, OuterRef, Q, QuerySet

from datasets.db import read_rows
from datasets.models import Dataset, Pair, PairChange
from linkage import InputError
from linkage.dataset import CONFIRMED, PAIRS_SCHEMA, REJECTED, SIDES

DETAIL_COLUMNS = ("status", "origin", "origin_id", "reason", "decided_by")
DECISION_SCHEMA = pl.Schema({**PAIRS_SCHEMA, **dict.fromkeys(DETAIL_COLUMNS, pl.String())})


class _TruthSnapshot(NamedTuple):
    present: pl.DataFrame
    removed: pl.DataFrame
    confirmed: pl.DataFrame


def get_truth(dataset: Dataset, version: int | None = None) -> pl.DataFrame:
    """Return the truth at `version` (default: the latest) in DECISION_SCHEMA, with null for empty values."""
    if version is None:
        version = dataset.truth_version
    if version > dataset.truth_version:
        raise InputError(f"The truth version must be at most {dataset.truth_version}, got {version}.")
    return _load_snapshot(dataset.pk, dataset.revision, version).present


def get_scoring_truth(dataset: Dataset, version: int | None = None) -> pl.DataFrame:
    """Return the truth at `version` plus its removed pairs as rejected, to exclude them from test lists."""
    truth = get_truth(dataset, version)
    removed = _load_snapshot(dataset.pk, dataset.revision, version or dataset.truth_version).removed
    rejected = removed.with_columns(status=pl.lit(REJECTED), reason=pl.lit("Removed from the truth."))
    return pl.concat([truth, rejected])


def get_confirmed_pairs(dataset: Dataset) -> pl.DataFrame:
    """Return the `source` and `target` keys of the confirmed pairs at the latest version."""
    return _load_snapshot(dataset.pk, dataset.revision, dataset.truth_version).confirmed


def replay_changes(changes: QuerySet[PairChange]) -> pl.DataFrame:
    """Return the truth that results from `changes`, in DECISION_SCHEMA."""
    return _read_last_changes(changes).drop_nulls("status")


def get_version_diff(dataset: Dataset, version: int) -> pl.DataFrame:
    """Return the pairs that `version` changed, with their previous values in columns suffixed `_before`."""
    changes = _read_last_changes(dataset.pair_changes.filter(version=version))
    previous = get_truth(dataset, version - 1)
    return changes.join(previous, on=SIDES, how="left", suffix="_before", maintain_order="left")


def build_conflict_filter() -> Q:
    """Return a filter for the pairs that share an identity with another pair, ignoring rejected pairs."""
    other_pairs = Pair.objects.exclude(status=REJECTED).exclude(pk=OuterRef("pk"))
    has_same_source = Q(Exists(other_pairs.filter(source=OuterRef("source"))))
    has_same_target = Q(Exists(other_pairs.filter(target=OuterRef("target"))))
    return ~Q(status=REJECTED) & (has_same_source | has_same_target)


@lru_cache(maxsize=16)
def _load_snapshot(dataset_id: UUID, revision: int, version: int) -> _TruthSnapshot:
    """Replay the log up to `version`. `revision` is in the cache key, since an erasure rewrites the log."""
    changes = _read_last_changes(PairChange.objects.filter(dataset=dataset_id, version__lte=version))
    return _TruthSnapshot(
        present=changes.drop_nulls("status"),
        removed=changes.filter(pl.col("status").is_null()),
        confirmed=changes.filter(status=CONFIRMED).select(SIDES),
    )


def _read_last_changes(changes: QuerySet[PairChange]) -> pl.DataFrame:
    log = read_rows(changes.order_by("version"), DECISION_SCHEMA)
    return log.unique(SIDES, keep="last").with_columns(pl.col(DETAIL_COLUMNS).replace("", None)).sort(SIDES)
