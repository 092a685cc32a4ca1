import polars as pl
import pytest

from linkage.analyses.links import get_solution_links
from linkage.dataset import PAIRS_SCHEMA, RANKINGS_SCHEMA, TRUTH_SCHEMA, conform_to_schema
from linkage.results.combining import compute_oracle_precision, fuse_reciprocal_ranks
from linkage.results.decisions import decide, select_linked_pairs
from linkage.results.evaluation_set import build_evaluation_set

NO_TRAINING = PAIRS_SCHEMA.to_frame()


def build_rankings(*rows):
    return pl.DataFrame(list(rows), RANKINGS_SCHEMA, orient="row").lazy()


@pytest.fixture
def run_decision(make_dataset):
    dataset = make_dataset(["a"] * 9, ["b"] * 9, [(0, 0), (1, 1), (2, 2), (3, 3)], [(8, 8)])
    rankings = build_rankings(
        (0, 0, 0.9), (0, 8, 0.95), (5, 5, 0.8), (1, 6, 0.7), (2, 2, 0.6), (6, 3, 0.1), (8, 8, 1)
    )
    return lambda **options: decide(
        rankings, dataset.truth, build_evaluation_set(dataset.truth, dataset.get_split()), **options
    )


def test_unlabelled_pairs_are_counted_separately(run_decision):
    point = run_decision(threshold=0.65)["chosen"]
    assert point == pytest.approx(
        {
            "threshold": 0.7,
            "true": 1,
            "false": 1,
            "unknown": 1,
            "precision": 1 / 2,
            "recall": 1 / 4,
            "f1": 1 / 3,
        }
    )
    assert run_decision(threshold=2)["chosen"] is None


def test_best_point_maximises_f1(run_decision):
    result = run_decision()
    assert (result["best"]["threshold"], result["best"]["f1"]) == (0.6, pytest.approx(4 / 7))
    assert [point["threshold"] for point in result["curve"]] == [0.9, 0.7, 0.6]


def test_calibration_uses_only_labelled_pairs(run_decision):
    assert run_decision()["calibration"]["error"] == pytest.approx((0.1 + 0.7 + 0.4) / 3)


def test_the_assignment_gives_a_contested_target_to_the_better_source():
    rankings = build_rankings((0, 0, 9), (1, 0, 8), (1, 1, 2), (2, 1, 1), (2, 2, -5))
    assert select_linked_pairs(rankings, NO_TRAINING, "one-to-one").rows() == [
        (0, 0, 9),
        (1, 1, 2),
        (2, 2, -5),
    ]


def test_the_assignment_does_not_break_a_tie_by_row_order():
    rankings = build_rankings((0, 0, 5), (1, 0, 5), (1, 1, 3), (2, 2, 4), (2, 3, 4))
    assert select_linked_pairs(rankings, NO_TRAINING, "one-to-one").rows() == [(1, 1, 3)]


def test_rank_fusion_adds_reciprocal_ranks_without_training_targets():
    first = build_rankings((0, 9, 99), (0, 1, 7), (0, 2, 3))
    second = build_rankings((0, 2, 0.5), (0, 3, 0.1), (0, 4, 0.1))
    fused = fuse_reciprocal_ranks([first, second], pl.DataFrame([(9, 9)], PAIRS_SCHEMA, orient="row"))
    assert dict(fused.select("target", "score").rows()) == pytest.approx(
        {2: 1 / 62 + 1 / 61, 1: 1 / 61, 3: 1 / 62.5, 4: 1 / 62.5}
    )


def test_oracle_precision_takes_the_maximum_per_source():
    assert (
        compute_oracle_precision(
            [pl.DataFrame({"prec@1": scores}) for scores in ([1.0, 0, 0, 0.5], [1.0, 1, 0, 0])]
        )
        == 2.5 / 4
    )


def build_truth(*rows):
    return conform_to_schema(
        pl.DataFrame(rows, ["source", "target", "status", "origin"], orient="row"), TRUTH_SCHEMA
    )


def test_curated_pairs_count_in_precision_but_not_in_recall():
    truth = build_truth(
        (0, 0, "confirmed", "import"), (1, 1, "rejected", "solution"), (2, 2, "confirmed", "solution")
    )
    rankings = build_rankings((0, 0, 0.6), (1, 1, 0.9), (2, 2, 0.8), (3, 3, 0.7))
    result = decide(rankings, truth, build_evaluation_set(truth, None))
    assert result["chosen"] == pytest.approx(
        {"threshold": 0.6, "true": 2, "false": 1, "unknown": 1, "precision": 2 / 3, "recall": 1, "f1": 0.8}
    )
    assert (result["linked"], result["rejected"]) == (3, 1)


def test_without_test_pairs_no_threshold_is_selected():
    truth = TRUTH_SCHEMA.to_frame()
    result = decide(
        build_rankings((0, 0, 0.9), (1, 1, 0.5), (2, 2, 0.1)), truth, build_evaluation_set(truth, None)
    )
    assert (result["best"], result["chosen"]["unknown"], result["linked"]) == (None, 3, 3)


def test_an_analysis_links_no_rejected_pair():
    truth = build_truth((1, 1, "rejected", "solution"))
    assert get_solution_links(build_rankings((0, 0, 1), (1, 1, 2)), NO_TRAINING, truth).rows() == [(0, 0)]
