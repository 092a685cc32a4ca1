"""Tests of events concurrent with a job: a duplicate message, a deletion, an erasure, a truth change."""

from contextlib import nullcontext

from celery import current_app

from datasets.jobs.lifecycle import notify_worker
from datasets.jobs.registry import JOB_TYPES
from datasets.models import Identity, Job
from linky.server.supervisor import Supervisor
from tests.utils.wait import wait_until


def count_queued_messages(queue):
    with current_app.connection_for_read() as broker:
        return broker.default_channel._size(queue)


def test_a_message_delivered_twice(harness, injector, select_cases):
    """A message names only its queue, so a second message is equivalent to a redelivery."""
    for job_type in select_cases("import", "link", "rescore"):
        queue = JOB_TYPES[job_type].queue
        with Supervisor([queue]) as second_supervisor:
            injector.supervisors.append(second_supervisor)
            wait_until(lambda: len(injector.get_job_processes(job_type)) == 2)  # noqa: B023
            with injector.suspend_job(job_type, holding_locks=False) as job:
                for _ in range(3):
                    notify_worker(queue)
                wait_until(lambda: not count_queued_messages(queue))  # noqa: B023
            notify_worker(queue)
            harness.check_invariants()
            injector.supervisors.remove(second_supervisor)
        assert job.attempts == 1


def test_a_deleted_dataset(harness, injector, select_cases):
    for job_type in select_cases("import", "link", "rescore", "erase", "extend"):
        with injector.suspend_job(job_type, holding_locks=False) as job, injector.suspend_worker(job):
            harness.delete_dataset(job.dataset_id)
        harness.check_invariants()
        assert not Identity.objects.filter(dataset=job.dataset_id).exists()


def test_an_erased_identity(harness, injector, select_cases):
    for job_type in select_cases("link", "rescore", "erase", "extend"):
        # An erasure needs an idle worker on the short queue.
        uses_short_queue = JOB_TYPES[job_type].queue == "short"
        with injector.suspend_job(job_type, holding_locks=False) as job:
            erasure = Job.objects.filter(pk=harness.start_job("erase").pk, state="done")
            # Erasures of one dataset run sequentially.
            if job_type != "erase":
                with Supervisor(["short"]) if uses_short_queue else nullcontext():
                    wait_until(erasure.exists)
                    wait_until(erasure.filter(tidied=True).exists)
        harness.check_invariants()
        assert (job.attempts, job.crashes) == (1 if job_type == "erase" else 2, 0)


def test_a_changed_truth(harness, injector, select_cases):
    for job_type in select_cases("link", "rescore", "erase", "extend"):
        with injector.suspend_job(job_type, holding_locks=False):
            harness.change_truth()
        harness.check_invariants()
