"""The registry of job types. Each app lists its types in `tasks.py` and registers them in `ready()`."""

from collections.abc import Callable
from dataclasses import dataclass

from accounts.models import Researcher
from datasets.jobs.attempt import Attempt
from datasets.models import Job

SHORT_QUEUE = "short"
LONG_QUEUE = "long"
INDEX_QUEUE = "index"

JOB_TYPES: dict[str, JobType] = {}


@dataclass(frozen=True)
class JobType:
    """The queue, the handler and the cleanup hooks of the jobs whose `Job.kind` is `name`."""

    name: str
    queue: str
    run: Callable[[Attempt], None]
    # A system job cannot be cancelled, and is exempt from the workspace's quotas.
    is_system: bool = False
    # After a crash or an infrastructure failure, the job is postponed and retried without limit.
    must_finish: bool = False
    # Called after every attempt, whatever its outcome. The next attempt may already be running.
    after_attempt: Callable[[Job], object] | None = None
    # Called in the transaction that marks the job failed or cancelled, to hide its partial results.
    on_abort: Callable[[Job], object] | None = None
    # Called for a failed or cancelled job once no process writes for it, to delete its partial results.
    cleanup: Callable[[Job], object] | None = None
    # Returns whether a researcher who is not a member of the job's workspace may read the job.
    is_visible_to_guest: Callable[[Researcher, Job], bool] = lambda researcher, job: False


def register_job_types(*job_types: JobType) -> None:
    """Add `job_types` to the registry. Raises ValueError if another type has the same name."""
    for job_type in job_types:
        if JOB_TYPES.setdefault(job_type.name, job_type) != job_type:
            raise ValueError(f"A job type named {job_type.name!r} is already registered.")
