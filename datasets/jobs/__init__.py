"""Background jobs. The Job row holds all state, and a Celery message only notifies a worker."""

from datasets.jobs.attempt import Attempt
from datasets.jobs.lifecycle import cancel_job, dismiss_job, enqueue_job, enqueue_job_once, submit_job
from datasets.jobs.registry import INDEX_QUEUE, LONG_QUEUE, SHORT_QUEUE, JobType, register_job_types

__all__ = [
    "INDEX_QUEUE",
    "LONG_QUEUE",
    "SHORT_QUEUE",
    "Attempt",
    "JobType",
    "cancel_job",
    "dismiss_job",
    "enqueue_job",
    "enqueue_job_once",
    "register_job_types",
    "submit_job",
]
