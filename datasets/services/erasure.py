"""Erase identities: write a revision without them, swap it in atomically, and delete the old files."""

from dataclasses import replace
from typing import Any

import polars as pl
from django.db import transaction
from django.db.models import Q

import linkage
from accounts.models import Researcher
from accounts.services import audit
from datasets import jobs, search
from datasets.db import truncate_wal
from datasets.models import Dataset, Identity, Job, Split, Tombstone
from datasets.orphans import delete_orphaned_temp_files, delete_orphaned_uploads
from datasets.services import revisions
from datasets.services.redaction import MentionRemover, build_changed_identities, save_changed_identities
from datasets.signals import ErasedKeys, RevisionReason
from datasets.storage import networks
from datasets.storage.splits import read_split_roles, write_split
from datasets.tombstones import Tombstones
from linkage.dataset import SIDES
from linkage.io.report import redact_report

MAX_ERASED_IDENTITIES = 400


@transaction.atomic
def erase_identities(researcher: Researcher, dataset: Dataset, identities: list[Identity]) -> Job:
    """Queue the job that erases `identities` from `dataset`."""
    description = "1 identity" if len(identities) == 1 else f"{len(identities):,} identities"
    audit.record_event(dataset.workspace_id, researcher, "identity.erased", dataset, description)
    # Stored as strings, since a JSON parser may round integers of this size.
    pks = [str(identity.pk) for identity in identities]
    return jobs.enqueue_job(ERASE_JOB, dataset, f"Erase {description}", researcher, serials=pks)


def exclude_erased_pairs(erased_keys: ErasedKeys) -> pl.Expr:
    """Return a predicate that is true for the pairs that contain none of `erased_keys`."""
    return ~pl.any_horizontal(pl.col(side).is_in(erased_keys[side]) for side in SIDES)


def _run_erasure(attempt: jobs.Attempt) -> None:
    # The list is empty if an earlier attempt has already swapped the revision.
    if identities := list(attempt.dataset.get_identities().filter(pk__in=attempt.job.arguments["serials"])):
        _swap_revision(attempt, identities)
    attempt.report_progress(0.9, "Deleting the old files")
    revisions.delete_superseded_files(attempt.dataset)
    revisions.delete_unreferenced_images(attempt.dataset)
    delete_orphaned_uploads(blocking=True)
    delete_orphaned_temp_files()
    search.drop_index(attempt.dataset.pk)
    truncate_wal()
    with attempt.publish_results() as dataset:
        search.schedule_indexing(dataset)


def _swap_revision(attempt: jobs.Attempt, identities: list[Identity]) -> None:
    dataset = attempt.dataset
    next_revision = revisions.create_next_revision(dataset)
    erased_keys = {side: [identity.key for identity in identities if identity.side == side] for side in SIDES}

    attempt.report_progress(0.1, "Rewriting the networks")
    tombstones = Tombstones(dataset, pending=identities)
    remover = MentionRemover(dataset, tombstones)
    next_revision.networks = {}
    changed_identities = []
    for side in SIDES:
        entry, changed_rows = _rewrite_network(dataset, next_revision, side, erased_keys[side], remover)
        next_revision.networks[side] = entry
        changed_identities += changed_rows
    splits = [_rewrite_split(dataset, next_revision, split, erased_keys) for split in dataset.splits.all()]
    attempt.report_progress(0.5, "Rewriting the solutions")
    revisions.copy_dependent_files(dataset, next_revision, RevisionReason.ERASURE, erased_keys)

    with attempt.open_transaction() as locked_dataset:
        # Solutions and splits may have been added before the lock was acquired.
        revisions.copy_dependent_files(dataset, next_revision, RevisionReason.ERASURE, erased_keys)
        new_splits = dataset.splits.exclude(pk__in=[split.pk for split in splits])
        splits += [_rewrite_split(dataset, next_revision, split, erased_keys) for split in new_splits]
        Split.objects.bulk_update(splits, ["training_pairs", "listed_test_pairs"])
        _delete_rows(locked_dataset, identities, erased_keys)
        save_changed_identities(changed_identities)
        Tombstone.objects.bulk_create(
            Tombstone(dataset=dataset, digest=digest) for digest in sorted(tombstones.pending_digests)
        )
        _redact_records(locked_dataset, tombstones, remover)
        revisions.publish_revision(locked_dataset, next_revision, RevisionReason.ERASURE)
    attempt.dataset = locked_dataset


def _rewrite_network(
    dataset: Dataset, next_revision: Dataset, side: str, erased_keys: list[int], remover: MentionRemover
) -> tuple[dict[str, Any], list[Identity]]:
    """Write the network on `side` without `erased_keys`, and without the mentions that `remover` finds.

    Return its `Dataset.networks` entry, and the unsaved rows of the identities that lost a mention.
    """
    network, keys = networks.read_network(dataset, side)
    is_retained = ~keys.is_in(erased_keys)
    tables: dict[str, Any] = {
        table: getattr(network, table).filter(~pl.any_horizontal(pl.col(key_columns).is_in(erased_keys)))
        for table, key_columns in networks.TABLE_KEY_COLUMNS.items()
    }
    keys = keys.filter(is_retained)
    retained = replace(network, identities=network.identities.filter(is_retained), **tables)
    network = remover.redact_posts(remover.redact_profiles(retained, side), side)
    referenced_images = {*network.identities["image"], *network.posts["image"].unique()}
    image_digests = {
        name: digest
        for name, digest in networks.read_image_digests(dataset, side).items()
        if name in referenced_images
    }
    network = replace(network, images=networks.get_image_paths(dataset, image_digests))
    entry = networks.write_network(next_revision, side, network, image_digests, keys)
    return entry, build_changed_identities(dataset, side, retained, network, keys)


def _rewrite_split(dataset: Dataset, next_revision: Dataset, row: Split, erased_keys: ErasedKeys) -> Split:
    """Write the split `row` without `erased_keys`, and return `row` with its new, unsaved counts."""
    had_test_list = row.listed_test_pairs is not None
    roles = read_split_roles(dataset, row).filter(exclude_erased_pairs(erased_keys))
    write_split(next_revision, row, linkage.Split.from_roles(row.name, roles))
    if had_test_list:
        row.listed_test_pairs = row.listed_test_pairs or 0
    return row


def _delete_rows(dataset: Dataset, identities: list[Identity], erased_keys: ErasedKeys) -> None:
    dataset.pairs.filter(Q(source__in=identities) | Q(target__in=identities)).delete()
    is_erased = Q(source__in=erased_keys["source"]) | Q(target__in=erased_keys["target"])
    dataset.pair_changes.filter(is_erased).delete()
    Identity.objects.filter(pk__in=[identity.pk for identity in identities]).delete()


def _redact_records(dataset: Dataset, tombstones: Tombstones, remover: MentionRemover) -> None:
    """Redact the truth's reasons and the jobs of `dataset`, and its report and notes without saving them."""
    dataset.report = tombstones.redact_json(redact_report(dataset.report))
    dataset.notes = tombstones.redact_json(dataset.notes)
    for rows in (dataset.pairs.all(), dataset.pair_changes.all()):
        for field in ("reason", "origin"):
            remover.redact_rows(rows, field)
    # An active job is redacted when it ends.
    for job in dataset.jobs.exclude(state__in=Job.ACTIVE):
        arguments = job.get_retained_arguments()
        outcome = tombstones.redact_message(job.outcome)
        if (arguments, outcome) != (job.arguments, job.outcome):
            dataset.jobs.filter(pk=job.pk).update(arguments=arguments, outcome=outcome)
    # An error message may quote an erased id.
    dataset.jobs.exclude(error="").update(error="This message was removed when an identity was erased.")


ERASE_JOB = jobs.JobType(
    "erase",
    jobs.SHORT_QUEUE,
    _run_erasure,
    is_system=True,
    must_finish=True,
    after_attempt=revisions.delete_unpublished_files,
)
