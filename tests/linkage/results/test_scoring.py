from dataclasses import replace
from itertools import permutations
from random import Random
from statistics import fmean

import numpy as np
import polars as pl
import pytest
import pytrec_eval

from linkage import InputError, Solution, read_dataset, score
from linkage.dataset import RANKINGS_SCHEMA
from linkage.results.candidates import rank_candidates, select_top_pairs
from linkage.results.evaluation_set import EvaluationSet
from linkage.results.options import DEFAULT_OPTIONS
from linkage.results.scoring import evaluate_rankings, update_ranks

NAMES = ["name"] * 40


def build_solution(rows):
    return Solution(pl.DataFrame(rows, RANKINGS_SCHEMA, orient="row"))


@pytest.mark.parametrize("seed", range(5))
def test_metrics_without_ties_match_trec_eval(make_dataset, seed):
    rng = Random(seed)
    truth = {source: rng.sample(range(40), rng.randint(1, 3)) for source in range(40)}
    run = {source: {target: rng.random() for target in rng.sample(range(40), 15)} for source in truth}
    qrels = {str(source): {str(target): 1 for target in targets} for source, targets in truth.items()}
    trec_run = {str(source): {str(key): value for key, value in run[source].items()} for source in run}
    oracle = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank", "success.1,3,5,10"}).evaluate(trec_run)

    dataset = make_dataset(NAMES, NAMES, [(source, target) for source in truth for target in truth[source]])
    rows = [(source, *candidate) for source in run for candidate in run[source].items()]
    measures = {
        "mrr": "recip_rank",
        **{metric: f"success_{k}" for metric, k in DEFAULT_OPTIONS.cutoffs.items()},
    }
    expected = {metric: fmean(row[name] for row in oracle.values()) for metric, name in measures.items()}
    assert score(dataset, build_solution(rows)).metrics == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(25))
def test_tie_scores_the_mean_over_all_permutations(make_dataset, seed):
    rng = Random(seed)
    scores = [rng.choice([0.1, 0.5, 0.5]) for _ in range(6)]
    true_targets = rng.sample(range(6), rng.randint(1, 3))
    ranks = [
        1 + min(map(sorted(order, key=lambda target: -scores[target]).index, true_targets))
        for order in permutations(range(6))
    ]
    expected = {metric: fmean(rank <= k for rank in ranks) for metric, k in DEFAULT_OPTIONS.cutoffs.items()}
    expected["mrr"] = fmean(1 / rank for rank in ranks)

    dataset = make_dataset(NAMES, NAMES, [(0, target) for target in true_targets])
    solution = build_solution([(0, *candidate) for candidate in enumerate(scores)])
    assert score(dataset, solution).metrics == pytest.approx(expected)


def test_metrics_are_independent_of_row_order_and_ids(make_dataset):
    rng = Random(0)
    rows = [(source, target, rng.randint(0, 5)) for source in range(40) for target in range(40)]
    before = score(make_dataset(NAMES, NAMES, [(key, key) for key in range(40)]), build_solution(rows))
    permutation = rng.sample(range(40), 40)
    permuted_rows = [
        (39 - source, permutation[target], value) for source, target, value in rng.sample(rows, len(rows))
    ]
    after = score(
        make_dataset(NAMES, NAMES, [(39 - key, permutation[key]) for key in range(40)]),
        build_solution(permuted_rows),
    )
    assert after.metrics == before.metrics


def test_training_targets_are_removed_from_every_list(make_dataset):
    dataset = make_dataset(NAMES, NAMES, truth=[(0, 0)], training=[(1, 1)])
    solution = build_solution([(0, 1, 0.9), (0, 0, 0.5)])
    assert score(dataset, solution).metrics["prec@1"] == 1
    assert score(dataset, solution, "none").metrics["mrr"] == 1 / 4
    assert rank_candidates(solution.rankings, dataset.get_split().training).select(
        "target", "rank"
    ).rows() == [(0, 1)]


def test_pairs_that_share_an_identity_with_training_are_counted_and_not_tested(make_dataset):
    dataset = make_dataset(NAMES, NAMES, truth=[(0, 0), (1, 2), (2, 1)], training=[(1, 1)])
    basis = score(dataset, build_solution([(0, 0, 1)])).basis
    assert (basis["test_pairs"], basis["overlapping"]) == (1, 2)


def test_a_list_shortened_by_training_targets_gives_lower_bounds(make_dataset):
    dataset = make_dataset(NAMES, NAMES, truth=[(0, 0)], training=[(1, 1)])
    solution = build_solution([(0, target, target) for target in range(1, 6)])
    assert score(dataset, solution).basis["lower_bounds"] == ["hits@5", "hits@10"]


def test_a_pair_that_a_solution_suggested_is_tested_only_on_request(make_dataset):
    dataset = make_dataset(NAMES, NAMES, truth=[(0, 0), (1, 1)])
    dataset = replace(dataset, truth=dataset.truth.with_columns(origin=pl.Series(["solution", None])))
    solution = build_solution([(0, 0, 1)])
    assert score(dataset, solution).metrics["mrr"] == 0
    assert score(dataset, solution, with_suggested=True).metrics["mrr"] == 1 / 2


def test_a_split_with_a_test_list_is_scored_on_that_list(write_dataset_files):
    truth = "source,target,split\n1,a,train\n2,b,valid\n003,c,test\n1500,d,\n"
    evaluation_set = score(read_dataset(write_dataset_files({"truth.csv": truth})), build_solution([])).exam
    assert (evaluation_set.training.rows(), evaluation_set.test_pairs.rows()) == ([(0, 0), (1, 1)], [(2, 2)])


def test_an_empty_solution_scores_zero(tiny):
    assert score(tiny, build_solution([])).metrics == dict.fromkeys(DEFAULT_OPTIONS.metrics, 0)


def test_dataset_without_test_pairs_raises_input_error(make_dataset):
    with pytest.raises(InputError, match="no test pairs"):
        score(make_dataset(NAMES, NAMES), build_solution([(0, 0, 1)]))


def test_a_source_whose_best_candidates_tie_is_linked_to_none(make_dataset):
    training = make_dataset(NAMES, NAMES, training=[(9, 9)]).get_split().training
    rankings = build_solution([(0, 9, 3), (0, 1, 2), (0, 2, 1), (1, 1, 2), (1, 2, 2)]).rankings
    assert select_top_pairs(rankings.lazy(), training).rows() == [(0, 1), (9, 9)]


@pytest.mark.parametrize("seed", range(5))
def test_updated_ranks_equal_recomputed_ranks(seed):
    rng = np.random.default_rng(seed)

    def sample_pairs(count):
        keys = {side: rng.integers(30, size=count, dtype=np.uint32) for side in ("source", "target")}
        return pl.DataFrame(keys).unique(maintain_order=True)

    rankings = sample_pairs(400)
    truth = sample_pairs(40)
    training = sample_pairs(4)
    rankings = rankings.with_columns(score=rng.integers(4, size=rankings.height).astype(float)).lazy()
    truth = truth.join(training, on="target", how="anti")
    previous_set = EvaluationSet(truth.head(-seed or 40), training, 0, 0, 0)
    evaluation_set = EvaluationSet(truth[seed:], training, 0, 0, 0)
    updated = update_ranks(
        evaluate_rankings(rankings, previous_set, (30, 30)).ranks,
        previous_set,
        rankings,
        evaluation_set,
        (30, 30),
    )
    assert updated.equals(evaluate_rankings(rankings, evaluation_set, (30, 30)).ranks)
