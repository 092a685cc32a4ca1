"""The retry policy for an interrupted attempt: retry immediately, retry with backoff, or fail the job."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from datasets.infrastructure_errors import InfrastructureFailure
from datasets.jobs.attempt import filter_current_attempt
from datasets.jobs.lifecycle import cleanup_attempt, fail_job, notify_workers_of_due_jobs
from datasets.jobs.registry import JOB_TYPES
from datasets.models import Job

MAX_CRASHES = 3
# The backoff starts at one second and doubles, so ten postponements span 17 minutes.
MAX_POSTPONEMENTS = 10
MAX_BACKOFF = timedelta(hours=1)


def requeue_job(job: Job, activity: str = "", **fields: Any) -> None:
    """Return `job` to the queue and update `fields`, unless its attempt has been superseded."""
    filter_current_attempt(job).update(state=Job.State.QUEUED, progress=0, activity=activity, **fields)


def handle_crash(job: Job, message: str) -> None:
    """Retry `job` after its process was lost. After MAX_CRASHES, postpone it or fail it with `message`."""
    if job.crashes + 1 < MAX_CRASHES:
        requeue_job(job, crashes=job.crashes + 1)
    elif JOB_TYPES[job.kind].must_finish:
        _postpone_job(job, message)
    else:
        fail_job(job, f"{message} The job was given up after {MAX_CRASHES} tries.")


def handle_infrastructure_failure(job: Job, failure: InfrastructureFailure) -> None:
    """Postpone `job` if `failure` is an outage or the job must finish, and otherwise fail it."""
    if JOB_TYPES[job.kind].must_finish or (failure.is_outage and job.postponements < MAX_POSTPONEMENTS):
        _postpone_job(job, failure.value)
    else:
        fail_job(job, failure.message_with_hint)


def recover_lost_jobs() -> None:
    """Requeue the running jobs whose heartbeat is stale, and complete interrupted cleanups."""
    has_stale_heartbeat = Q(heartbeat__lt=timezone.now() - timedelta(seconds=settings.LINKY_STALE_SECONDS))
    stale_jobs = Job.objects.filter(has_stale_heartbeat, state=Job.State.RUNNING)
    for job in stale_jobs:
        # An attempt in a long transaction locks its row, and renews the heartbeat when it commits.
        with transaction.atomic():
            is_lost = stale_jobs.select_for_update(skip_locked=True).filter(pk=job.pk).exists()
        if is_lost:
            handle_crash(job, "The job's worker was lost.")
            cleanup_attempt(job)
    ended_jobs = Job.objects.exclude(state__in=Job.ACTIVE)
    for job in ended_jobs.filter(has_stale_heartbeat | Q(heartbeat=None), tidied=False):
        cleanup_attempt(job)
    notify_workers_of_due_jobs()


def _postpone_job(job: Job, message: str) -> None:
    backoff = timedelta(seconds=min(2**job.postponements, MAX_BACKOFF.total_seconds()))
    activity = f"{message} The job will be tried again."
    requeue_job(job, activity, postponements=job.postponements + 1, due=timezone.now() + backoff)
