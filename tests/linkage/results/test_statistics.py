"""Intervals and paired tests, against scipy and by simulation."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from linkage.results.intervals import compute_confidence_interval
from linkage.results.significance import (
    apply_holm_correction,
    compare,
    find_significantly_worse,
    run_sign_flip_test,
)

# Scores and their probabilities: hits, hits with ties, and reciprocal ranks of a good and a poor method.
POPULATIONS = {
    "hits": ([0, 1], [0.4, 0.6]),
    "rare hits": ([0, 1], [0.95, 0.05]),
    "ties": ([0, 1 / 3, 1 / 2, 1], [0.3, 0.1, 0.2, 0.4]),
    "good": ([0, 1 / 7, 1 / 3, 1 / 2, 1], [0.05, 0.02, 0.03, 0.1, 0.8]),
    "poor": ([0, 1 / 50, 1 / 9, 1 / 2, 1], [0.6, 0.2, 0.14, 0.03, 0.03]),
}


@pytest.mark.parametrize(("hits", "total"), [(0, 10), (3, 4), (241, 408), (50, 50)])
def test_interval_of_binary_scores_matches_wilson(hits, total):
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert compute_confidence_interval(np.repeat([1.0, 0.0], [hits, total - hits])) == pytest.approx(
        tuple(expected)
    )


def test_interval_of_many_reciprocal_ranks_matches_bootstrap():
    scores = np.random.default_rng(0).choice(POPULATIONS["good"][0], 1500, p=POPULATIONS["good"][1])
    expected = stats.bootstrap([scores], np.mean, n_resamples=3000, rng=0).confidence_interval
    assert compute_confidence_interval(scores) == pytest.approx(tuple(expected), abs=0.002)


@pytest.mark.parametrize("size", [30, 400])
@pytest.mark.parametrize("population", POPULATIONS)
def test_intervals_cover_the_true_mean(population, size):
    scores, probabilities = POPULATIONS[population]
    samples = np.random.default_rng(1).choice(np.array(scores, float), (1500, size), p=probabilities)
    covered = [
        low <= np.dot(scores, probabilities) <= high
        for low, high in map(compute_confidence_interval, samples)
    ]
    assert 0.93 <= np.mean(covered) <= (0.97 if size > 100 else 0.995)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (1, 0), (9, 2), (40, 60), (700, 600), (3000, 100)])
def test_binary_differences_match_mcnemar(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue if wins else 1
    differences = np.repeat([1.0, -1.0, 0.0], [wins, losses, 25])
    assert run_sign_flip_test(differences) == pytest.approx(expected, rel=1e-8, abs=1e-300)


@pytest.mark.parametrize(("size", "tolerance"), [(12, 1e-9), (300, 0.012)])
def test_fractional_differences_match_scipy_permutation_test(size, tolerance):
    rng = np.random.default_rng(5)
    differences = 1 / rng.integers(1, 9, size) - 1 / rng.integers(1, 11, size)
    expected = stats.permutation_test(
        [differences], np.mean, permutation_type="samples", n_resamples=20_000, rng=0
    )
    assert 0.001 < expected.pvalue < 0.9
    assert run_sign_flip_test(differences) == pytest.approx(expected.pvalue, abs=tolerance)


@pytest.mark.parametrize("population", ["hits", "ties", "good"])
def test_false_positive_rate_is_near_the_significance_level(population):
    scores, probabilities = POPULATIONS[population]
    left, right = np.random.default_rng(2).choice(np.array(scores, float), (2, 500, 80), p=probabilities)
    assert 0.015 <= np.mean([run_sign_flip_test(differences) < 0.05 for differences in left - right]) <= 0.07


def test_holm_steps_down():
    assert apply_holm_correction([0.04, 0.005, 0.03, 0.6]) == pytest.approx([0.09, 0.02, 0.09, 0.6])
    assert apply_holm_correction([]) == []


def test_only_significant_differences_are_reported():
    def build_ranks(hits):
        scores = np.repeat([1.0, 0.0], [hits, 100 - hits])
        return pl.DataFrame({"prec@1": scores, "mrr": scores})

    differences = compare([build_ranks(50), build_ranks(80), build_ranks(78)])
    assert [find_significantly_worse(differences, solution, "prec@1") for solution in range(3)] == [
        [],
        [0],
        [0],
    ]


def build_differences_near(p_value, seed):
    """Return differences with too many outcomes to enumerate, and their exact p-value, near `p_value`."""
    magnitudes = np.random.default_rng(seed).integers(1, 200, 60)
    pmf = np.ones(1)
    for magnitude in magnitudes:
        pmf = (np.pad(pmf, (magnitude, 0)) + np.pad(pmf, (0, magnitude))) / 2
    p_values = 2 * pmf.cumsum()
    # The sum of the negated magnitudes determines the p-value.
    negated_sum = remainder = np.searchsorted(p_values, p_value)
    signs = np.ones(len(magnitudes))
    for index in np.argsort(-magnitudes):
        if magnitudes[index] <= remainder:
            signs[index] = -1
            remainder -= magnitudes[index]
    return signs * magnitudes / 200, p_values[negated_sum - remainder]


@pytest.mark.parametrize("p_value", [0.048, 0.052])
def test_sampling_continues_until_the_decision_is_clear(p_value):
    for seed in range(12):
        differences, exact = build_differences_near(p_value, seed)
        sampled = run_sign_flip_test(differences)
        assert exact == pytest.approx(p_value, abs=0.0015)
        assert (sampled < 0.05) == (exact < 0.05)
        assert sampled == pytest.approx(exact, abs=0.003)


@pytest.mark.parametrize("p_value", [0.0158, 0.0176])
def test_sampling_continues_until_the_holm_decision_is_clear(p_value):
    for seed in range(8):
        differences, exact = build_differences_near(p_value, seed)
        columns = [differences, np.zeros(len(differences)), differences / 2 + 0.5 * (-1) ** np.arange(60)]
        tested = compare([pl.DataFrame({"prec@1": np.zeros(60), "mrr": column}) for column in columns])
        first, *remaining = [difference for difference in tested if difference.metric == "mrr"]
        assert min(difference.p for difference in remaining) > 0.05
        assert first.is_real == (3 * exact < 0.05)


def test_sampled_test_with_frequent_magnitudes_matches_the_normal_approximation():
    rng = np.random.default_rng(3)
    differences = 1 / rng.integers(1, 12, 20_000) - 1 / rng.integers(1, 12, 20_000) + 0.002
    expected = 2 * stats.norm.sf(abs(differences.sum()) / np.linalg.norm(differences))
    assert 0.01 < expected < 0.9
    assert run_sign_flip_test(differences) == pytest.approx(expected, abs=0.015)
