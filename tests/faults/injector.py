"""Suspend a job's process at a random point, so that a fault is certain to occur during the job."""

import time
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil
from django.db import OperationalError, connection, transaction

from accounts.models import Workspace
from datasets.jobs.registry import JOB_TYPES
from datasets.models import Dataset, Job
from tests.faults import invariants
from tests.faults.plugin import INJECTION_PROPERTY
from tests.utils.wait import wait_until

MAX_SUSPEND_ATTEMPTS = 30
# The estimated CPU time of each job type. Unlike wall-clock time, it does not depend on the system load.
# A job that finishes before its injection point lowers the estimate.
_cpu_seconds_by_job_type = defaultdict(lambda: 0.6)


class FaultInjector:
    def __init__(self, harness, supervisor, rng, record_property):
        self.harness = harness
        self.supervisors = [supervisor]
        self.rng = rng
        self._record_property = record_property

    def record_injection(self, job_type, injection_point):
        """Add `injection_point` to the summary that is printed after the test run."""
        self._record_property(INJECTION_PROPERTY, (job_type, injection_point))

    def get_workers(self, job_type):
        """Return the worker processes of the queue of `job_type`."""
        queue = JOB_TYPES[job_type].queue
        return [
            psutil.Process(supervisor.processes[queue].pid)
            for supervisor in self.supervisors
            if queue in supervisor.processes
        ]

    def get_job_processes(self, job_type):
        """Return the live child processes of the workers of `job_type`."""
        children = [child for worker in self.get_workers(job_type) for child in worker.children()]
        return [child for child in children if _get_status(child) != psutil.STATUS_ZOMBIE]

    @contextmanager
    def suspend_job(self, job_type, *, holding_locks=True):
        """Start a job of `job_type`, and yield it with its process suspended until the block ends.

        If `holding_locks` is false, it is suspended between transactions, so that other processes can write.
        """
        self.harness.prepare_job(job_type)
        for _ in range(MAX_SUSPEND_ATTEMPTS):
            job = self.harness.start_job(job_type)
            processes = self._wait_for_cpu_fraction(job, self.rng.random())
            try:
                _suspend_processes(processes)
                while not holding_locks and _has_database_locks(job):
                    _resume_processes(processes)
                    time.sleep(0.005)
                    _suspend_processes(processes)
                job.refresh_from_db()
                if processes and job.state == "running":
                    self.record_injection(job_type, job.activity)
                    invariants.assert_listings_are_complete(self.harness)
                    yield job
                    return
            finally:
                _resume_processes(processes)
            self.harness.wait_for_all_jobs()
        raise AssertionError(
            f"All {MAX_SUSPEND_ATTEMPTS} {job_type} jobs finished before they were suspended."
        )

    def resume_job(self, job_type):
        _resume_processes(self.get_job_processes(job_type))

    @contextmanager
    def suspend_worker(self, job):
        """Suspend the worker of `job`. After the block, run the job until idle, then resume the worker."""
        (worker,) = self.get_workers(job.kind)
        (process,) = self.get_job_processes(job.kind)
        try:
            # Holding the row lock ensures that the worker is not suspended during a heartbeat.
            with transaction.atomic():
                Job.objects.select_for_update().filter(pk=job.pk).exists()
                _suspend_processes([worker])
            yield
            process.resume()
            wait_until(
                lambda: process.cpu_percent(0.3) == 0 and _get_status(process) != psutil.STATUS_RUNNING
            )
        finally:
            worker.resume()

    def _wait_for_cpu_fraction(self, job, fraction):
        """Wait until `job` has used `fraction` of its estimated CPU time, and return its processes."""
        queryset = Job.objects.filter(pk=job.pk)
        # The first progress report shows that the job's handler has started.
        wait_until(queryset.exclude(state__in=Job.ACTIVE, activity="").exists, timeout=120, max_interval=0.02)
        processes = self.get_job_processes(job.kind)
        target_seconds = fraction * _cpu_seconds_by_job_type[job.kind]
        with suppress(psutil.NoSuchProcess):
            initial_seconds = _get_cpu_seconds(processes)
            while (elapsed_seconds := _get_cpu_seconds(processes) - initial_seconds) < target_seconds:
                if not queryset.filter(state="running").exists():
                    _cpu_seconds_by_job_type[job.kind] = max(elapsed_seconds, 0.02)
                    break
                time.sleep(0.004)
        return processes


def _get_cpu_seconds(processes):
    cpu_times = [process.cpu_times() for process in processes]
    return sum(times.user + times.system for times in cpu_times)


def _get_status(process):
    try:
        return process.status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_ZOMBIE


def _suspend_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    wait_until(lambda: set(map(_get_status, processes)) <= {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE})


def _resume_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def _has_database_locks(job):
    """Return whether the row of `job`, of its dataset or of its workspace is locked."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA busy_timeout=100")
    try:
        # Let the database execute the statements that the job sent before it was suspended.
        time.sleep(0.05)
        with transaction.atomic():
            for model, pk in ((Workspace, job.workspace_id), (Dataset, job.dataset_id), (Job, job.pk)):
                model.objects.select_for_update(nowait=True).filter(pk=pk).exists()
    except OperationalError:
        return True
    finally:
        connection.close()
    return False
