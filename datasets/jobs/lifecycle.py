"""The state transitions of a job: enqueue, claim, fail, cancel and clean up."""

import logging
from collections.abc import Callable
from pathlib import Path
from shutil import rmtree
from typing import Any

from celery import current_app
from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from accounts.models import Researcher, Workspace
from datasets.infrastructure_errors import check_free_disk_space
from datasets.jobs.registry import JOB_TYPES, JobType
from datasets.locks import lock_uploads
from datasets.models import Dataset, Job
from datasets.quotas import check_queue_capacity, check_storage_quota
from datasets.storage import files
from linkage import InputError

logger = logging.getLogger(__name__)


def submit_job(
    job_type: JobType,
    workspace: Workspace,
    researcher: Researcher,
    prepare_job: Callable[[Job], None],
    upload: File[Any] | None = None,
    request_digest: str = "",
) -> Job:
    """Store `upload` and queue a job for `researcher`, within the quotas of `workspace`.

    `prepare_job` sets the job's fields and creates its subject, in the transaction that saves the job.
    If an active or completed job has the same `request_digest`, that job is returned instead.
    """
    job = Job(kind=job_type.name, workspace=workspace, created_by=researcher, request_digest=request_digest)
    check_free_disk_space()
    if not upload:
        return _create_job(job, prepare_job)
    job.upload_bytes = upload.size
    job.arguments = {"file": Path(upload.name or "upload").name}
    try:
        with lock_uploads(shared=True):
            files.storage.save_stream(job.upload_name, upload)
            return _create_job(job, prepare_job)
    finally:
        if job._state.adding:
            files.delete_files(job.upload_name)


@transaction.atomic
def _create_job(job: Job, prepare_job: Callable[[Job], None]) -> Job:
    workspace = job.workspace.lock()
    valid_jobs = workspace.jobs.filter(state__in=[*Job.ACTIVE, Job.State.DONE])
    if job.request_digest and (existing_job := valid_jobs.filter(request_digest=job.request_digest).first()):
        return existing_job
    check_queue_capacity(workspace)
    check_storage_quota(workspace, job.upload_bytes)
    prepare_job(job)
    job.save()
    transaction.on_commit(lambda: notify_worker(JOB_TYPES[job.kind].queue))
    return job


def enqueue_job(
    job_type: JobType, dataset: Dataset, title: str, created_by: Researcher | None = None, **arguments: Any
) -> Job:
    """Queue a job on `dataset` with `arguments`, without checking the quotas."""
    job = dataset.jobs.create(
        kind=job_type.name,
        is_upkeep=job_type.is_system,
        workspace_id=dataset.workspace_id,
        title=title,
        created_by=created_by,
        arguments=arguments,
    )
    transaction.on_commit(lambda: notify_worker(job_type.queue))
    return job


@transaction.atomic
def enqueue_job_once(job_type: JobType, dataset: Dataset, title: str) -> Job:
    """Queue a job unless one of `job_type` is queued for `dataset`. For jobs that read its latest state."""
    # The row lock prevents a worker from claiming the job before the caller's change is committed.
    queued_job = dataset.jobs.select_for_update().filter(kind=job_type.name, state=Job.State.QUEUED).first()
    if not queued_job:
        return enqueue_job(job_type, dataset, title)
    # The new change ends the backoff of a postponed job.
    dataset.jobs.filter(pk=queued_job.pk).update(due=None)
    return queued_job


def notify_worker(queue: str) -> None:
    """Send a message that makes a worker of `queue` look for a job. A broker outage is only logged."""
    try:
        current_app.send_task("linky.work", [queue], queue=queue, retry=False)
    except (OperationalError, OSError) as error:
        logger.warning("The broker is unreachable, so the sweep will notify a worker later: %s", error)


def notify_workers_of_due_jobs() -> None:
    """Notify a worker of each queue that has a due job."""
    type_names = _filter_due_jobs().order_by().values_list("kind", flat=True).distinct()
    for queue in {JOB_TYPES[name].queue for name in type_names}:
        notify_worker(queue)


def claim_next_job(queue: str) -> Job | None:
    """Mark the next due job of `queue` as running and return it. Workspaces are served round-robin."""
    type_names = [name for name, job_type in JOB_TYPES.items() if job_type.queue == queue]
    due_jobs = _filter_due_jobs().filter(kind__in=type_names).select_related("workspace")
    for job in due_jobs.order_by("workspace__last_served", "created"):
        with transaction.atomic():
            workspace = Workspace.objects.select_for_update(no_key=True).filter(pk=job.workspace_id).first()
            if not workspace or not _can_start(job, workspace):
                continue
            now = timezone.now()
            job_row = Job.objects.filter(pk=job.pk)
            # The update is conditional, so only one of several competing workers succeeds.
            if job_row.filter(state=Job.State.QUEUED, attempts=job.attempts).update(
                state=Job.State.RUNNING, attempts=F("attempts") + 1, started=now, heartbeat=now, activity=""
            ):
                Workspace.objects.filter(pk=workspace.pk).update(last_served=now)
                return job_row.get()
    return None


def fail_job(job: Job, message: str) -> None:
    """Mark `job` as failed with `message`, unless its attempt has been superseded."""
    _abort_job(job, Q(state=Job.State.RUNNING, attempts=job.attempts), Job.State.FAILED, message)


def cancel_job(job: Job) -> None:
    """Cancel `job` if it is active. Raises InputError for a system job."""
    if job.is_upkeep:
        raise InputError(f"Job {job.pk} is a system job (kind {job.kind!r}) and cannot be cancelled.")
    if _abort_job(job, Q(state=Job.State.QUEUED), Job.State.CANCELLED):
        cleanup_attempt(job)
    else:
        # The worker of a running job stops its process and cleans up.
        _abort_job(job, Q(state__in=Job.ACTIVE), Job.State.CANCELLED)


def dismiss_job(job: Job) -> None:
    """Delete `job` and its remaining files. Raises InputError if it is active."""
    if job.is_active:
        raise InputError(f"Job {job.pk} is {job.state} and cannot be dismissed. Cancel it first.")
    cleanup_attempt(job)
    job.delete()


def get_temp_directory(job: Job) -> Path:
    """Return the directory for the temporary files of the attempt `job.attempts`."""
    return Path(settings.FILE_UPLOAD_TEMP_DIR or "", f"{job.pk}.{job.attempts}")


def cleanup_attempt(job: Job) -> None:
    """Delete what an attempt left and, if `job` has ended, its upload. The attempt must have stopped."""
    rmtree(get_temp_directory(job), ignore_errors=True)
    state = Job.objects.filter(pk=job.pk).values_list("state", flat=True).first()
    if state and (after_attempt := JOB_TYPES[job.kind].after_attempt):
        after_attempt(job)
    if state in Job.ACTIVE:
        return
    files.delete_files(job.upload_name)
    if state not in (None, Job.State.DONE) and (cleanup := JOB_TYPES[job.kind].cleanup):
        cleanup(job)
    Job.objects.filter(pk=job.pk).update(tidied=True, arguments=job.get_retained_arguments())


def _filter_due_jobs() -> QuerySet[Job]:
    is_due = Q(due=None) | Q(due__lte=timezone.now())
    return Job.objects.filter(is_due, state=Job.State.QUEUED, kind__in=JOB_TYPES)


def _can_start(job: Job, workspace: Workspace) -> bool:
    """Apply the concurrency limits: one system job per type and dataset, and otherwise the quota."""
    running_jobs = workspace.jobs.filter(state=Job.State.RUNNING)
    if job.is_upkeep:
        return not running_jobs.filter(kind=job.kind, dataset=job.dataset_id).exists()
    return running_jobs.exclude(is_upkeep=True).count() < workspace.running_jobs


@transaction.atomic
def _abort_job(job: Job, condition: Q, state: str, message: str = "") -> bool:
    """Move `job` to the final `state` if its row matches `condition`, and return whether it did."""
    # To prevent deadlocks, rows are always locked in the order workspace, dataset, job.
    if job.dataset_id:
        Dataset.objects.select_for_update(no_key=True).filter(pk=job.dataset_id).first()
    job_row = Job.objects.filter(condition, pk=job.pk)
    is_updated = bool(job_row.update(state=state, error=message, activity="", finished=timezone.now()))
    if is_updated and (on_abort := JOB_TYPES[job.kind].on_abort):
        on_abort(job)
    return is_updated
