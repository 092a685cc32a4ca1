"""Tests of the job runner's individual guarantees: heartbeats, claiming, fencing and retries."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest
from django.conf import settings
from django.db import OperationalError, connection
from django.utils import timezone

from datasets import jobs
from datasets.infrastructure_errors import InfrastructureFailure
from datasets.jobs import lifecycle, retries
from datasets.jobs.executor import run_attempt
from datasets.jobs.registry import JOB_TYPES
from datasets.models import Dataset, Job
from linkage import InputError
from tests.utils.wait import wait_until


def test_the_worker_sends_heartbeats_for_an_unresponsive_child(harness, injector):
    with injector.suspend_job("import", holding_locks=False) as job:
        queryset = Job.objects.filter(pk=job.pk, attempts=1, state="running")
        threshold = timezone.now() + timedelta(seconds=settings.LINKY_STALE_SECONDS / 10)
        wait_until(queryset.filter(heartbeat__gt=threshold).exists, timeout=settings.LINKY_STALE_SECONDS)


def test_cancelling_terminates_an_unresponsive_child(harness, injector):
    with injector.suspend_job("import", holding_locks=False) as job:
        (child,) = injector.get_job_processes("import")
        assert harness.post(f"jobs/{job.pk}/cancel/").json()["state"] == "cancelled"
        assert psutil.wait_procs([child], timeout=20)[0]
    del harness.expected_datasets[str(harness.unchecked_jobs.pop().dataset_id)]
    harness.check_invariants()


@pytest.fixture
def enqueue_trial_job(owner):
    """Return a function that enqueues a job of a type unknown to the workers, for the test to run."""
    dataset = Dataset.objects.get(pk=owner.add_dataset())
    owner.wait_for_all_jobs()

    def enqueue_trial_job(run=jobs.Attempt.mark_done, **options):
        # The short queue's worker consumes the notification, and finds no job that it can claim.
        job = jobs.enqueue_job(jobs.JobType("trial", jobs.SHORT_QUEUE, run, **options), dataset, "Trial")
        JOB_TYPES["trial"] = jobs.JobType("trial", "trial", run, **options)
        return job

    yield enqueue_trial_job
    dataset.jobs.filter(kind="trial").delete()
    del JOB_TYPES["trial"]


def run_next_attempt():
    job = lifecycle.claim_next_job("trial")
    run_attempt(job.pk, job.attempts)
    shutil.rmtree(lifecycle.get_temp_directory(job))
    job.refresh_from_db()
    return job


def test_exactly_one_concurrent_worker_claims_a_job(enqueue_trial_job, owner):
    owner.set_job_limit(100)

    def claim_job(_):
        try:
            return lifecycle.claim_next_job("trial")
        finally:
            connection.close()

    for _ in range(5):
        enqueue_trial_job()
        with ThreadPoolExecutor(6) as pool:
            assert len(list(filter(None, pool.map(claim_job, range(6))))) == 1


def test_system_jobs_of_one_type_run_sequentially(enqueue_trial_job):
    first = enqueue_trial_job(is_system=True)
    second = enqueue_trial_job(is_system=True)
    running = lifecycle.claim_next_job("trial")
    assert running == first
    assert lifecycle.claim_next_job("trial") is None
    jobs.Attempt(running).mark_done()
    assert lifecycle.claim_next_job("trial") == second


def test_a_failure_while_publishing_publishes_nothing(enqueue_trial_job):
    def fail_while_publishing(attempt):
        with attempt.publish_results(stored_bytes=10**6) as dataset:
            Dataset.objects.filter(pk=dataset.pk).update(name="Half")
            raise InputError("Refused.")

    enqueue_trial_job(fail_while_publishing)
    job = run_next_attempt()
    assert (job.state, job.error, job.dataset.name) == ("failed", "Refused.", "Tiny")


def test_a_superseded_attempt_can_neither_fail_nor_requeue_its_successor(enqueue_trial_job):
    enqueue_trial_job()
    superseded = lifecycle.claim_next_job("trial")
    retries.requeue_job(superseded)
    current = lifecycle.claim_next_job("trial")
    lifecycle.fail_job(superseded, "Too late.")
    retries.handle_crash(superseded, "Too late.")
    current.refresh_from_db()
    assert (current.state, current.attempts, current.crashes) == ("running", 2, 0)


def test_only_crashes_count_towards_the_retry_limit(enqueue_trial_job):
    job = enqueue_trial_job()
    for _ in range(5):
        retries.requeue_job(lifecycle.claim_next_job("trial"))
    for _ in range(retries.MAX_CRASHES):
        retries.handle_crash(lifecycle.claim_next_job("trial"), "It crashed.")
    job.refresh_from_db()
    assert (job.state, job.error) == ("failed", "It crashed. The job was given up after 3 tries.")


def raise_database_locked(attempt):
    sqlite_error = sqlite3.OperationalError("database is locked")
    sqlite_error.sqlite_errorname = "SQLITE_BUSY"
    raise OperationalError from (
        sqlite_error if connection.vendor == "sqlite" else connection.Database.OperationalError()
    )


@pytest.mark.parametrize("must_finish", [False, True])
def test_an_outage_postpones_the_job_with_increasing_delays(enqueue_trial_job, must_finish):
    enqueue_trial_job(raise_database_locked, must_finish=must_finish)
    delays = []
    for _ in range(retries.MAX_POSTPONEMENTS):
        job = run_next_attempt()
        assert job.state == "queued"
        assert job.activity.startswith(InfrastructureFailure.NO_DATABASE.value)
        delays.append(job.due - timezone.now())
        assert delays[-1] < timedelta(seconds=10) or lifecycle.claim_next_job("trial") is None
        Job.objects.filter(pk=job.pk).update(due=timezone.now())
    assert sum(delays, timedelta()) > timedelta(minutes=15)
    job = run_next_attempt()
    expected = (
        ("queued", "") if must_finish else ("failed", InfrastructureFailure.NO_DATABASE.message_with_hint)
    )
    assert (job.state, job.error) == expected


def test_an_unexpected_error_fails_the_job_immediately_without_details(enqueue_trial_job):
    enqueue_trial_job(lambda attempt: {}["a person's name"], must_finish=True)
    job = run_next_attempt()
    assert (job.state, str(job.pk) in job.error, "person" in job.error) == ("failed", True, False)
