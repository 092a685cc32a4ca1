"""Run full_disk_cases.py in a separate pytest process whose LINKY_HOME is a small tmpfs."""

import os
import shutil
import subprocess
import sys
from ast import literal_eval
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.db import connection

from tests.faults.plugin import INJECTION_PROPERTY

DISK_BYTES = 160 * 2**20


def build_tmpfs_command(mount_point, *command):
    """Wrap `command` so that it runs in a private mount namespace with a tmpfs at `mount_point`."""
    script = f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, mount_point, *command]


@contextmanager
def isolate_services():
    """Yield variables for a separate database and broker, so that no worker claims the other run's jobs."""
    if connection.vendor == "sqlite":
        yield {}
        return
    connection.cursor().execute("CREATE DATABASE small_disk")
    try:
        yield {
            "TEST_DATABASE_URL": os.environ["TEST_DATABASE_URL"].rpartition("/")[0] + "/small_disk",
            "TEST_REDIS_URL": os.environ["TEST_REDIS_URL"].rpartition("/")[0] + "/7",
        }
    finally:
        connection.cursor().execute("DROP DATABASE small_disk WITH (FORCE)")


def test_a_full_disk(database, tmp_path, request, record_property, round_count):
    if not shutil.which("unshare") or subprocess.run(build_tmpfs_command(tmp_path, "true")).returncode:
        pytest.skip("Cannot mount a tmpfs: it requires Linux, and root or user namespaces.")
    excluded_prefixes = ("TEST_", "LINKY_TEST_", "PYTEST_")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
    }
    report_path = tmp_path / "report.xml"
    home = tmp_path / "home"
    home.mkdir()
    command = [sys.executable, "-m", "pytest", Path(__file__).with_name("full_disk_cases.py")]
    command += ["-p", "no:cacheprovider", f"--junitxml={report_path}", "-o", "junit_family=legacy"]
    # The process has uid 0 in its namespace, and root's default temp directory may belong to the real root.
    command.append(f"--basetemp={tmp_path / 'temporary'}")
    if round_count:
        command.append(f"--rounds={round_count}")
    with isolate_services() as service_urls:
        result = subprocess.run(
            build_tmpfs_command(home, *command),
            env=environment | service_urls | {"LINKY_TEST_HOME": str(home), "LINKY_TEST_SMALL_DISK": "1"},
            cwd=request.config.rootpath,
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout + result.stderr
    for element in ElementTree.parse(report_path).iterfind(f".//property[@name='{INJECTION_PROPERTY}']"):
        record_property(INJECTION_PROPERTY, literal_eval(element.get("value")))
