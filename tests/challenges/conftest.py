import pytest

from tests.utils.challenges import build_leaky_files, create_challenge
from tests.utils.clients import UserClient
from tests.utils.factories import generate_png


@pytest.fixture(scope="session")
def shared_dataset(workers):
    """Return an owner and their dataset, for the tests that do not change the dataset."""
    owner = UserClient("owner")
    return owner, owner.add_dataset(build_leaky_files(generate_png()))


@pytest.fixture
def challenge(shared_dataset):
    return create_challenge(*shared_dataset)


@pytest.fixture
def isolated_challenge(owner):
    """Return a challenge on a dataset of its own."""
    return create_challenge(owner, owner.add_dataset(build_leaky_files(generate_png())))
