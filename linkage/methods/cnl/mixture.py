"""Fit a mixture of matches and non-matches to candidate pairs by expectation-maximisation (EM).

The similarity matrix has a row per pair and a column per attribute, with NaN for a missing value. Each
attribute follows an exponential family, so its log density is linear in its sufficient statistics. A missing
value has all-zero statistics, which excludes it from every sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.sparse import csr_array, hstack

from linkage.utils.arrays import Array

MAX_ITERATIONS = 100
RELATIVE_TOLERANCE = 1e-6
MIN_VARIANCE = 1e-4
_EPSILON = 1e-9


class Gaussian:
    """Models a similarity as normally distributed in each class."""

    def compute_statistics(self, values: Array) -> csr_array:
        """Return the sufficient statistics 1, x and x ** 2 of each of `values`."""
        statistics = np.column_stack([~np.isnan(values), values, values**2])
        return csr_array(np.nan_to_num(statistics.astype(float)))

    def compute_mean_and_variance(self, totals: Array) -> tuple[float, float]:
        """Return the mean and variance from the summed statistics `totals`."""
        _, mean, mean_square = totals / max(totals[0], _EPSILON)
        return mean, max(mean_square - mean**2, MIN_VARIANCE)

    def fit_coefficients(self, matches: Array, non_matches: Array) -> Array:
        """Return a row of log-density coefficients for each class, given its summed statistics."""
        mean, variance = np.transpose(
            [self.compute_mean_and_variance(matches), self.compute_mean_and_variance(non_matches)]
        )
        constant = -(mean**2 / variance + np.log(2 * np.pi * variance)) / 2
        return np.column_stack([constant, mean / variance, -0.5 / variance])

    def compute_log_prior(self, coefficients: Array) -> float:
        """Return 0, since the prior on `coefficients` is flat."""
        return 0.0


@dataclass(frozen=True)
class BinnedDistribution:
    """Models a similarity with point masses at 0 or 1 as a histogram. Bins include their upper edge."""

    edges: tuple[float, ...]

    def compute_statistics(self, values: Array) -> csr_array:
        """Return the one-hot encoding of the bin of each of `values`."""
        is_observed = ~np.isnan(values)
        bins = np.searchsorted(np.array(self.edges, values.dtype), values[is_observed])
        starts = np.concatenate([[0], is_observed.cumsum()])
        return csr_array((np.ones(len(bins)), bins, starts), (len(values), len(self.edges) + 1))

    def fit_coefficients(self, matches: Array, non_matches: Array) -> Array:
        """Return each class's log bin probabilities, constrained to a non-decreasing likelihood ratio."""
        pair_counts = matches + non_matches + 2
        match_rates = isotonic_regression((matches + 1) / pair_counts, weights=pair_counts).x
        counts = pair_counts * np.stack([match_rates, 1 - match_rates])
        return np.log(counts / counts.sum(axis=1, keepdims=True))

    def compute_log_prior(self, coefficients: Array) -> float:
        """Return the log prior of `coefficients` under add-one smoothing: one pseudo-count per bin."""
        return coefficients.sum()


Family = Gaussian | BinnedDistribution


class Candidates(NamedTuple):
    """Holds the observations of the mixture, with a row per pair."""

    similarities: Array
    # Consecutive ids from 0. A group has at most one match, so a pair alone in its group is independent.
    groups: Array
    # A mask of the pairs that are fixed as matches.
    is_known: Array


class Mixture(NamedTuple):
    """Holds the fitted state of the mixture."""

    families: Sequence[Family]
    # The fraction of groups that contain a match.
    prior: float
    # For each attribute, its statistics summed over the matches, and over the non-matches.
    matches: list[Array]
    non_matches: list[Array]
    # The log likelihood at each iteration, including the smoothing prior.
    history: list[float]

    def compute_weights(self, index: int) -> Array:
        """Return the log-likelihood-ratio coefficients of the attribute at `index`."""
        match, non_match = self.families[index].fit_coefficients(self.matches[index], self.non_matches[index])
        return match - non_match

    def compute_log_ratios(self, similarities: Array) -> Array:
        """Return log(match density / non-match density) for each element of `similarities`."""
        columns = [
            family.compute_statistics(values) @ self.compute_weights(index)
            for index, (family, values) in enumerate(zip(self.families, similarities.T, strict=True))
        ]
        return np.column_stack(columns)


def compute_posteriors(scores: Array, candidates: Candidates, prior: float) -> tuple[Array, float]:
    """Return each pair's match probability, and the log likelihood ratio against having no matches."""
    _, groups, is_known = candidates
    group_sizes = np.bincount(groups)
    has_known_pair = np.bincount(groups, is_known) > 0
    is_excluded = has_known_pair[groups] & ~is_known
    log_joint = np.where(is_excluded, -np.inf, scores + np.log(prior / group_sizes[groups]))
    log_unmatched = np.where(has_known_pair, -np.inf, np.log(1 - prior))
    # Subtracting each group's maximum prevents overflow in exp.
    maxima = log_unmatched.copy()
    np.maximum.at(maxima, groups, log_joint)
    weights = np.exp(log_joint - maxima[groups])
    totals = np.bincount(groups, weights) + np.exp(log_unmatched - maxima)
    return weights / totals[groups], float((maxima + np.log(totals)).sum())


def fit_mixture(candidates: Candidates, families: Sequence[Family], expected_matches: int) -> Mixture:
    """Fit the mixture to `candidates`, with one of `families` per attribute."""
    columns = zip(families, candidates.similarities.T, strict=True)
    attribute_statistics = [family.compute_statistics(values) for family, values in columns]
    statistics = hstack(attribute_statistics, format="csr")
    boundaries = np.cumsum([block.shape[1] for block in attribute_statistics])[:-1]
    overall_totals = statistics.sum(axis=0)
    posteriors = _initialise_posteriors(candidates, expected_matches)
    history: list[float] = []
    for _ in range(MAX_ITERATIONS):
        prior = float(np.clip(posteriors.sum() / (candidates.groups.max() + 1), _EPSILON, 1 - _EPSILON))
        match_totals = posteriors @ statistics
        matches = np.split(match_totals, boundaries)
        non_matches = np.split(overall_totals - match_totals, boundaries)
        coefficients = [
            family.fit_coefficients(*totals)
            for family, *totals in zip(families, matches, non_matches, strict=True)
        ]
        match, non_match = np.hstack(coefficients)
        posteriors, log_ratio = compute_posteriors(statistics @ (match - non_match), candidates, prior)
        log_prior = sum(
            family.compute_log_prior(values) for family, values in zip(families, coefficients, strict=True)
        )
        history.append(overall_totals @ non_match + log_ratio + log_prior)
        if len(history) > 1 and history[-1] - history[-2] < RELATIVE_TOLERANCE * abs(history[-1]):
            break
    return Mixture(families, prior, matches, non_matches, history)


def _initialise_posteriors(candidates: Candidates, expected_matches: int) -> Array:
    """Start with the `expected_matches` most similar pairs as matches, which prevents label switching."""
    similarities, groups, is_known = candidates
    means = np.nansum(similarities, axis=1) / np.maximum((~np.isnan(similarities)).sum(axis=1), 1)
    posteriors = np.where(is_known, 1, np.where(means >= np.sort(means)[-expected_matches], 0.9, 0.01))
    # More than one match per group would set the prior to 1, which is a fixed point of EM.
    return posteriors / np.maximum(np.bincount(groups, posteriors) / 0.9, 1)[groups]
