"""Tests of failed allocations in a job. test_kills.py and test_jobs.py cover a kill by the kernel."""

import subprocess
import sys
from contextlib import suppress
from textwrap import dedent

import psutil
import pytest

from tests.utils.wait import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process.")


def limit_memory(process):
    """Limit the address space of `process` to its current size."""
    if process.rlimit(psutil.RLIMIT_AS)[0] == psutil.RLIM_INFINITY:
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms, psutil.RLIM_INFINITY))


def limit_attempt_memory(injector, job):
    """Limit the memory of the current attempt, and return whether `job` has finished or been postponed."""
    job.refresh_from_db()
    if job.state == "running" and job.activity:
        with suppress(psutil.NoSuchProcess):
            for child in injector.get_job_processes(job.kind):
                limit_memory(child)
    return bool(job.finished or job.postponements)


def restart_job_processes(injector, job_type):
    old_processes = set(injector.get_job_processes(job_type))
    for child in old_processes:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    # A worker that is finishing a job starts a new process immediately.
    wait_until(lambda: old_processes.isdisjoint(injector.get_job_processes(job_type)))


def test_a_thread_that_fails_to_start_terminates_the_process():
    # The second thread reuses the first thread's stack, so it is created and then fails to allocate.
    code = dedent("""
        import resource, threading, time, psutil
        from datasets.job_process import exit_on_unraisable_memory_error
        exit_on_unraisable_memory_error()
        threading.Thread().start()
        time.sleep(0.5)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms, -1))
        print("limited", flush=True)
        threading.Thread().start()
    """)
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=30)
    assert (result.stdout, result.returncode) == ("limited\n", 1)


def test_a_job_out_of_memory(harness, injector, select_cases):
    for job_type in select_cases("import", "link", "rescore", "erase"):
        harness.prepare_job(job_type)
        for _ in range(10):
            # A process that has run a job before has spare memory.
            restart_job_processes(injector, job_type)
            with injector.suspend_job(job_type) as job:
                limit_memory(*injector.get_job_processes(job_type))
            wait_until(lambda: limit_attempt_memory(injector, job), timeout=180)
            if job.state == "queued":
                assert "out of memory" in harness.get_json(f"jobs/{job.pk}/")["activity"]
            restart_job_processes(injector, job_type)
            harness.check_invariants(may_fail_with="out of memory")
            if job.state != "done" or job.postponements:
                break
            injector.record_injection(job_type, "(of these, it needed no more memory)")
        else:
            pytest.fail("The job never ran out of memory.")
