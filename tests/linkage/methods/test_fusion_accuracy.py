"""Test the accuracy and calibration of fusion, with negative controls."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from linkage import Dataset, Split, link, read_dataset, score
from linkage.dataset import KEY_DTYPE, SIDES
from linkage.methods.fusion import METHOD
from linkage.methods.fusion.calibration import compute_calibration_error
from linkage.methods.fusion.parameters import SWITCHES
from linkage.methods.method import CONTRIBUTIONS
from linkage.synthetic import generate


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fusion")
    generate(directory, identities=400, seed=1)
    return read_dataset(directory)


@pytest.fixture(scope="module")
def solution(dataset):
    return link(dataset, METHOD)


def compute_precision(dataset, **parameters):
    return score(dataset, link(dataset, METHOD, **parameters)).metrics["prec@1"]


def select_top_pairs(dataset, solution):
    """Return the top pair of each source outside the training pairs, with its `reason` if it is true."""
    test_rankings = solution.rankings.join(dataset.get_split().training, on="source", how="anti")
    return test_rankings.group_by("source").first().join(dataset.truth, on=SIDES, how="left")


def shuffle_training_targets(dataset):
    split = dataset.get_split()
    training = split.training.with_columns(pl.col("target").shuffle(1))
    return replace(dataset, splits={"default": Split("default", training, split.test_list)})


def align_true_pairs(dataset):
    """Return `dataset` with each true pair at the same row and id on both sides."""
    networks = {}
    new_keys = {}
    for side, network in dataset.networks.items():
        paired_keys = dataset.truth[side].to_numpy()
        order = np.concatenate([paired_keys, np.setdiff1d(np.arange(len(network)), paired_keys)])
        keys = pl.lit(pl.Series(np.argsort(order), dtype=KEY_DTYPE))
        new_keys[side] = keys
        networks[side] = replace(
            network,
            identities=network.identities[order].with_columns(id=pl.row_index().cast(pl.String)),
            edges=network.edges.with_columns(
                keys.gather(pl.col(column)).alias(column) for column in ("from", "to")
            ),
            posts=network.posts.with_columns(author=keys.gather(pl.col("author"))),
            vectors=network.vectors.with_columns(author=keys.gather(pl.col("author"))),
        )

    def remap_keys(pairs):
        return pairs.with_columns(new_keys[side].gather(pl.col(side)).alias(side) for side in SIDES)

    split = Split(
        "default", remap_keys(dataset.get_split().training), remap_keys(dataset.get_split().test_list)
    )
    return Dataset(*networks.values(), remap_keys(dataset.truth), {"default": split})


@pytest.mark.parametrize("switch", SWITCHES)
def test_all_signals_outperform_each_single_signal(dataset, solution, switch):
    single_signal_precision = compute_precision(dataset, **{name: name == switch for name in SWITCHES})
    assert score(dataset, solution).metrics["prec@1"] > single_signal_precision + 0.1


def test_scores_are_calibrated_with_many_unmatched_sources(dataset, solution):
    top_pairs = select_top_pairs(dataset, solution)
    assert solution.run.details["calibrated"] is True
    assert 0 <= solution.run.details["calibration error"] < 0.15
    assert (
        compute_calibration_error(top_pairs["score"].to_numpy(), top_pairs["reason"].is_not_null().to_numpy())
        < 0.12
    )
    unmatched = top_pairs.join(dataset.truth, on="source", how="anti")
    assert unmatched.height == len(dataset.source) - dataset.truth.height
    assert unmatched["score"].median() < 0.25


@pytest.mark.parametrize(("reason", "category"), [("name only", "profile"), ("network only", "network")])
def test_largest_contribution_is_from_the_shared_signal(dataset, solution, reason, category):
    assert solution.rankings.select(CONTRIBUTIONS).dtypes == [pl.Float32] * 3
    means = select_top_pairs(dataset, solution).filter(reason=reason).select(CONTRIBUTIONS).mean()
    assert CONTRIBUTIONS[np.argmax(means.row(0))] == category


def test_smaller_top_k_gives_a_prefix_and_progress_is_monotonic(dataset, solution):
    fractions = []
    truncated = link(
        dataset, METHOD, top_k=3, progress=lambda fraction, _: fractions.append(fraction)
    ).rankings
    prefix = solution.rankings.group_by("source", maintain_order=True).head(3)
    assert truncated.select(*SIDES, "score").equals(prefix.select(*SIDES, "score"))
    assert len(fractions) > 20
    assert np.diff(fractions).min() > -1e-9


@pytest.mark.long
def test_ids_and_row_order_leak_no_pairs(dataset, solution):
    assert compute_precision(align_true_pairs(dataset)) == pytest.approx(
        score(dataset, solution).metrics["prec@1"], abs=0.04
    )


@pytest.mark.long
def test_aligned_rows_do_not_compensate_for_shuffled_training_pairs(dataset):
    assert (
        compute_precision(
            shuffle_training_targets(align_true_pairs(dataset)),
            **{switch: switch == "edges" for switch in SWITCHES},
        )
        < 0.04
    )


@pytest.mark.long
def test_shuffled_training_pairs_give_low_precision_on_a_published_graph(benchmarks_directory):
    assert (
        compute_precision(shuffle_training_targets(read_dataset(benchmarks_directory / "phone-email"))) < 0.02
    )


@pytest.mark.parametrize(("name", "min_precision"), [("phone-email", 0.38), ("arabic-variants", 0.65)])
@pytest.mark.long
def test_precision_exceeds_the_best_peer_on_published_data(benchmarks_directory, name, min_precision):
    assert compute_precision(read_dataset(benchmarks_directory / name)) > min_precision
