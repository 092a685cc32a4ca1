"""A template filter that groups jobs into the cards that pages display."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django import template

from datasets.jobs.series import get_series_id, get_series_jobs
from datasets.models import Job

register = template.Library()

# The verbs that a job's title combines with a name, and their gerunds.
_GERUNDS = {
    "Score": "Scoring",
    "Run": "Running",
    "Import": "Importing",
    "Preview": "Reading",
    "Combine into": "Combining into",
}


@dataclass(frozen=True)
class JobCard:
    """The active jobs of one series, or its failed jobs, or one finished job."""

    jobs: list[Job]
    # The number of jobs in the whole series.
    total_count: int

    @property
    def job(self) -> Job:
        """The job that the card displays and polls: the oldest running one, or else the oldest."""
        return min(self.jobs, key=lambda job: (job.state != Job.State.RUNNING, job.created))

    @property
    def finished_count(self) -> int:
        return self.total_count - len(self.jobs)

    @property
    def progress(self) -> float:
        return (self.finished_count + self.job.progress) / self.total_count

    @property
    def title(self) -> str:
        job = self.job
        if job.state != Job.State.FAILED:
            return job.title
        for verb, gerund in _GERUNDS.items():
            if job.subject_id and job.title.startswith(f"{verb} "):
                return f"{gerund} “{job.title.removeprefix(f'{verb} ')}” failed"
        return f"“{job.title}” failed"


@register.filter
def group_into_cards(jobs: Iterable[Job]) -> list[JobCard]:
    """Return the cards of `jobs`, newest first."""
    groups = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.created, reverse=True):
        group_id = str(job.pk) if job.state == Job.State.DONE else get_series_id(job)
        groups[group_id, job.is_active].append(job)
    return [JobCard(members, _count_series_jobs(members[0])) for members in groups.values()]


def _count_series_jobs(job: Job) -> int:
    return get_series_jobs(job).count() if "series" in job.arguments and job.state != Job.State.DONE else 1
