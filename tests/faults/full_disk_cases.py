"""Tests that fill the disk under LINKY_HOME. Only test_full_disk.py runs them, on a dedicated tmpfs."""

import os
import shutil
import time
from contextlib import contextmanager, suppress

import numpy as np
import polars as pl
import pytest
import requests
from django.conf import settings

import linkage
from datasets.infrastructure_errors import RESERVED_BYTES, InfrastructureFailure, classify_error
from datasets.models import Job
from datasets.storage import files
from tests.faults import data
from tests.faults.test_full_disk import DISK_BYTES
from tests.utils.wait import wait_until

DISK_FULL_MESSAGE = "disk is full"


@contextmanager
def fill_disk(free_bytes=0):
    """Fill the disk until at most `free_bytes` remain, and release the space after the block."""
    home = settings.LINKY_HOME
    assert os.environ.get("LINKY_TEST_SMALL_DISK")
    assert shutil.disk_usage(home).total <= DISK_BYTES
    try:
        with (home / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while shutil.disk_usage(home).free > free_bytes:
                filler.write(bytes(2**20))
        yield
    finally:
        (home / "filler").unlink()


def is_done_or_reports_full_disk(harness, job):
    payload = harness.get_json(f"jobs/{job.pk}/")
    return payload["state"] == "done" or DISK_FULL_MESSAGE in payload["error"] + payload["activity"]


def test_a_disk_that_is_down_to_the_reserve(harness, injector, select_cases):
    """Writes stop at the reserve and report the error immediately, so that space can still be freed."""
    harness.client.raise_request_exception = False
    for job_type in select_cases("import", "link", "extend"):
        with injector.suspend_job(job_type) as job, fill_disk(free_bytes=RESERVED_BYTES // 2):
            injector.resume_job(job_type)
            wait_until(lambda: is_done_or_reports_full_disk(harness, job))
            response = harness.upload_dataset()
            assert (response.status_code, DISK_FULL_MESSAGE in response.json()["detail"]) == (507, True)
        harness.check_invariants(may_fail_with=DISK_FULL_MESSAGE)


def test_a_disk_with_no_byte_left(harness, injector, select_cases):
    """Another process has filled the disk, so SQLite may be unable even to record a failure."""
    for job_type in select_cases("import", "link", "rescore", "erase", "extend"):
        with injector.suspend_job(job_type) as job, fill_disk():
            injector.resume_job(job_type)
            deadline = time.monotonic() + 3
            while not is_done_or_reports_full_disk(harness, job) and time.monotonic() < deadline:
                time.sleep(0.1)
        harness.check_invariants(may_fail_with=DISK_FULL_MESSAGE)
        injector.record_injection(f"{job_type}, outcomes", "postponed" if job.postponements else job.state)


def test_a_full_disk_serves_reads_and_rejects_an_upload_with_507(harness, server_url):
    session = requests.Session()
    url = f"{server_url}/api/v1/datasets/"
    session.trust_env = False
    session.headers["Authorization"] = f"Bearer {harness.token}"
    dataset_id = harness.ensure_dataset()
    wait_until(lambda: not Job.objects.filter(tidied=False).exists())
    harness.researcher.tokens.update(last_used=None)
    with fill_disk():
        assert session.get(f"{url}{dataset_id}/").status_code == 200
        response = session.post(url, {"name": "Refused"}, files={"file": data.build_archive()})
        assert (response.status_code, DISK_FULL_MESSAGE in response.json()["detail"]) == (507, True)
    harness.check_invariants()


def test_the_disk_full_error_of_each_library_is_classified(database, tmp_path, monkeypatch):
    numbers = np.random.default_rng(0).random(500_000)
    archive_path = tmp_path / "upload.zip"
    archive_path.write_bytes(data.build_archive())
    monkeypatch.setattr("tempfile.tempdir", str(settings.FILE_UPLOAD_TEMP_DIR))
    for write in (
        lambda: files.write_frame("trial/frame.parquet", pl.DataFrame(numbers)),
        lambda: files.write_array("trial/array.npy", numbers),
        lambda: linkage.unpacked(archive_path).__enter__(),
    ):
        with fill_disk(free_bytes=2**20), pytest.raises(Exception) as exc_info:
            write()
        assert classify_error(exc_info.value) == InfrastructureFailure.FULL_DISK
    assert files.list_names("trial") == []
