"""Change the ground truth. Each call creates one version, or none if it changes nothing."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

import polars as pl
from django.db import transaction

from accounts.models import Researcher
from accounts.services import audit
from datasets.db import insert_rows, read_rows
from datasets.models import Dataset, Pair, PairChange, TruthVersion
from datasets.signals import truth_changed
from datasets.storage.splits import read_listed_pairs
from datasets.truth.conflicts import check_pairs_unchanged
from datasets.truth.history import DECISION_SCHEMA, DETAIL_COLUMNS, get_version_diff, replay_changes
from linkage import InputError
from linkage.dataset import PAIRS_SCHEMA, PROPOSED, SIDES, conform_to_schema
from linkage.results.evaluation_set import REVIEW_ORIGINS

_KEYS_PER_QUERY = 500


@transaction.atomic
def apply_decisions(
    researcher: Researcher | None, dataset: Dataset, decisions: pl.DataFrame, summary: str = ""
) -> TruthVersion | None:
    """Set each pair of `decisions` to its `status`, or remove the pair if that is null.

    An existing pair retains its origin. It also retains its reason, unless its status changes or `decisions`
    provides a reason. Return the new version, or None if nothing changed.
    """
    dataset = dataset.lock_row()
    decisions = conform_to_schema(decisions, DECISION_SCHEMA).unique(SIDES, keep="last", maintain_order=True)
    current = _read_current_truth(dataset, decisions)
    joined = decisions.join(current, on=SIDES, how="left", suffix="_current", maintain_order="left")
    is_new = pl.col("status_current").is_null()
    has_same_status = pl.col("status").eq_missing(pl.col("status_current"))
    # A target that a curator selects instead of a reviewed one must not become a test pair either.
    reviewed = current.filter(pl.col("origin").is_in(REVIEW_ORIGINS)).unique("source", keep="first")
    joined = joined.join(
        reviewed.select("source", review_origin="origin"), on="source", how="left", maintain_order="left"
    )
    new_origin = pl.coalesce("origin", "review_origin", pl.lit("curator"))
    changes = joined.with_columns(
        origin=pl.when(is_new).then(new_origin).otherwise("origin_current"),
        origin_id=pl.when(is_new).then("origin_id").otherwise("origin_id_current"),
        reason=pl.coalesce("reason", pl.when(has_same_status).then("reason_current")).replace("", None),
        decided_by=pl.lit(researcher.username if researcher else None, pl.String),
    ).filter(~has_same_status | (~is_new & pl.col("reason").ne_missing(pl.col("reason_current"))))
    if changes.is_empty():
        return None
    return _publish_version(researcher, dataset, changes, summary or _summarise_changes(changes))


@transaction.atomic
def propose_pairs(
    researcher: Researcher | None, dataset: Dataset, pairs: pl.DataFrame, summary: str
) -> TruthVersion | None:
    """Add as proposals those of `pairs` that are in neither the truth nor a split."""
    dataset = dataset.lock_row()
    new_pairs = pairs.join(_read_current_truth(dataset, pairs), on=SIDES, how="anti")
    new_pairs = new_pairs.join(read_listed_pairs(dataset), on=SIDES, how="anti")
    return apply_decisions(researcher, dataset, new_pairs.with_columns(status=pl.lit(PROPOSED)), summary)


@transaction.atomic
def revert_version(
    researcher: Researcher, version: TruthVersion, base_version: int | None = None
) -> TruthVersion:
    """Create a version that restores each pair that `version` changed to its previous state.

    Raise StaleEditError if this would overwrite a change after `base_version`. By default, only another
    researcher's change after `version` raises it.
    """
    dataset = version.dataset.lock_row()
    diff = get_version_diff(dataset, version.number)
    previous = diff.select(*SIDES, **{column: f"{column}_before" for column in DETAIL_COLUMNS})
    joined = previous.join(_read_current_truth(dataset, previous), on=SIDES, how="left", suffix="_current")
    differences = (pl.col(column).ne_missing(pl.col(f"{column}_current")) for column in ("status", "reason"))
    changes = joined.filter(pl.any_horizontal(differences))
    if changes.is_empty():
        raise InputError(f"The truth is already as it was before version {version.number}.")
    if base_version is None:
        check_pairs_unchanged(
            dataset, _filter_changed_by_others(researcher, version, changes), version.number
        )
    else:
        check_pairs_unchanged(dataset, changes, base_version)
    return _publish_version(researcher, dataset, changes, f"Reverted version {version.number}")


def _filter_changed_by_others(
    researcher: Researcher, version: TruthVersion, pairs: pl.DataFrame
) -> pl.DataFrame:
    """Return those of `pairs` that someone other than `researcher` changed after `version`."""
    dataset = version.dataset
    versions = dataset.truth_versions.filter(number__gt=version.number).exclude(author=researcher.username)
    changed = read_rows(dataset.pair_changes.filter(version__in=versions.values("number")), PAIRS_SCHEMA)
    return pairs.join(changed, on=SIDES, how="semi")


def import_first_version(dataset: Dataset, researcher: Researcher | None, truth: pl.DataFrame) -> None:
    """Store `truth` as version 1 of the newly imported `dataset`."""
    decisions = conform_to_schema(truth, DECISION_SCHEMA).with_columns(
        pl.col("origin").fill_null("import"),
        decided_by=pl.lit(researcher.username if researcher else None, pl.String),
    )
    _write_version(researcher, dataset, decisions, "Imported with the dataset")


def build_decisions_frame(decisions: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Return `decisions` as a frame in DECISION_SCHEMA, for `apply_decisions`."""
    return pl.DataFrame(list(decisions), schema=DECISION_SCHEMA)


def describe_version(version: TruthVersion | None) -> str:
    """Return a sentence that states how many pairs `version` changed."""
    if not version:
        return "Nothing changed."
    noun = "pair" if version.changes == 1 else "pairs"
    return f"Version {version.number} changed {version.changes:,} {noun}."


def _summarise_changes(changes: pl.DataFrame) -> str:
    counts = changes["status"].fill_null("removed").value_counts().sort("status")
    return ", ".join(f"{status} {count:,}" for status, count in counts.iter_rows()).capitalize()


def _read_current_truth(dataset: Dataset, pairs: pl.DataFrame) -> pl.DataFrame:
    """Return the truth for at least `pairs`. This bypasses the cache, since the transaction may roll back."""
    source_keys = pairs["source"].unique()
    changes = dataset.pair_changes.all()
    if 0 < len(source_keys) <= _KEYS_PER_QUERY:
        changes = changes.filter(source__in=source_keys.to_list())
    return replay_changes(changes)


def _publish_version(
    researcher: Researcher | None, dataset: Dataset, changes: pl.DataFrame, summary: str
) -> TruthVersion:
    version = _write_version(researcher, dataset, changes, summary)
    detail = f"version {version.number}, {version.changes:,} changed: {summary}"
    audit.record_event(dataset.workspace_id, researcher, "truth.changed", dataset, detail)
    truth_changed.send(Dataset, dataset=dataset)
    return version


def _write_version(
    researcher: Researcher | None, dataset: Dataset, changes: pl.DataFrame, summary: str
) -> TruthVersion:
    """Append `changes` to the log as a new version, and apply them to the Pair table."""
    dataset.truth_version += 1
    dataset.save(update_fields=["truth_version"])
    log_rows = changes.select(
        *SIDES,
        pl.col(DETAIL_COLUMNS).fill_null(""),
        dataset_id=pl.lit(dataset.pk.hex),
        version=dataset.truth_version,
    )
    insert_rows(PairChange, log_rows)

    foreign_keys = {f"{side}_id": pl.col(side).cast(pl.Int64) + dataset.get_first_pk(side) for side in SIDES}
    pair_rows = log_rows.with_columns(**foreign_keys).drop(SIDES)
    reused_ids = _delete_pair_rows(pair_rows) if dataset.truth_version > 1 else {}
    pair_rows = pair_rows.filter(pl.col("status") != "")
    ids = [reused_ids.get(pair) or uuid4().hex for pair in pair_rows.select(*foreign_keys).iter_rows()]
    insert_rows(Pair, pair_rows.with_columns(id=pl.Series(ids, dtype=pl.String)))
    return dataset.truth_versions.create(
        number=dataset.truth_version,
        author=researcher.username if researcher else "",
        summary=summary,
        changes=changes.height,
    )


def _delete_pair_rows(pair_rows: pl.DataFrame) -> dict[tuple[int, ...], str]:
    """Delete the existing rows of the pairs in `pair_rows`, and return their ids for the new rows."""
    deleted_ids: dict[tuple[int, ...], str] = {}
    for batch in pair_rows.select("source_id", "target_id").iter_slices(_KEYS_PER_QUERY):
        pairs = set(batch.iter_rows())
        candidates = Pair.objects.filter(source__in=batch["source_id"].to_list()).values_list("pk", *SIDES)
        ids = {(source, target): pk.hex for pk, source, target in candidates if (source, target) in pairs}
        Pair.objects.filter(pk__in=ids.values()).delete()
        deleted_ids |= ids
    return deleted_ids
