from pathlib import Path

import polars as pl
import pytest

from linkage import read_dataset
from linkage.dataset import (
    PAIRS_SCHEMA,
    PROFILE_SCHEMA,
    TRUTH_SCHEMA,
    Dataset,
    Network,
    Split,
    conform_to_schema,
)


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "data"


@pytest.fixture(scope="session")
def tiny(inputs):
    return read_dataset(inputs / "tiny")


@pytest.fixture
def write_dataset_files(tmp_path):
    """Return a function that writes a small dataset with `files` added or replaced. None omits a file."""

    def write_files(files):
        default_files = {
            "source/identities.csv": "id,username\n1,ann\n2,bob\n003,cyd\n1500,dee\n",
            "target/identities.csv": "id,username\na,ann\nb,bob\nc,cyd\nd,dee\n",
        }
        for name, content in (default_files | files).items():
            if content is not None:
                path = tmp_path / "dataset" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "dataset"

    return write_files


@pytest.fixture(scope="session")
def make_dataset():
    """Return a function that builds a dataset from usernames and pairs of keys."""

    def build_network(usernames):
        ids = [str(key) for key in range(len(usernames))]
        return Network(
            "Network", conform_to_schema(pl.DataFrame({"id": ids, "username": usernames}), PROFILE_SCHEMA)
        )

    def build_dataset(sources, targets, truth=(), training=()):
        pairs = pl.DataFrame([*truth, *training], PAIRS_SCHEMA, orient="row").with_columns(
            status=pl.lit("confirmed")
        )
        splits = {"default": Split("default", pl.DataFrame(list(training), PAIRS_SCHEMA, orient="row"))}
        return Dataset(
            build_network(sources),
            build_network(targets),
            conform_to_schema(pairs, TRUTH_SCHEMA),
            splits if training else {},
        )

    return build_dataset
