"""Test that fusion returns rankings, or fails before it starts, on datasets with missing signals."""

import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from linkage import InputError, Split, link, read_dataset, score
from linkage.dataset import EDGES_SCHEMA, PAIRS_SCHEMA, PROFILE_SCHEMA, Network, conform_to_schema
from linkage.methods.fusion import METHOD
from linkage.methods.fusion.parameters import SWITCHES


@pytest.fixture(scope="module")
def dataset(synthetic_directory):
    return read_dataset(synthetic_directory)


def enable_switches(*switches):
    return {switch: switch in switches for switch in SWITCHES}


def replace_training_pairs(dataset, training):
    return replace(dataset, splits={"default": Split("default", training, dataset.get_split().test_list)})


def compute_precision(dataset, solution):
    return score(dataset, solution).metrics["prec@1"]


def test_tiny_dataset_is_linked_at_least_as_well_as_by_the_baseline(tiny):
    solution = link(tiny, METHOD)
    assert solution.run.details["calibrated"] is False
    assert compute_precision(tiny, solution) >= compute_precision(tiny, link(tiny, "baseline"))


def test_edges_alone_require_training_pairs(dataset):
    with pytest.raises(InputError, match="needs training pairs"):
        link(dataset, METHOD, "none", **enable_switches("edges"))


def test_at_least_one_signal_is_required(dataset):
    with pytest.raises(InputError, match="needs a signal that both networks have"):
        link(dataset, METHOD, **enable_switches())


@pytest.mark.parametrize("pair_count", [0, 1, 2])
def test_too_few_training_pairs_give_uncalibrated_scores_from_pseudo_labels(dataset, pair_count):
    reduced = replace_training_pairs(dataset, dataset.get_split().training.head(pair_count))
    solution = link(reduced, METHOD)
    assert solution.run.details["calibrated"] is False
    assert compute_precision(reduced, solution) > compute_precision(
        reduced, link(reduced, METHOD, **enable_switches("names"))
    )


def test_edges_alone_run_from_one_pair(dataset):
    reduced = replace_training_pairs(dataset, dataset.get_split().training.head(1))
    assert link(reduced, METHOD, **enable_switches("edges")).rankings["source"].n_unique() > 1


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("split", ["default", "none"])
def test_each_signal_runs_alone(dataset, switch, split):
    signals = (
        enable_switches(switch, "times") if (switch, split) == ("edges", "none") else enable_switches(switch)
    )
    rankings = link(dataset, METHOD, split, **signals).rankings
    assert rankings["score"].is_between(0, 1).all()
    assert (rankings["network"] != 0).any() == (switch == "edges")


def test_a_source_may_have_several_true_targets(dataset):
    training = dataset.get_split().training
    unmatched_target = next(key for key in range(len(dataset.target)) if key not in dataset.truth["target"])
    extended_training = pl.concat(
        [training, training.head(1).with_columns(target=unmatched_target).cast(PAIRS_SCHEMA)]
    )
    rankings = link(replace_training_pairs(dataset, extended_training), METHOD).rankings
    assert (
        rankings.join(extended_training, on=["source", "target"])["score"].to_list()
        == [1] * extended_training.height
    )


def test_signal_on_one_side_only_is_excluded(dataset):
    names_only = Network(
        "bare", conform_to_schema(dataset.target.identities.select("id", "name"), PROFILE_SCHEMA)
    )
    assert link(replace(dataset, target=names_only), METHOD).run.details["signals"] == ["names"]


def test_unreadable_images_and_mismatched_vectors_are_excluded(dataset, tmp_path):
    image_bytes = next(iter(dataset.target.images.values())).read_bytes()
    (tmp_path / "truncated.png").write_bytes(image_bytes[: len(image_bytes) // 4])
    target = replace(
        dataset.target,
        images=dict.fromkeys(dataset.target.images, tmp_path / "truncated.png"),
        vectors=dataset.target.vectors.with_columns(pl.col("vector").list.head(5)),
    )
    solution = link(replace(dataset, target=target), METHOD, **enable_switches("images", "names"))
    assert solution.run.details["signals"] == ["names"]


@pytest.mark.parametrize("split", ["default", "none"])
def test_disjoint_signals_give_only_the_known_pairs(dataset, split):
    def build_uninformative_network(network, word):
        self_loops = conform_to_schema(pl.DataFrame({"from": [0], "to": [0]}), EDGES_SCHEMA)
        profiles = network.identities.select("id", username=pl.lit("???"), bio=pl.lit(word))
        return Network(network.name, conform_to_schema(profiles, PROFILE_SCHEMA), self_loops)

    uninformative = replace(
        dataset,
        source=build_uninformative_network(dataset.source, "ale"),
        target=build_uninformative_network(dataset.target, "tyre"),
    )
    for edges in (True, False):
        known_count = dataset.get_split().training.height if split == "default" else 0
        assert link(uninformative, METHOD, split, edges=edges).rankings.height == known_count


def test_import_loads_no_heavy_library():
    code = "import sys, linkage.methods.fusion; print({'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
