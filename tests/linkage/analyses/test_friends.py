import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from linkage import InputError, read_dataset, write_dataset
from linkage.analyses import analyse
from linkage.analyses.friends.random_walk import build_transition_matrix, run_random_walk
from linky.cli.main import main
from tests.utils import planted


@pytest.fixture(scope="module")
def dataset():
    return planted.generate_friend_groups()


@pytest.fixture(scope="module")
def default_findings(dataset):
    return analyse(dataset, "friends")


def get_precisions(findings):
    return dict(findings.tables["accuracy"].frame.filter(k=10).select("method", "precision").rows())


def test_the_walk_on_a_small_graph_is_exact():
    similarity = np.diag([0.5, 1, 0.5], 1)
    similarity[0, 2] = 0.5
    (visits,) = run_random_walk(
        build_transition_matrix(csr_array(similarity + similarity.T)), np.array([[0.0, 1, 0, 0]]), [0.5]
    )
    assert visits[0] == pytest.approx([0.12969283, 0.59385666, 0.24573379, 0.03071672], abs=1e-8)


def test_a_dangling_node_restarts_the_walk():
    (visits,) = run_random_walk(
        build_transition_matrix(csr_array([[0, 1.0], [0, 0]])), np.array([[1.0, 0]]), [0.5]
    )
    assert visits[0] == pytest.approx([2 / 3, 1 / 3])


def test_planted_transfer_ratios_are_recovered(default_findings):
    ratios = dict(
        default_findings.tables["transfer"].frame.filter(direction="source to target")["tie", "ratio"].rows()
    )
    assert (ratios["mutual"], ratios["one-way"]) == pytest.approx((0.6, 0.25), abs=0.06)
    assert ratios["none"] < 0.02
    tags = dict(
        default_findings.tables["common"].frame.filter(network="source")["tie", "tag similarity"].rows()
    )
    assert tags["mutual"] > tags["one-way"] > tags["none"]


def test_the_walk_outperforms_single_signals_for_every_alpha(default_findings):
    by_method = get_precisions(default_findings)
    assert by_method["random walk"] >= max(0.3, 2 * by_method["behaviour only"])
    assert by_method["random walk"] > by_method["relation only"]
    assert by_method["random"] < 0.04
    precisions = default_findings.tables["alpha"].frame.filter(measure="precision")["value"]
    assert precisions.max() - precisions.min() <= 0.02


def test_recommendations_are_independent_of_the_opposite_network(dataset, default_findings):
    changed = analyse(replace(dataset, target=planted.generate_friend_groups(seed=1).target), "friends")
    assert changed.tables["recommendations"].frame.equals(default_findings.tables["recommendations"].frame)
    assert get_precisions(changed) != get_precisions(default_findings)


def test_reasons_are_consistent_with_the_edges(dataset, default_findings):
    follows = set(dataset.source.edges["from", "to"].rows())
    reasons = default_findings.tables["reasons"].frame
    assert {"they follow each other", "follows them", "behaves like a friend"} <= set(reasons["why"])
    for user, recommended, reason, friend in reasons["id", "recommended", "why", "friend"].rows():
        assert user != recommended
        assert ((user, recommended) in follows) == ("follow" in reason)
        assert ((user, friend) in follows) == (reason == "behaves like a friend")


def test_incorrect_links_reduce_precision(dataset):
    links = dataset.truth.select("source", target=pl.col("target").shuffle(seed=0))
    truth, solution = analyse(dataset, "friends", links).tables["cost"].frame["precision"]
    assert truth > 0.3 > 0.05 > solution


def test_users_without_features_get_no_recommendation_and_are_counted():
    follows = np.zeros((3, 3), bool)
    follows[0, 1] = True
    findings = analyse(
        planted.build_linked_dataset(
            planted.build_network(3, follows), planted.build_network(3, follows, "t")
        ),
        "friends",
    )
    assert findings.tables["recommendations"].frame.rows() == [(0, 1, 1.0)]
    assert "no evidence: 2" in findings.notes[0]


def test_errors_name_the_unmet_requirement(dataset):
    with pytest.raises(InputError, match="edges on both networks"):
        analyse(replace(dataset, target=planted.build_network(300)), "friends")
    with pytest.raises(InputError, match="at least 2"):
        analyse(replace(dataset, truth=dataset.truth.head(1)), "friends")


def test_the_command_writes_ids_of_the_selected_side_and_accepts_a_solution(dataset, tmp_path):
    write_dataset(dataset, tmp_path / "data")
    solution_path = tmp_path / "run.csv"
    solution_path.write_text("source,target,score\n" + "".join(f"s{n},t{n},1\n" for n in range(150)))
    argv = ["analyse", "friends", f"{tmp_path}/data", "--out", f"{tmp_path}/out", "--side", "target"]
    assert main([*argv, "--solution", str(solution_path), "--top-k", "3"]) == 0
    written = pl.read_csv(tmp_path / "out/recommendations.csv")
    assert written.columns == ["id", "recommended", "score"]
    assert set(written["recommended"]) <= {f"t{n}" for n in range(150)}
    assert written["id"].value_counts()["count"].max() == 3
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert [row["pairs"] for row in report["tables"]["cost"]["rows"]] == [300, 150]
    assert main([*argv, "--alpha", "1"]) == 1


def test_the_walk_outperforms_single_signals_on_real_networks(benchmarks_directory):
    by_method = get_precisions(
        analyse(read_dataset(benchmarks_directory / "foursquare-twitter"), "friends", most_people=400)
    )
    assert (
        by_method["random walk"]
        > by_method["relation only"]
        > by_method["behaviour only"]
        > by_method["random"]
    )
