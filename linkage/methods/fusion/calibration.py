"""Convert each source's list of log odds to probabilities, and measure their calibration.

Every training source has a match, whereas most other sources may have none. Each training list is therefore
also used with its true target masked, and the match rate is estimated from all lists.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from linkage.utils.arrays import Array

# The weight of a list with its true target masked, relative to the complete list.
MASKED_LIST_WEIGHT = 0.25
BIN_COUNT = 10


class CandidateLists(NamedTuple):
    """Holds the list id and label of each candidate. A list has at most one true candidate."""

    list_ids: Array
    is_true: Array

    def compute_prior_log_odds(self) -> float:
        """Return the log odds that a list contains its match, under the weighting of `compute_loss`.

        Subtracting this from a fitted model's log odds gives log likelihood ratios.
        """
        true_count = self.is_true.sum()
        list_count = np.count_nonzero(np.bincount(self.list_ids))
        return float(np.log((true_count + 0.5) / (list_count * (1 + MASKED_LIST_WEIGHT) - true_count + 0.5)))

    def compute_loss(self, log_odds: Array) -> tuple[float, Array]:
        """Return the softmax cross-entropy of `log_odds` and its gradient. "No match" has odds of 1."""
        log_odds = log_odds.astype(float).clip(-60, 60)
        odds = np.exp(log_odds)
        negative_odds = odds * ~self.is_true
        masked_totals = 1 + np.bincount(self.list_ids, negative_odds)
        totals = 1 + np.bincount(self.list_ids, odds)
        log_normaliser = np.log(totals).sum() + MASKED_LIST_WEIGHT * np.log(masked_totals).sum()
        loss = log_normaliser - log_odds[self.is_true].sum()
        masked_gradient = negative_odds * (MASKED_LIST_WEIGHT / masked_totals)[self.list_ids]
        return float(loss), odds / totals[self.list_ids] + masked_gradient - self.is_true


class Calibration(NamedTuple):
    """Maps log odds to log likelihood ratios by an affine function (Platt scaling)."""

    slope: float
    # Makes a list's ratios sum to the likelihood ratio of "the list contains its match" to "it does not".
    intercept: float

    @classmethod
    def from_lists(cls, lists: CandidateLists, log_odds: Array) -> Calibration:
        """Fit a calibration to the `log_odds` of the candidates in `lists`."""

        def compute_objective(coefficients: Array) -> tuple[float, Array]:
            loss, gradient = lists.compute_loss(coefficients[0] * log_odds + coefficients[1])
            # An L2 penalty toward the identity, in case the lists are few or perfectly separable.
            deviation = coefficients - (1, 0)
            penalty_gradient = deviation * (4, 0.1)
            penalty = float(penalty_gradient @ deviation) / 2
            return loss + penalty, np.array([gradient @ log_odds, gradient.sum()]) + penalty_gradient

        slope, intercept = minimize(compute_objective, (1, 0), jac=True, bounds=((0.2, 3), (-20, 20))).x
        return cls(slope, intercept - lists.compute_prior_log_odds())

    def compute_likelihood_ratios(self, log_odds: Array) -> Array:
        """Return the calibrated likelihood ratio for each of `log_odds`."""
        return np.exp((self.slope * log_odds.astype(float) + self.intercept).clip(-200, 200))


def estimate_match_rate(list_ids: Array, ratios: Array) -> float:
    """Estimate by EM the fraction of lists that contain their match (Saerens et al., 2002)."""
    totals = np.bincount(list_ids, ratios)[np.bincount(list_ids) > 0]
    match_rate = 0.5
    for _ in range(100):
        posteriors = match_rate * totals / (match_rate * totals + 1 - match_rate)
        match_rate = (posteriors.sum() + 1) / (len(totals) + 2)
    return float(match_rate)


def compute_probabilities(list_ids: Array, ratios: Array, match_rate: float) -> Array:
    """Return each candidate's probability. A list's sum is the probability that it contains its match."""
    return match_rate * ratios / (1 - match_rate + match_rate * np.bincount(list_ids, ratios)[list_ids])


def compute_calibration_error(probabilities: Array, outcomes: Array, weights: Array | None = None) -> float:
    """Return the expected calibration error of `probabilities`, over BIN_COUNT bins of equal width."""
    weights = np.ones(len(probabilities)) if weights is None else weights
    bins = np.minimum(probabilities * BIN_COUNT, BIN_COUNT - 1).astype(int)
    errors = np.abs(np.bincount(bins, weights * (probabilities - outcomes)))
    return float(errors.sum() / max(weights.sum(), 1e-12))


def find_top_candidates(list_ids: Array, scores: Array) -> Array:
    """Return the index of the highest of `scores` in each list."""
    order = np.lexsort((-scores, list_ids))
    return order[np.diff(list_ids[order], prepend=-1) != 0]


def compute_top_candidate_error(lists: CandidateLists, ratios: Array, match_rate: float) -> float:
    """Return the calibration error of the top candidates, if `match_rate` of the lists contain their match.

    The lists without a match are simulated by masking the true candidate.
    """
    has_match = np.bincount(lists.list_ids, lists.is_true) > 0
    samples = []
    for mask, weight in ((has_match[lists.list_ids], match_rate), (~lists.is_true, 1 - match_rate)):
        list_ids = lists.list_ids[mask]
        probabilities = compute_probabilities(list_ids, ratios[mask], match_rate)
        top_indices = find_top_candidates(list_ids, probabilities)
        weights = np.full(len(top_indices), weight) / len(top_indices)
        samples.append((probabilities[top_indices], lists.is_true[mask][top_indices], weights))
    return compute_calibration_error(*map(np.concatenate, zip(*samples, strict=True)))
