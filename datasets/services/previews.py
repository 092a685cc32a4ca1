"""Preview an upload: parse it without importing it, so that the researcher can correct the read options."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.files import File
from django.db import transaction

import linkage
from accounts.models import Researcher, Workspace
from datasets import jobs
from datasets.exceptions import DatasetNotWaitingError
from datasets.models import Dataset, Job
from datasets.quotas import check_queue_capacity
from datasets.services.deletion import purge_dataset
from datasets.services.imports import IMPORT_JOB, submit_dataset
from datasets.storage import files
from linkage.io.datasets.reader import find_dataset_root, list_data_files
from linkage.io.report import serialize_report
from linkage.io.tables.raw import ColumnError
from linkage.summary import summarise_dataset

MAX_LISTED_FILES = 60


def upload_for_preview(
    researcher: Researcher,
    workspace: Workspace,
    name: str,
    file: File[Any],
    request_digest: str,
    **corrections: Any,
) -> Job:
    """Create the dataset `name` in the waiting state, and queue the job that previews `file`."""
    fields = {
        "name": name,
        "state": Dataset.State.WAITING,
        "report": {"file": Path(file.name or "upload").name},
    }
    return submit_dataset(PREVIEW_JOB, researcher, workspace, file, request_digest, corrections, **fields)


@transaction.atomic
def repeat_preview(researcher: Researcher, dataset: Dataset, corrections: dict[str, Any]) -> Job:
    """Queue another preview of the waiting `dataset`, with `corrections`."""
    return _enqueue_read_job(PREVIEW_JOB, researcher, _lock_waiting_dataset(dataset), corrections)


@transaction.atomic
def confirm_import(researcher: Researcher, dataset: Dataset, corrections: dict[str, Any]) -> Job:
    """Queue the import of the waiting `dataset`. Empty `corrections` mean those of its last preview."""
    dataset = _lock_waiting_dataset(dataset)
    corrections = corrections or dataset.report.get("corrections", {})
    job = _enqueue_read_job(IMPORT_JOB, researcher, dataset, corrections)
    # The upload's size moves from the dataset to the job, so that the quota counts it once.
    Job.objects.filter(pk=job.pk).update(upload_bytes=dataset.stored_bytes)
    Dataset.objects.filter(pk=dataset.pk).update(state=Dataset.State.IMPORTING, stored_bytes=0)
    return job


def _lock_waiting_dataset(dataset: Dataset) -> Dataset:
    """Lock and return `dataset`, after checking that a job can be queued for its upload."""
    check_queue_capacity(dataset.workspace.lock())
    dataset = dataset.lock_row()
    if dataset.state != Dataset.State.WAITING:
        raise DatasetNotWaitingError(f"The dataset's state must be 'waiting', got {dataset.state!r}.")
    if dataset.jobs.filter(state__in=Job.ACTIVE).exists():
        raise DatasetNotWaitingError("The upload is still being read. Wait until its job has ended.")
    return dataset


def _enqueue_read_job(
    job_type: jobs.JobType, researcher: Researcher, dataset: Dataset, corrections: dict[str, Any]
) -> Job:
    # The constructor validates the options.
    linkage.Corrections(**corrections)
    # The new options supersede the errors of earlier jobs, which may quote an id.
    for failed_job in dataset.jobs.filter(state=Job.State.FAILED):
        jobs.dismiss_job(failed_job)
    title = f"{job_type.name.title()} {dataset}"
    return jobs.enqueue_job(
        job_type, dataset, title, researcher, corrections=corrections, file=dataset.report["file"]
    )


def _run_preview(attempt: jobs.Attempt) -> None:
    job = attempt.job
    dataset = attempt.dataset
    attempt.report_progress(0, "Unpacking")
    if not files.file_exists(dataset.pending_upload_name):
        files.upload_files({dataset.pending_upload_name: files.get_local_path(job.upload_name)})
    upload_path = files.get_local_path(dataset.pending_upload_name)
    report = {"file": job.arguments["file"], "corrections": job.arguments["corrections"]}
    try:
        with linkage.unpacked(upload_path, report["file"]) as directory:
            report["offered"] = list_data_files(find_dataset_root(directory))[:MAX_LISTED_FILES]
            content = linkage.read_dataset(directory, attempt.report_progress, **report["corrections"])
        report |= serialize_report(content.reading, content.notes) | {"outline": summarise_dataset(content)}
    except linkage.InputError as error:
        report["files"] = _list_tables_after_error(dataset.report, error)
        raise
    finally:
        # The report is also saved after an error, so that the page can list the files for correction.
        with attempt.open_transaction():
            upload_bytes = upload_path.stat().st_size
            Dataset.objects.filter(pk=dataset.pk).update(report=report, stored_bytes=upload_bytes)
    attempt.mark_done()


def _list_tables_after_error(previous_report: dict[str, Any], error: Exception) -> list[dict[str, Any]]:
    """Return the table that caused `error`, if it is known, then the others of the previous preview."""
    tables = previous_report.get("files", [])
    if not isinstance(error, ColumnError):
        return tables
    rejected = {**asdict(error.preview), "optional_column": error.optional_column}
    return [rejected, *(table for table in tables if table["file"] != rejected["file"])]


def _cleanup_preview(job: Job) -> None:
    """Purge the dataset of an aborted preview, unless its upload was stored."""
    for dataset in Dataset.objects.filter(jobs=job, state=Dataset.State.WAITING):
        if not files.file_exists(dataset.pending_upload_name):
            purge_dataset(dataset)


PREVIEW_JOB = jobs.JobType("preview", jobs.LONG_QUEUE, _run_preview, cleanup=_cleanup_preview)
