"""Shared fixtures. All tests use one installation with real workers, and are isolated by workspace."""

import os
import socket
from pathlib import Path

import pytest
from django.core.management import call_command

from datasets.cache import entries
from linkage import InputError
from linkage.synthetic import generate
from linky.server.host import run_host_maintenance
from linky.server.supervisor import Supervisor
from tests.utils.clients import UserClient

# Playwright runs an event loop in the main thread, which triggers Django's async-safety check.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


@pytest.fixture(scope="session")
def database(django_test_environment, django_db_blocker):
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        yield
        # Otherwise the cache's eviction thread would query the database after access is blocked again.
        entries.clear()


@pytest.fixture(scope="session")
def workers(database):
    with run_host_maintenance(), Supervisor(["short", "long", "sweep"]) as supervisor:
        yield supervisor


@pytest.fixture(scope="session")
def server_url(workers):
    """Start a web server, and return its base URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener, Supervisor(["web"], listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def owner(workers):
    return UserClient("owner")


@pytest.fixture
def outsider(workers):
    return UserClient("outsider")


@pytest.fixture(scope="session")
def synthetic_directory(tmp_path_factory):
    """Return the directory of a small generated dataset that has every signal and a split."""
    directory = tmp_path_factory.mktemp("synthetic")
    generate(directory, identities=120, seed=3)
    return directory


@pytest.fixture(scope="session")
def benchmarks_directory():
    directory = Path(
        os.environ.get("LINKY_BENCHMARKS") or Path(__file__).parents[2] / "shared" / "benchmarks"
    )
    if not directory.is_dir():
        pytest.skip("The published benchmarks are absent. Set LINKY_BENCHMARKS to their directory.")
    return directory


@pytest.fixture(scope="session")
def resnet_weights():
    """Return the path of the ResNet-18 weights, or skip the test if the model hub is unreachable."""
    from linkage.analyses.images.resnet import get_weights_path

    try:
        return get_weights_path("resnet18")
    except InputError as error:
        pytest.skip(str(error))
