"""Run one attempt in the worker's child process, and record its failure."""

import logging
import tempfile
from functools import partial

from django.db import close_old_connections

from datasets.exceptions import AttemptSupersededError
from datasets.infrastructure_errors import InfrastructureFailure, classify_error, retry_on_database_error
from datasets.jobs.attempt import Attempt, filter_current_attempt
from datasets.jobs.lifecycle import fail_job, get_temp_directory
from datasets.jobs.registry import JOB_TYPES
from datasets.jobs.retries import handle_infrastructure_failure, requeue_job
from datasets.models import Dataset, Job
from datasets.tombstones import Tombstones
from linkage import InputError

logger = logging.getLogger(__name__)


def run_attempt(job_id: str, attempt_number: int) -> bool:
    """Run the attempt `attempt_number` of a job. Return whether this process can run another one."""
    close_old_connections()
    try:
        attempt = retry_on_database_error(
            lambda: Attempt(Job.objects.get(pk=job_id, attempts=attempt_number))
        )
    except Job.DoesNotExist, Dataset.DoesNotExist:
        return True
    try:
        # The worker deletes this directory, even if this process is killed.
        temp_directory = get_temp_directory(attempt.job)
        temp_directory.mkdir(exist_ok=True)
        tempfile.tempdir = str(temp_directory)
        JOB_TYPES[attempt.job.kind].run(attempt)
        return True
    # Any other BaseException, such as a panic in polars, ends the process and counts as a crash.
    except Exception as exception:
        error = exception
    finally:
        tempfile.tempdir = None
    # This runs outside the except clause, so that a new exception is not chained to `error`.
    failure = classify_error(error)
    retry_on_database_error(partial(_handle_attempt_error, attempt, error, failure))
    return failure != InfrastructureFailure.NO_MEMORY


def _handle_attempt_error(attempt: Attempt, error: Exception, failure: InfrastructureFailure | None) -> None:
    job = attempt.job
    if (
        isinstance(error, AttemptSupersededError)
        or attempt.has_stale_revision()
        or not filter_current_attempt(job).exists()
    ):
        requeue_job(job)
    elif failure:
        handle_infrastructure_failure(job, failure)
        logger.warning("Job %s was interrupted: %s (%s)", job.pk, failure.value, type(error).__name__)
    elif isinstance(error, InputError):
        fail_job(job, Tombstones(attempt.dataset).redact_message(str(error)))
    else:
        logger.error("Job %s failed", job.pk, exc_info=error)
        fail_job(job, f"An internal error occurred. The server's log has the details under job {job.pk}.")
