"""Import an uploaded dataset. It becomes ready in the job's final transaction."""

from dataclasses import replace
from typing import Any

import polars as pl
from django.core.files import File
from django.db import transaction

import linkage
from accounts.models import Researcher, Workspace
from accounts.services import audit
from datasets import jobs, search
from datasets.db import insert_rows
from datasets.models import Dataset, Identity, Job, Split
from datasets.models.dataset import generate_dataset_number
from datasets.services.deletion import delete_identities, purge_dataset
from datasets.services.revisions import delete_unpublished_files
from datasets.storage import files
from datasets.storage.identities import build_identity_rows
from datasets.storage.networks import store_images, write_network
from datasets.storage.splits import write_split
from datasets.truth.changes import import_first_version
from linkage.io.report import redact_report, serialize_report
from linkage.parse_report import Note
from linkage.results.evaluation_set import build_evaluation_set
from linkage.utils.progress import ProgressCallback, scale_progress

# SQLite has one writer, so a transaction must be short enough not to delay a login.
ROWS_PER_TRANSACTION = 20_000


def upload_dataset(
    researcher: Researcher,
    workspace: Workspace,
    name: str,
    file: File[Any],
    request_digest: str = "",
    **corrections: Any,
) -> Job:
    """Create the dataset `name` in `workspace`, and queue the job that imports `file` into it."""
    return submit_dataset(IMPORT_JOB, researcher, workspace, file, request_digest, corrections, name=name)


def submit_dataset(
    job_type: jobs.JobType,
    researcher: Researcher,
    workspace: Workspace,
    file: File[Any],
    request_digest: str,
    corrections: dict[str, Any],
    **dataset_fields: Any,
) -> Job:
    """Create a dataset with `dataset_fields`, and queue a job of `job_type` that reads `file`."""
    # The constructor validates the options before the upload is stored.
    linkage.Corrections(**corrections)

    def prepare_job(job: Job) -> None:
        job.dataset = workspace.datasets.create(number=generate_dataset_number(), **dataset_fields)
        job.subject_id = job.dataset.pk
        job.title = f"{job_type.name.title()} {job.dataset}"
        job.arguments["corrections"] = corrections

    return jobs.submit_job(job_type, workspace, researcher, prepare_job, file, request_digest)


def store_network_images(
    dataset: Dataset, side: str, network: linkage.Network, notes: list[Note]
) -> tuple[linkage.Network, dict[str, str]]:
    """Store the valid images of `network`, and append a note to `notes` if any are invalid.

    Return the network without the invalid images, and the digest of each valid one by name.
    """
    image_digests = store_images(dataset, network)
    if invalid_count := len(network.images) - len(image_digests):
        notes.append(Note(f"{side}/images", f"files left out as invalid or too large: {invalid_count:,}"))
    return replace(network, images={name: network.images[name] for name in image_digests}), image_digests


def compute_training_fraction(truth: pl.DataFrame, split: linkage.Split) -> float:
    """Return the training pairs of `split` as a fraction of its training and test pairs, to two decimals."""
    training_count = split.training.height
    test_count = build_evaluation_set(truth, split).test_pairs.height
    return round(training_count / max(training_count + test_count, 1), 2)


def _run_import(attempt: jobs.Attempt) -> None:
    job = attempt.job
    dataset = attempt.dataset
    attempt.report_progress(0, "Unpacking")
    if job.attempts > 1:
        delete_identities(dataset, attempt.open_transaction)
        with attempt.open_transaction():
            files.delete_files(dataset.revision_prefix)

    upload_name = dataset.pending_upload_name if _was_previewed(dataset) else job.upload_name
    with linkage.unpacked(files.get_local_path(upload_name), job.arguments["file"]) as directory:
        progress = scale_progress(attempt.report_progress, 0.05, 0.3)
        content = linkage.read_dataset(directory, progress, **job.arguments.get("corrections", {}))
        notes = list(content.notes)
        network_entries, row_bytes = _store_networks(attempt, content, notes)

    attempt.report_progress(0.9, "Storing the truth")
    splits = [
        Split(dataset=dataset, name=name, share=compute_training_fraction(content.truth, split))
        for name, split in content.splits.items()
    ]
    for split in splits:
        write_split(dataset, split, content.splits[split.name])
    file_bytes = files.get_total_size(dataset.revision_prefix) + files.get_total_size(dataset.images_prefix)
    with attempt.publish_results(file_bytes + row_bytes) as dataset:
        dataset.state = Dataset.State.READY
        dataset.synthetic = content.synthetic
        dataset.networks = network_entries
        dataset.notes = list(map(str, notes))
        dataset.report = redact_report(serialize_report(content.reading, notes), keep_examples=True)
        dataset.save()
        Split.objects.bulk_create(splits)
        import_first_version(dataset, job.created_by, content.truth)
        audit.record_event(dataset.workspace_id, job.created_by, "dataset.imported", dataset)
        search.schedule_indexing(dataset)
        transaction.on_commit(lambda: files.delete_files(dataset.pending_upload_name))


def _store_networks(
    attempt: jobs.Attempt, content: linkage.Dataset, notes: list[Note]
) -> tuple[dict[str, Any], int]:
    """Store both networks. Return the value of `Dataset.networks`, and the size of the identity rows."""
    dataset = attempt.dataset
    network_entries = {}
    row_bytes = 0
    for index, (side, network) in enumerate(content.networks.items()):
        progress = scale_progress(attempt.report_progress, 0.3 + index * 0.3, 0.6 + index * 0.3)
        progress(0, f"Storing the {side} network")
        network, image_digests = store_network_images(dataset, side, network, notes)
        keys = pl.int_range(len(network), dtype=pl.UInt32, eager=True)
        network_entries[side] = write_network(dataset, side, network, image_digests, keys)
        rows = build_identity_rows(dataset, side, network, image_digests)
        row_bytes += int(rows.estimated_size())
        _insert_identities(attempt, rows, scale_progress(progress, 0.2, 1), side)
    return network_entries, row_bytes


def _insert_identities(
    attempt: jobs.Attempt, rows: pl.DataFrame, progress: ProgressCallback, side: str
) -> None:
    for offset in range(0, rows.height, ROWS_PER_TRANSACTION):
        progress(offset / rows.height, f"Storing the {side}'s identities")
        with attempt.open_transaction():
            insert_rows(Identity, rows.slice(offset, ROWS_PER_TRANSACTION))


def _was_previewed(dataset: Dataset) -> bool:
    return files.file_exists(dataset.pending_upload_name)


def _hide_dataset(job: Job) -> None:
    for dataset in Dataset.objects.filter(jobs=job):
        if not _was_previewed(dataset):
            Dataset.objects.filter(pk=dataset.pk).update(state=Dataset.State.DELETING)


def _cleanup_import(job: Job) -> None:
    """Purge the dataset of an aborted import or, if it was previewed, return it to the waiting state."""
    datasets = Dataset.objects.filter(jobs=job)
    for dataset in datasets.exclude(state__in=[Dataset.State.WAITING, Dataset.State.READY]):
        if dataset.state == Dataset.State.DELETING or not _was_previewed(dataset):
            purge_dataset(dataset)
        elif not dataset.jobs.filter(state__in=Job.ACTIVE).exists():
            # The upload is retained, so that the researcher can correct the options without sending it again.
            delete_identities(dataset)
            files.delete_files(dataset.all_revisions_prefix, dataset.images_prefix)
            dataset_row = Dataset.objects.filter(pk=dataset.pk, state=Dataset.State.IMPORTING)
            dataset_row.update(state=Dataset.State.WAITING, stored_bytes=job.upload_bytes)


IMPORT_JOB = jobs.JobType(
    "import",
    jobs.LONG_QUEUE,
    _run_import,
    after_attempt=delete_unpublished_files,
    on_abort=_hide_dataset,
    cleanup=_cleanup_import,
)
