"""Linky's settings with a temporary LINKY_HOME, shared by the workers and the web server of a test run."""

import atexit
import os
import shutil
import tempfile

# Each pytest-xdist worker has its own installation.
_xdist_worker = os.environ.get("PYTEST_XDIST_WORKER", "")
if "LINKY_TEST_HOME" not in os.environ or os.environ.get("LINKY_TEST_RUNNER", "") != _xdist_worker:
    os.environ["LINKY_TEST_RUNNER"] = _xdist_worker
    os.environ["LINKY_TEST_HOME"] = tempfile.mkdtemp(prefix="linky-tests-")
    atexit.register(shutil.rmtree, os.environ["LINKY_TEST_HOME"], ignore_errors=True)
os.environ["LINKY_HOME"] = os.environ["LINKY_TEST_HOME"]
os.environ["LINKY_STALE_SECONDS"] = "9"
# At a lower priority, jobs would be starved by the tests that poll them.
os.environ["LINKY_JOB_NICE"] = "0"
# Disable busy-waiting in thread pools, since many processes share the cores.
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Use only services that were started for the tests, never those of a real installation.
for name in ("DATABASE_URL", "REDIS_URL", "ELASTICSEARCH_URL", "S3_URL", "LINKY_URL", "EMAIL_URL"):
    os.environ[name] = os.environ.get(f"TEST_{name}", "")

from linky.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

if os.environ.get("TEST_SEARCH_IS_OPENSEARCH"):
    from tests.services.opensearch import OpenSearchNode

    ELASTICSEARCH_DSL["default"]["node_class"] = OpenSearchNode  # noqa: F405
