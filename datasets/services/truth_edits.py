"""Edits of the ground truth that refer to identities by id instead of by key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from django.db import transaction

from accounts.models import Researcher
from datasets.models import Dataset, Identity, TruthVersion
from datasets.truth.changes import apply_decisions, build_decisions_frame, propose_pairs
from datasets.truth.conflicts import check_pairs_unchanged
from linkage.dataset import SIDES
from linkage.exceptions import InputError, quote_value


@dataclass(frozen=True)
class EditResult:
    """The truth version after an edit, and the number of pairs that the edit changed."""

    truth_version: int
    changed: int

    @classmethod
    def from_version(cls, dataset: Dataset, version: TruthVersion | None) -> Self:
        """Describe the edit of `dataset` that created `version`, which is None if nothing changed."""
        return cls(version.number, version.changes) if version else cls(dataset.truth_version, 0)


def resolve_identity(dataset: Dataset, side: str, id: str) -> Identity:
    """Return the identity `id` of `side`, or raise `InputError` if `dataset` has no such identity."""
    try:
        return dataset.get_identity(side, id)
    except Identity.DoesNotExist:
        raise InputError(f"{quote_value(id)} is not an id of the {side} network.") from None


@transaction.atomic
def decide_pairs_by_id(
    researcher: Researcher,
    dataset: Dataset,
    pairs: Iterable[Mapping[str, Any]],
    base_version: int | None = None,
) -> EditResult:
    """Apply the `status` and `reason` of each of `pairs` to `dataset`, as one truth version.

    Raise StaleEditError if one of them changed after `base_version`.
    """
    dataset = dataset.lock_row()
    decisions = _build_keyed_frame(dataset, pairs)
    if base_version:
        check_pairs_unchanged(dataset, decisions, base_version)
    version = apply_decisions(researcher, dataset, decisions)
    return EditResult.from_version(dataset, version)


@transaction.atomic
def propose_pairs_by_id(
    researcher: Researcher, dataset: Dataset, pairs: Iterable[Mapping[str, Any]], summary: str
) -> EditResult:
    """Propose `pairs` for the truth of `dataset`, as one version described by `summary`."""
    dataset = dataset.lock_row()
    version = propose_pairs(researcher, dataset, _build_keyed_frame(dataset, pairs), summary)
    return EditResult.from_version(dataset, version)


def _build_keyed_frame(dataset: Dataset, pairs: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Replace the ids in `pairs` with keys. The caller locks `dataset`, so that no erasure intervenes."""
    return build_decisions_frame(
        {**pair, **{side: resolve_identity(dataset, side, pair[side]).key for side in SIDES}}
        for pair in pairs
    )
