"""A workspace's storage quota and queue limit. Usage is computed on demand, so no counter can drift."""

from django.db.models import Sum
from django.template.defaultfilters import filesizeformat

from accounts.models import Workspace
from datasets.exceptions import QueueFullError, QuotaExceededError
from datasets.models import Job
from linkage import limits

MAX_QUEUED_JOBS = 100


def get_used_bytes(workspace: Workspace) -> int:
    """Return the size of the datasets of `workspace`, plus that of the uploads of its active jobs."""
    datasets = workspace.datasets.aggregate(bytes=Sum("stored_bytes", default=0))
    uploads = workspace.jobs.filter(state__in=Job.ACTIVE).aggregate(bytes=Sum("upload_bytes", default=0))
    return int(datasets["bytes"] + uploads["bytes"])


def check_storage_quota(workspace: Workspace, required_bytes: int, released_bytes: int = 0) -> None:
    """Raise QuotaExceededError unless `required_bytes` fit in the quota once `released_bytes` are freed."""
    free_bytes = int(workspace.storage_gb * limits.GIGABYTE) - get_used_bytes(workspace) + released_bytes
    if required_bytes > free_bytes or free_bytes <= 0:
        raise QuotaExceededError(
            f"The data does not fit in the storage quota: the workspace has "
            f"{filesizeformat(max(free_bytes, 0))} left of its {workspace.storage_gb:g} GB. "
            "Delete a dataset or a solution, or ask the operator for more."
        )


def check_queue_capacity(workspace: Workspace) -> None:
    """Raise QueueFullError if `workspace` already has MAX_QUEUED_JOBS queued jobs."""
    if workspace.jobs.filter(state=Job.State.QUEUED).count() >= MAX_QUEUED_JOBS:
        raise QueueFullError(
            f"The workspace has the maximum of {MAX_QUEUED_JOBS} queued jobs. Try again when some have run."
        )
