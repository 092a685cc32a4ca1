"""`python -m tests.services [PYTEST ARGUMENTS]` runs tests against the production stack's services."""

import os
import signal
import sys

import pytest

from tests.services.stack import run_services

# Those on which the database, the broker, the search server or the bucket bear most.
DEFAULT_TESTS = [
    "tests/services",
    *(f"tests/datasets/test_{name}.py" for name in ("search_server", "storage", "json_columns")),
    "tests/datasets/test_erasure_traces.py::test_no_store_contains_the_id_the_handle_or_the_name",
    "tests/datasets/test_erasure.py::test_an_erased_identity_is_in_no_store",
]

# Ended like Ctrl-C, so that the services are stopped.
for signal_number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(signal_number, signal.default_int_handler)

with run_services() as services:
    os.environ.update({f"TEST_{service.variable}": service.url for service in services.values()})
    os.environ["TEST_SEARCH_IS_OPENSEARCH"] = "1"
    status = pytest.main(sys.argv[1:] or DEFAULT_TESTS)
sys.exit(status)
