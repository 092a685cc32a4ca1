"""Paired significance tests between solutions on the same test sources."""

from collections.abc import Sequence
from itertools import combinations
from math import exp, nan, prod, sqrt
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.results.metrics import DEFAULT_METRICS

SIGNIFICANCE_LEVEL = 0.05
TESTED_METRICS = tuple(metric.key for metric in DEFAULT_METRICS if metric.is_tested)
TEST_DESCRIPTION = (
    "paired randomisation test, which is exact McNemar for Prec@1 without ties; "
    "Holm-corrected over all pairs, p < 0.05"
)

_MAX_EXACT_OUTCOMES = 300_000
# Hoeffding's bound is reported in place of a p-value below this, which sampling would resolve too slowly.
_MIN_SAMPLED_P_VALUE = 2.5e-5
_INITIAL_SAMPLES = 4000
_MAX_SAMPLES = 1_024_000
# So that a small p-value is precise, it is sampled up to this size, or until this many sums are as extreme.
_SMALL_P_VALUE_SAMPLES = 64_000
_MIN_EXTREME_COUNT = 200
_SAMPLE_BATCH_SIZE = 2000
# A decision is clear if it is the same for every p-value within this many standard errors of the estimate.
_STANDARD_ERRORS = 4
# The signs of a magnitude that occurs more often than this are sampled as one binomial variable.
_MAX_ENUMERATED_REPEATS = 64
# Row b holds the signs that the bits of the byte b select.
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * 2.0 - 1


class Difference(NamedTuple):
    """The mean difference in `metric` between the solutions with the indices `one` and `other`."""

    one: int
    other: int
    metric: str
    difference: float
    p: float
    p_holm: float

    @property
    def is_real(self) -> bool:
        """Whether the difference is significant after the Holm correction."""
        return self.p_holm < SIGNIFICANCE_LEVEL

    @property
    def order(self) -> tuple[int, int]:
        """The index of the better solution, and that of the worse one."""
        return (self.one, self.other) if self.difference > 0 else (self.other, self.one)


class _SignFlipTest:
    """Holds the p-value of one test, which is either exact or estimated from a growing sample."""

    def __init__(self, differences: NDArray[np.float64]) -> None:
        rounded = np.sort(differences.round(12))
        self._magnitudes, self._counts = np.unique(np.abs(rounded[rounded != 0]), return_counts=True)
        self._observed = abs(rounded.sum()) - 1e-9
        self._rng = np.random.default_rng(0)
        self._extreme_count = 0
        self._sample_count = 0
        self.p_value = self._compute_without_sampling()
        if np.isnan(self.p_value):
            self.extend_sample()
        while self._extreme_count < _MIN_EXTREME_COUNT and 0 < self._sample_count < _SMALL_P_VALUE_SAMPLES:
            self.extend_sample()

    @property
    def can_extend(self) -> bool:
        return 0 < self._sample_count < _MAX_SAMPLES

    @property
    def bounds(self) -> tuple[float, float]:
        """The Wilson interval of the true p-value, at `_STANDARD_ERRORS`."""
        if not self._sample_count:
            return self.p_value, self.p_value
        z = _STANDARD_ERRORS
        center = self._extreme_count + z**2 / 2
        margin = z * sqrt(self._extreme_count * (1 - self._extreme_count / self._sample_count) + z**2 / 4)
        return (center - margin) / (self._sample_count + z**2), (center + margin) / (
            self._sample_count + z**2
        )

    def extend_sample(self) -> None:
        """Double the number of sampled sign assignments, and update `p_value`."""
        is_frequent = self._counts > _MAX_ENUMERATED_REPEATS
        magnitudes = self._magnitudes[is_frequent]
        counts = self._counts[is_frequent]
        # One random byte selects the signed sum of eight of the other differences from a lookup table.
        rare = self._magnitudes[~is_frequent].repeat(self._counts[~is_frequent])
        tables = np.pad(rare, (0, -len(rare) % 8)).reshape(-1, 8) @ _BYTE_SIGNS.T
        offsets = 256 * np.arange(len(tables), dtype=np.int32)[:, None]
        for _ in range(max(self._sample_count, _INITIAL_SAMPLES) // _SAMPLE_BATCH_SIZE):
            random_bytes = self._rng.integers(256, size=(len(tables), _SAMPLE_BATCH_SIZE), dtype=np.uint8)
            positive_counts = self._rng.binomial(counts[:, None], 0.5, (len(counts), _SAMPLE_BATCH_SIZE))
            sums = tables.take(offsets + random_bytes).sum(axis=0)
            sums += 2 * (magnitudes @ positive_counts) - magnitudes @ counts
            self._extreme_count += int((np.abs(sums) >= self._observed).sum())
            self._sample_count += _SAMPLE_BATCH_SIZE
        self.p_value = (self._extreme_count + 1) / (self._sample_count + 1)

    def _compute_without_sampling(self) -> float:
        """Return the exact p-value or a very small upper bound of it, or NaN if it must be sampled."""
        if self._observed <= 0:
            return 1.0
        if prod((self._counts + 1).tolist()) > _MAX_EXACT_OUTCOMES:
            bound = 2 * exp(-(self._observed**2) / (2 * self._counts @ self._magnitudes**2))
            return bound if bound < _MIN_SAMPLED_P_VALUE else nan
        sums = np.zeros(1)
        probabilities = np.ones(1)
        for magnitude, count in zip(self._magnitudes, self._counts, strict=True):
            sums = np.add.outer(sums, magnitude * (2 * np.arange(count + 1) - count)).ravel()
            probabilities = np.outer(probabilities, _compute_binomial_pmf(count)).ravel()
        return min(float(probabilities[np.abs(sums) >= self._observed].sum()), 1.0)


def run_sign_flip_test(differences: NDArray[np.float64]) -> float:
    """Return the two-sided p-value of the sum of the paired `differences` under random sign flips.

    For differences of 1 and -1 this is McNemar's exact test, and it remains valid for the fractional scores
    of ties. The outcomes are enumerated if there are few, and sampled otherwise.
    """
    return run_sign_flip_tests([differences])[0]


def run_sign_flip_tests(differences: Sequence[NDArray[np.float64]]) -> list[float]:
    """Return the uncorrected p-values of a family of tests, sampled until each Holm decision is clear."""
    tests = list(map(_SignFlipTest, differences))
    while True:
        # Holm's correction is monotonic in every p-value, so it maps bounds to bounds.
        lower_bounds = apply_holm_correction([test.bounds[0] for test in tests])
        upper_bounds = apply_holm_correction([test.bounds[1] for test in tests])
        undecided_tests = [
            test
            for test, low, high in zip(tests, lower_bounds, upper_bounds, strict=True)
            if test.can_extend and low < SIGNIFICANCE_LEVEL <= high
        ]
        if not undecided_tests:
            return [test.p_value for test in tests]
        for test in undecided_tests:
            test.extend_sample()


def _compute_binomial_pmf(trial_count: int) -> NDArray[np.float64]:
    """Return the PMF of Binomial(`trial_count`, 0.5). Importing scipy.stats would slow `linky score`."""
    successes = np.arange(1, trial_count + 1)
    log_coefficients = np.concatenate([[0], np.cumsum(np.log((trial_count - successes + 1) / successes))])
    return np.exp(log_coefficients - trial_count * np.log(2))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted for multiple comparisons by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def compare(ranks: Sequence[pl.DataFrame]) -> list[Difference]:
    """Test the difference between every two solutions in Prec@1 and MRR.

    Parameters
    ----------
    ranks : sequence of polars.DataFrame
        The `Evaluation.ranks` of each solution. All must use the same split, truth and options.

    Returns
    -------
    list of Difference
        One entry per metric and pair of solutions, Holm-corrected within each metric. The list is empty if
        there are fewer than two solutions or no test sources.
    """
    if len(ranks) < 2 or ranks[0].is_empty():
        return []
    pairs = list(combinations(range(len(ranks)), 2))
    results = []
    for metric in TESTED_METRICS:
        differences = [(ranks[i][metric] - ranks[j][metric]).to_numpy() for i, j in pairs]
        p_values = run_sign_flip_tests(differences)
        corrected = apply_holm_correction(p_values)
        for pair, values, p_value, p_holm in zip(pairs, differences, p_values, corrected, strict=True):
            results.append(Difference(*pair, metric, float(values.mean()), p_value, p_holm))
    return results


def find_significantly_worse(differences: Sequence[Difference], solution: int, metric: str) -> list[int]:
    """Return the indices of the solutions that are significantly worse than `solution` in `metric`."""
    orders = (entry.order for entry in differences if entry.metric == metric and entry.is_real)
    return sorted(worse for better, worse in orders if better == solution)
