import pytest

from tests.faults.harness import FaultHarness
from tests.faults.injector import FaultInjector


@pytest.fixture
def harness(workers):
    harness = FaultHarness()
    yield harness
    workers.restart_exited_processes()
    harness.delete(f"workspaces/{harness.workspace.pk}/")


@pytest.fixture
def injector(harness, workers, rng, record_property):
    return FaultInjector(harness, workers, rng, record_property)
