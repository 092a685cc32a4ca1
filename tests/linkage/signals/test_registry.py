"""Tests of the signal registry."""

import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

from linkage import METHODS, read_dataset
from linkage.signals.registry import SIGNALS
from linkage.summary import signal_counts
from linkage.synthetic import generate
from linkage.utils.progress import ignore_progress


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("signals")
    generate(directory, identities=200, seed=0)
    return read_dataset(directory)


def test_signals_refer_to_existing_parameters_and_inputs(dataset):
    parameter_names = {field.name for field in fields(METHODS["fusion"].parameters)}
    assert {signal.switch for signal in SIGNALS.values()} <= parameter_names
    assert {name for signal in SIGNALS.values() for name in signal.inputs} == set(
        signal_counts(dataset.source)
    )


@pytest.mark.parametrize("name", ["bios", "posts", "tags", "times", "avatars"])
def test_prior_weights_refer_to_existing_features(dataset, name):
    similarity = SIGNALS[name].build_similarity(dataset.source, dataset.target, ignore_progress)
    keys = np.arange(3, dtype=np.int32)
    assert set(SIGNALS[name].prior_weights) <= set(similarity.compare(keys, keys))


def test_importing_the_registry_loads_neither_numba_nor_scipy():
    code = "import sys, linkage.signals.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy"} & set(modules)
