"""Classification of infrastructure failures. tests/faults provokes them in real jobs."""

import errno
import os
import subprocess
import sys

import pytest

from datasets.exceptions import StorageUnavailableError
from datasets.infrastructure_errors import InfrastructureFailure, classify_error
from linkage import InputError

GRAPHML_WITH_INVALID_NUMBER = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="followers" for="node" attr.name="followers" attr.type="int"/>
  <graph edgedefault="undirected">
    <node id="a"><data key="followers">{}</data></node>
    <node id="b"/>
    <edge source="a" target="b"/>
  </graph>
</graphml>
"""
MISLEADING_TEXTS = ["API quota exceeded", "No space left on device", "Cannot allocate memory", "bad_alloc"]


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        (OSError(errno.ENOSPC, ""), InfrastructureFailure.FULL_DISK),
        (OSError(errno.EDQUOT, ""), InfrastructureFailure.FULL_DISK),
        (OSError(errno.ENOMEM, ""), InfrastructureFailure.NO_MEMORY),
        (MemoryError(), InfrastructureFailure.NO_MEMORY),
        (StorageUnavailableError(), InfrastructureFailure.NO_STORAGE),
        (FileNotFoundError(errno.ENOENT, "No such file", "quota exceeded.csv"), None),
        *((ValueError(text), None) for text in MISLEADING_TEXTS),
    ],
    ids=repr,
)
def test_an_error_is_classified_by_the_type_and_errno_of_its_cause(cause, expected):
    error = InputError("The file cannot be read.")
    error.__cause__ = cause
    assert classify_error(cause) == classify_error(error) == expected


def test_an_invalid_graphml_value_is_not_reported_as_a_full_disk(owner):
    content = {"source.graphml": GRAPHML_WITH_INVALID_NUMBER.format("API quota exceeded")}
    job = owner.wait_for_job(owner.submit_dataset(content))
    assert job["state"] == "failed"
    assert "GraphML" in job["error"]
    assert "disk" not in job["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")
def test_a_thread_that_cannot_start_is_classified_as_lack_of_memory():
    code = """if True:
        import resource, threading, django, psutil
        django.setup()
        from datasets.infrastructure_errors import classify_error
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**24, -1))
        threading.stack_size(2**26)
        try:
            threading.Thread().start()
        except RuntimeError as error:
            print(classify_error(error).name)
    """
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=60
    )
    assert result.stdout == "NO_MEMORY\n", result.stderr
