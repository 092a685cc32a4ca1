import pytest

from tests.faults.conftest import (
    harness,  # noqa: F401
    injector,  # noqa: F401
)
from tests.services.stack import RUNNING_SERVICES


@pytest.fixture(scope="session")
def services():
    if not RUNNING_SERVICES:
        pytest.skip("Runs under `make test-services`.")
    return RUNNING_SERVICES
