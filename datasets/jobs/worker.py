"""The worker. It runs each job in a child process, so heartbeats and cancellation work during native code."""

import select
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from celery.signals import worker_ready
from django import db
from django.conf import settings
from django.utils import timezone

from datasets.infrastructure_errors import retry_on_database_error
from datasets.jobs.attempt import filter_current_attempt
from datasets.jobs.lifecycle import claim_next_job, cleanup_attempt, notify_workers_of_due_jobs
from datasets.jobs.liveness import touch_liveness_file
from datasets.jobs.retries import handle_crash
from datasets.models import Job

# After a job that ran for longer, the child process is replaced to release its memory.
MAX_REUSE_SECONDS = 10
POLL_INTERVAL = 0.2
# Neither the OOM killer nor polars, which aborts on a failed allocation, raises an exception.
CRASH_MESSAGE = "The job's process ended abruptly, most likely because it ran out of memory."


class JobProcess:
    """The child process. It is started in advance and reused, since start-up takes longer than most jobs."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ensure_running(self) -> subprocess.Popen[bytes]:
        """Start the process unless it is running, and return it."""
        if not self._process or self._process.poll() is not None:
            # Spawned, because polars and numba are not fork-safe.
            command = [sys.executable, "-P", "-m", "datasets.job_process"]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
            )
        return self._process

    def kill_process(self) -> None:
        """Kill the process, if there is one, and wait for it to exit."""
        if self._process:
            with self._process:
                self._process.kill()
        self._process = None

    def run_job(self, job: Job) -> bool:
        """Run `job` and renew its heartbeat. Return False if the process exited or must be stopped."""
        process = self.ensure_running()
        assert process.stdin
        assert process.stdout
        # If the process has just died, the read below returns end of file.
        with suppress(BrokenPipeError):
            process.stdin.write(f"{job.pk} {job.attempts}\n".encode())
        valid_attempt = Job.objects.filter(
            pk=job.pk, attempts=job.attempts, state__in=(Job.State.RUNNING, Job.State.DONE)
        )
        last_heartbeat = time.monotonic()
        while not select.select([process.stdout], [], [], POLL_INTERVAL)[0]:
            try:
                if not valid_attempt.exists():
                    return False
                if time.monotonic() - last_heartbeat > settings.LINKY_STALE_SECONDS / 10:
                    filter_current_attempt(job).update(heartbeat=timezone.now())
                    last_heartbeat = time.monotonic()
                    # Celery's timer, and with it LivenessStep, does not run during a task.
                    touch_liveness_file()
            except db.Error:
                # The child may continue, since it cannot publish anything without the database.
                db.connection.close()
        return bool(process.stdout.readline())


job_process = JobProcess()


@worker_ready.connect
def start_job_process(**kwargs: Any) -> None:
    """Start the child process before the first job arrives."""
    job_process.ensure_running()


def run_next_job(queue: str) -> None:
    """Claim the next due job of `queue`, run it in the child process, and clean up after it."""
    job = retry_on_database_error(lambda: claim_next_job(queue))
    if not job:
        return
    start_time = time.monotonic()
    is_complete = False
    try:
        is_complete = job_process.run_job(job)
    finally:
        if not is_complete or time.monotonic() - start_time > MAX_REUSE_SECONDS:
            job_process.kill_process()
    job_process.ensure_running()
    if not is_complete:
        retry_on_database_error(lambda: handle_crash(job, CRASH_MESSAGE))
    retry_on_database_error(notify_workers_of_due_jobs)
    retry_on_database_error(lambda: cleanup_attempt(job))
