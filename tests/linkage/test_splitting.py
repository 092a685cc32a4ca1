import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from linkage import InputError, read_dataset
from linkage.dataset import PAIRS_SCHEMA
from linkage.splitting import draw_splits

# A hundred disjoint pairs, and a chain in which each pair shares an identity with the next.
CHAIN = [(200 + step // 2, 200 + (step + 1) // 2) for step in range(9)]
TRUTH = pl.DataFrame([*((key, key) for key in range(100)), *CHAIN], PAIRS_SCHEMA, orient="row").with_columns(
    status=pl.lit("confirmed")
)


def get_pair_set(frame):
    return set(frame.rows())


def test_pairs_that_share_an_identity_stay_together():
    for split, _ in draw_splits(TRUTH, [0.5], repeats=20):
        assert len(get_pair_set(split.training) & set(CHAIN)) in (0, len(CHAIN))
        assert abs(split.training.height - TRUTH.height / 2) <= 5
        assert split.training.height + split.test_list.height == TRUTH.height


def test_splits_depend_on_the_seed_and_not_on_row_order():
    (first, _), (second, _) = draw_splits(TRUTH, [0.2], repeats=2, seed=7)
    ((repeated, _),) = draw_splits(TRUTH.reverse(), [0.2], seed=8)
    assert (repeated.name, get_pair_set(repeated.training)) == (
        "train20-seed8",
        get_pair_set(second.training),
    )
    assert get_pair_set(first.training) != get_pair_set(second.training)


def test_training_sets_of_increasing_fractions_are_nested():
    (small, _), (large, _) = draw_splits(TRUTH, [0.1, 0.6])
    assert get_pair_set(small.training) < get_pair_set(large.training)


@pytest.mark.parametrize(
    ("numpy_parameters", "parameters"),
    [({"shares": np.array([0.25, 0.5])}, {"shares": [0.25, 0.5]}), ({"folds": np.uint8(3)}, {"folds": 3})],
)
def test_numpy_parameters_give_the_same_splits(numpy_parameters, parameters):
    actual = draw_splits(TRUTH, repeats=np.uint8(2), seed=np.uint8(255), **numpy_parameters)
    expected = draw_splits(TRUTH, repeats=2, seed=255, **parameters)
    assert [(split.name, split.training.rows(), share) for split, share in actual] == [
        (split.name, split.training.rows(), share) for split, share in expected
    ]


def test_each_pair_is_tested_in_exactly_one_fold():
    tested = [pair for split, _ in draw_splits(TRUTH, folds=5) for pair in split.test_list.rows()]
    assert sorted(tested) == sorted(TRUTH.select("source", "target").rows())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "either"),
        ({"shares": [20]}, "between 0 and 1"),
        ({"shares": [0.001]}, "too few"),
        ({"folds": 1}, "2 folds"),
        ({"folds": 2, "repeats": 0}, "repeats must be at least 1, got 0"),
        ({"folds": 2, "seed": -1}, "seed must be at least 0, got -1"),
        ({"folds": 2, "repeats": 51}, "At most 100 splits .* got 102"),
    ],
)
def test_invalid_parameters_raise_input_error(parameters, message):
    with pytest.raises(InputError, match=message):
        draw_splits(TRUTH, **parameters)


def test_the_command_writes_splits_that_score_can_use(inputs, tmp_path):
    directory = shutil.copytree(inputs / "tiny", tmp_path / "tiny")
    linky = [sys.executable, "-m", "linky"]
    subprocess.run([*linky, "split", directory, "--share", "0.5", "--repeats", "2"], check=True)
    assert list(read_dataset(directory).splits) == ["train50-seed0", "train50-seed1"]
    options = ["--split", "train50-seed1", "--json", "--intervals"]
    line = json.loads(
        subprocess.check_output([*linky, "score", directory, inputs / "runs" / "clean.csv", *options])
    )
    assert (line["total"], line["mrr_interval"][0] < line["mrr"] <= line["mrr_interval"][1]) == (2, True)
