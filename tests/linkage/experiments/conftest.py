import numpy as np
import polars as pl
import pytest

import linkage

SIZE = 60


@pytest.fixture(scope="session")
def study_directory(tmp_path_factory):
    """Return two copies of one graph, with names, a feature, a key column, and a split with `valid` pairs."""
    directory = tmp_path_factory.mktemp("experiments") / "study"
    rng = np.random.default_rng(0)
    edges = np.unique(np.sort(rng.integers(SIZE, size=(240, 2))), axis=0)
    edges = edges[edges[:, 0] != edges[:, 1]]
    edges = np.concatenate([edges, edges[:, ::-1]])
    names = np.array(["".join(characters) for characters in rng.choice(list("abcdefgh"), (SIZE, 6))])
    ids = {}
    for side in ("source", "target"):
        (directory / side).mkdir(parents=True)
        ids[side] = np.array([f"secret-{side}-{number}" for number in rng.permutation(SIZE)])
        profiles = {
            "id": ids[side],
            "username": names,
            "team": [f"team{index % 7}" for index in range(SIZE)],
            "passport": [f"P{index}" for index in range(SIZE)],
        }
        pl.DataFrame(profiles).sort("id").write_csv(directory / side / "identities.csv")
        pl.DataFrame(ids[side][edges].tolist(), ["from", "to"], orient="row").write_csv(
            directory / side / "edges.csv"
        )
    roles = ["train"] * 14 + ["valid"] * 6 + ["test"] * 40
    pl.DataFrame({**ids, "split": roles}).write_csv(directory / "truth.csv")
    return directory


@pytest.fixture(scope="session")
def study(study_directory):
    return linkage.read_dataset(study_directory)
