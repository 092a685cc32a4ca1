"""Tests of processes that are killed with SIGKILL, or suspended and resumed."""

import http.client
import os
import signal
import socket
from contextlib import closing
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from urllib3 import encode_multipart_formdata

from datasets.jobs.registry import JOB_TYPES
from datasets.models import Job
from datasets.storage import files
from linky.server.supervisor import Supervisor
from tests.faults import data
from tests.faults.plugin import INJECTION_PROPERTY
from tests.utils.wait import wait_until


def expire_heartbeat(job):
    """Backdate the heartbeat of `job`, so that the maintenance treats its attempt as lost."""
    stale_time = timezone.now() - timedelta(seconds=settings.LINKY_STALE_SECONDS)
    Job.objects.filter(pk=job.pk, attempts=job.attempts).update(heartbeat=stale_time)


def kill_worker(injector, workers, job_type):
    with injector.suspend_job(job_type) as job:
        worker = workers.processes[JOB_TYPES[job_type].queue]
        worker.kill()
        worker.wait()
    workers.restart_exited_processes()
    return job


def test_a_killed_worker(harness, injector, workers, select_cases):
    for job_type in select_cases("import", "link", "rescore", option="kills"):
        expire_heartbeat(kill_worker(injector, workers, job_type))
        harness.check_invariants()


@pytest.mark.long
def test_a_killed_worker_in_a_new_revision(harness, injector, workers, select_cases, request):
    for job_type in select_cases("erase", "extend"):
        job = kill_worker(injector, workers, job_type)
        if not request.config.getoption("rounds"):
            expire_heartbeat(job)
        harness.check_invariants()


def test_a_killed_child(harness, injector, select_cases):
    for job_type in select_cases("import", "link", "rescore", "erase", "extend"):
        with injector.suspend_job(job_type) as job:
            (child,) = injector.get_job_processes(job_type)
            child.kill()
        harness.check_invariants()
        # The job's final commit may have been in flight when it was killed.
        assert (job.attempts, job.crashes) in [(2, 1), (1, 0)]


@pytest.mark.long
def test_a_suspended_worker_that_resumes(harness, injector, select_cases):
    for job_type in select_cases("import", "link", "rescore", "erase", "extend"):
        with (
            injector.suspend_job(job_type, holding_locks=False) as job,
            injector.suspend_worker(job),
            Supervisor([JOB_TYPES[job_type].queue]),
        ):
            expire_heartbeat(job)
            harness.wait_for_all_jobs()
        harness.check_invariants()
        assert job.attempts == 2


def test_a_killed_web_server(harness, select_cases, rng, record_property):
    fields = {"name": "Faults", "file": ("faults.zip", data.build_archive())}
    body, content_type = encode_multipart_formdata(fields)
    with socket.create_server(("127.0.0.1", 0)) as listener, Supervisor(["web"], listener) as web:
        for number, stage in enumerate(select_cases("receiving", "stored", "queued")):
            web.restart_exited_processes()
            idempotency_header = {"Idempotency-Key": str(number)}
            auth_header = {"Authorization": f"Bearer {harness.token}"}
            with closing(http.client.HTTPConnection(*listener.getsockname(), timeout=60)) as client:
                client.request("GET", "/api/v1/jobs/", headers=auth_header)
                assert client.getresponse().read()
                headers = {
                    **idempotency_header,
                    **auth_header,
                    "Content-Type": content_type,
                    "Content-Length": len(body),
                }
                old_temp_files = set(settings.FILE_UPLOAD_TEMP_DIR.iterdir())
                old_uploads = set(files.list_names("uploads"))
                # The lock blocks the request between storing its upload and creating its job.
                with transaction.atomic():
                    harness.workspace.lock()
                    sent_bytes = (
                        rng.randrange(len(body) // 10, len(body)) if stage == "receiving" else len(body)
                    )
                    client.request("POST", "/api/v1/datasets/", body[:sent_bytes], headers)
                    if stage == "receiving":
                        wait_until(lambda: set(settings.FILE_UPLOAD_TEMP_DIR.iterdir()) - old_temp_files)  # noqa: B023
                    else:
                        wait_until(lambda: set(files.list_names("uploads")) - old_uploads)  # noqa: B023
                    if stage != "queued":
                        kill_web_server(web)
                if stage == "queued":
                    wait_until(harness.workspace.datasets.exists)
                    kill_web_server(web)
            record_property(INJECTION_PROPERTY, ("upload", stage))
            assert harness.workspace.datasets.count() == (1 if stage == "queued" else 0)
            # The client has received no response, so it retries the request.
            harness.track_job(harness.upload_dataset(idempotency_header))
            harness.wait_for_all_jobs()
            harness.check_invariants()


def kill_web_server(web):
    os.killpg(web.processes["web"].pid, signal.SIGKILL)
    web.processes["web"].wait()
