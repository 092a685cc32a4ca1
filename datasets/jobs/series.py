"""Series: jobs that were submitted together, and that are displayed, cancelled and dismissed together."""

from collections.abc import Sequence

from django.db.models import QuerySet

from datasets.models import Job


def group_as_series(jobs: Sequence[Job]) -> None:
    """Mark `jobs` as one series. Call this in the transaction that submits them."""
    if len(jobs) < 2:
        return
    for job in jobs:
        job.arguments["series"] = str(jobs[0].pk)
    Job.objects.bulk_update(jobs, ["arguments"])


def get_series_id(job: Job) -> str:
    """Return the id that all jobs in the series of `job` share. Any other job is a series of one."""
    return job.arguments.get("series", str(job.pk))


def get_series_jobs(job: Job) -> QuerySet[Job]:
    """Return the jobs in the series of `job`, newest first."""
    if "series" not in job.arguments:
        return Job.objects.filter(pk=job.pk)
    return Job.objects.filter(workspace=job.workspace_id, arguments__series=get_series_id(job))
