"""Tests of each evaluation option against brute-force ranking of a dense score matrix."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from linkage import InputError, Solution, read_solution, score
from linkage.dataset import RANKINGS_SCHEMA
from linkage.results.metrics import get_metric_label
from linkage.results.options import EvaluationOptions

SOURCE_COUNT = 14
TARGET_COUNT = 17
TRAINING = [(0, 0), (1, 1), (2, 2)]
TEST = [(key, key) for key in range(3, 12)]


@pytest.fixture(scope="module")
def dataset(make_dataset):
    return make_dataset(["a"] * SOURCE_COUNT, ["b"] * TARGET_COUNT, TEST, TRAINING)


@pytest.fixture(scope="module")
def matrix():
    return np.random.default_rng(0).integers(0, 6, (SOURCE_COUNT, TARGET_COUNT)) + 2.0 * np.eye(
        SOURCE_COUNT, TARGET_COUNT
    )


def build_solution(matrix, is_listed=lambda score: True):
    cells = [(*index, value) for index, value in np.ndenumerate(matrix) if is_listed(value)]
    return Solution(pl.DataFrame(cells, RANKINGS_SCHEMA, orient="row"))


def compute_expected_metrics(matrix, candidates, ties):
    candidate_keys = {
        "untrained": range(3, matrix.shape[1]),
        "test": range(3, 12),
        "all": range(matrix.shape[1]),
    }[candidates]
    rows = []
    for source, target in TEST:
        scores = matrix[source, candidate_keys]
        true_score = matrix[source, target]
        first = (scores > true_score).sum() + 1
        last = (scores >= true_score).sum()
        ranks = np.array({"best": [first], "worst": [last], "expected": range(first, last + 1)}[ties])
        query_scores = [
            ranks == 1,
            1 / ranks,
            ranks <= 4,
            np.maximum(5 - ranks, 0) / 4,
            1 - (ranks - 1) / (len(candidate_keys) - 1),
        ]
        rows.append([np.mean(values) for values in query_scores])
    return np.mean(rows, axis=0)


@pytest.mark.parametrize("ties", ["expected", "best", "worst"])
@pytest.mark.parametrize("candidates", ["untrained", "test", "all"])
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_every_option_matches_brute_force_on_complete_lists(dataset, matrix, direction, candidates, ties):
    matrices = {"forward": [matrix], "backward": [matrix.T], "both": [matrix, matrix.T]}[direction]
    expected = np.mean([compute_expected_metrics(scores, candidates, ties) for scores in matrices], axis=0)
    result = score(
        dataset, build_solution(matrix), direction=direction, candidates=candidates, ties=ties, k=4, auc=True
    )
    names = ["prec@1", "mrr", "hits@4", "hit-precision@4", "auc"]
    assert [result.metrics[name] for name in names] == pytest.approx(expected)
    assert (result.basis["caveats"], result.basis["lower_bounds"]) == ([], [])


def test_auc_matches_scikit_learn_per_source(dataset, matrix):
    source_aucs = [
        roc_auc_score(np.arange(3, TARGET_COUNT) == target, matrix[source, 3:]) for source, target in TEST
    ]
    assert score(dataset, build_solution(matrix), auc=True).metrics["auc"] == pytest.approx(
        np.mean(source_aucs)
    )


@pytest.mark.parametrize(
    ("options", "caveat"),
    [
        ({"direction": "backward"}, "Not exact"),
        ({"auc": True}, "AUC is not exact"),
        ({"k": 15}, "lower bounds"),
    ],
)
def test_truncated_lists_report_a_caveat(dataset, matrix, options, caveat):
    (reported,) = score(dataset, build_solution(matrix, lambda score: score >= 4), **options).basis["caveats"]
    assert caveat in reported


def test_both_directions_average_even_if_a_source_has_two_matches(make_dataset, matrix):
    dataset = make_dataset(["a"] * SOURCE_COUNT, ["b"] * TARGET_COUNT, [*TEST, (3, 15), (12, 4), (3, 16)])
    mrr_values = [
        score(dataset, build_solution(matrix), direction=direction).metrics["mrr"]
        for direction in ("forward", "backward", "both")
    ]
    assert mrr_values[2] == pytest.approx(np.mean(mrr_values[:2]))


def test_numpy_options_give_the_same_metrics(dataset, matrix):
    expected = score(dataset, build_solution(matrix), k=4, auc=True).metrics
    assert score(dataset, build_solution(matrix), k=np.uint8(4), auc=np.True_).metrics == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be an integer in [1, 100000], got 0."),
        ({"k": 2.5}, "k must be an integer in [1, 100000], got 2.5."),
        ({"ties": "mean"}, "ties must be one of expected, best, worst, got 'mean'."),
    ],
)
def test_invalid_option_error_names_the_constraint_and_value(dataset, matrix, options, message):
    with pytest.raises(InputError) as error:
        score(dataset, build_solution(matrix), **options)
    assert str(error.value) == message


def test_metrics_are_listed_once_in_display_order():
    options = EvaluationOptions(k=5, auc=True)
    expected = ["Prec@1", "MRR", "Hits@3", "Hits@5", "Hits@10", "Hit-precision@5", "AUC"]
    assert options.metric_labels == expected
    assert [get_metric_label(key) for key in options.metrics] == expected


def test_ranks_have_the_column_order_of_stored_ranks(dataset, matrix):
    assert score(dataset, build_solution(matrix)).ranks.columns == [
        *("source", "above", "tied", "true_tied", "depth", "removed"),
        *("mrr", "prec@1", "hits@3", "hits@5", "hits@10"),
    ]


def test_option_labels_are_reported_with_the_metrics(tiny, inputs):
    result = score(tiny, read_solution(inputs / "runs" / "ties.csv", tiny), ties="best")
    assert (result.metrics["prec@1"], "best-case ties" in result.basis["conventions"]) == (1 / 4, True)
