"""Add edges, posts, vectors, images or splits to a stored dataset, as a new revision."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from django.core.files import File
from django.db import transaction

import linkage
from accounts.models import Researcher
from accounts.services import audit
from datasets import jobs, search
from datasets.models import Dataset, Identity, Job, Split
from datasets.services import revisions
from datasets.services.imports import compute_training_fraction, store_network_images
from datasets.services.loading import load_dataset
from datasets.services.redaction import MentionRemover
from datasets.services.splits import check_split_count
from datasets.signals import RevisionReason, splits_added
from datasets.storage import files, networks
from datasets.storage.identities import KeyMapping
from datasets.storage.splits import get_split_file_name, read_split_roles, write_split
from datasets.tombstones import Tombstones, find_erased_ids
from linkage.dataset import SIDES
from linkage.exceptions import quote_value
from linkage.io.datasets.parts import extend_dataset
from linkage.io.report import redact_report, serialize_report
from linkage.parse_report import Note


def upload_parts(
    researcher: Researcher,
    dataset: Dataset,
    file: File[Any],
    part: str | None = None,
    request_digest: str = "",
    **corrections: Any,
) -> Job:
    """Queue the job that adds the tables in `file` to `dataset`. `part` names the role of a single table."""
    # The constructor validates the options before the upload is stored.
    linkage.Corrections(**corrections)

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.title = "Add parts to the dataset"
        job.arguments |= {"part": part, "corrections": corrections}

    return jobs.submit_job(EXTEND_JOB, dataset.workspace, researcher, prepare_job, file, request_digest)


def _run_extension(attempt: jobs.Attempt) -> None:
    job = attempt.job
    dataset = attempt.dataset
    next_revision = revisions.create_next_revision(dataset)
    attempt.report_progress(0.1, "Reading the parts")
    original, key_mapping = load_dataset(dataset)
    original_bytes = networks.get_networks_size(dataset)
    with linkage.unpacked(files.get_local_path(job.upload_name), job.arguments["file"]) as directory:
        corrections = linkage.Corrections(**job.arguments["corrections"])
        extended = extend_dataset(
            original, directory, corrections, job.arguments["part"], partial(find_erased_ids, dataset)
        )
        attempt.report_progress(0.5, "Rewriting the networks")
        notes = list(extended.notes)
        remover = MentionRemover(dataset, Tombstones(dataset))
        next_revision.networks = {
            side: _write_network(
                next_revision, side, remover.redact_posts(network, side), key_mapping.by_side[side], notes
            )
            for side, network in extended.networks.items()
        }
    added_bytes = max(networks.get_networks_size(next_revision) - original_bytes, 0)

    revisions.copy_dependent_files(dataset, next_revision, RevisionReason.PARTS_ADDED)
    outcome = " ".join(["Added.", *(f"{note}." for note in notes)])
    with attempt.publish_results(added_bytes, outcome) as locked_dataset:
        # Solutions may have been added before the lock was acquired.
        revisions.copy_dependent_files(dataset, next_revision, RevisionReason.PARTS_ADDED)
        _copy_splits(locked_dataset, next_revision)
        for name in extended.splits.keys() - original.splits.keys():
            _add_split(locked_dataset, next_revision, extended, name, key_mapping)
        _link_new_images(locked_dataset, next_revision)
        _append_report(locked_dataset, extended, notes)
        audit.record_event(locked_dataset.workspace_id, job.created_by, "dataset.extended", locked_dataset)
        revisions.publish_revision(locked_dataset, next_revision, RevisionReason.PARTS_ADDED)
        splits_added.send(Dataset, dataset=locked_dataset)
        search.schedule_indexing(locked_dataset)
        transaction.on_commit(lambda: revisions.delete_superseded_files(locked_dataset))


def _write_network(
    next_revision: Dataset, side: str, network: linkage.Network, keys: pl.Series, notes: list[Note]
) -> dict[str, Any]:
    """Store `network` with its positions converted to `keys`, and return its `Dataset.networks` entry."""
    network, image_digests = store_network_images(next_revision, side, network, notes)
    tables: dict[str, Any] = {
        table: getattr(network, table).with_columns(
            pl.lit(keys).gather(pl.col(column)).alias(column) for column in key_columns
        )
        for table, key_columns in networks.TABLE_KEY_COLUMNS.items()
    }
    return networks.write_network(next_revision, side, replace(network, **tables), image_digests, keys)


def _copy_splits(dataset: Dataset, next_revision: Dataset) -> None:
    for row in dataset.splits.all():
        files.write_frame(get_split_file_name(next_revision, row), read_split_roles(dataset, row))


def _add_split(
    dataset: Dataset, next_revision: Dataset, extended: linkage.Dataset, name: str, key_mapping: KeyMapping
) -> None:
    if dataset.splits.filter(name=name).exists():
        raise linkage.InputError(f"The dataset already has a split named {quote_value(name)}.")
    check_split_count(dataset.splits.count() + 1)
    split = extended.splits[name]
    row = Split(dataset=dataset, name=name, share=compute_training_fraction(extended.truth, split))
    roles = key_mapping.from_positions(split.to_roles())
    write_split(next_revision, row, linkage.Split.from_roles(name, roles))
    row.save()


def _link_new_images(dataset: Dataset, next_revision: Dataset) -> None:
    """Set `Identity.picture` for the identities whose image is new or changed in `next_revision`."""
    for side in SIDES:
        old_digests = networks.read_image_digests(dataset, side)
        new_digests = dict(networks.read_image_digests(next_revision, side).items() - old_digests.items())
        if not new_digests:
            continue
        image_names = dataset.get_identities(side).exclude(image="").values_list("pk", "image")
        identities = [
            Identity(pk=pk, picture=new_digests[name]) for pk, name in image_names if name in new_digests
        ]
        Identity.objects.bulk_update(identities, ["picture"], batch_size=300)


def _append_report(dataset: Dataset, extended: linkage.Dataset, notes: list[Note]) -> None:
    """Append the files and `notes` of the upload to the report of `dataset`, without saving it."""
    report = redact_report(serialize_report(extended.reading, notes), keep_examples=True)
    tombstones = Tombstones(dataset)
    report = tombstones.redact_json(report)
    dataset.report |= {key: [*dataset.report.get(key, []), *report[key]] for key in ("files", "notes")}
    dataset.notes += [tombstones.redact_message(str(note)) for note in notes]


EXTEND_JOB = jobs.JobType(
    "extend", jobs.LONG_QUEUE, _run_extension, after_attempt=revisions.delete_unpublished_files
)
