"""Estimate P(connected | similarity) with an exponential model and with isotonic regression."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression

from linkage.analyses.images.pairs import LabelledPairs
from linkage.utils.arrays import Array

BIN_COUNT = 20
# Maps similarities to probabilities.
Calibrator = Callable[[Array], Array]


class ExponentialModel(NamedTuple):
    """A Bayesian classifier in which the similarities of each class are exponentially distributed."""

    prior: float
    connected_rate: float
    unconnected_rate: float

    @classmethod
    def from_pairs(cls, pairs: LabelledPairs, similarities: Array) -> ExponentialModel:
        """Fit the rates to the `similarities` of `pairs` by maximum likelihood."""
        connected_rate = 1 / max(similarities[pairs.is_connected].mean(), 1e-6)
        unconnected_rate = 1 / max(similarities[~pairs.is_connected].mean(), 1e-6)
        return cls(pairs.prior, connected_rate, unconnected_rate)

    def predict_probabilities(self, similarities: Array) -> Array:
        """Return P(connected | similarity) for each of `similarities`."""
        odds_at_zero = self.prior * self.connected_rate / ((1 - self.prior) * self.unconnected_rate)
        return expit((self.unconnected_rate - self.connected_rate) * similarities + np.log(odds_at_zero))


def fit_calibrators(training: LabelledPairs, profiles: Array) -> dict[str, Calibrator]:
    """Fit both calibrators to the similarities of the `training` pairs in `profiles`.

    The exponential model is overconfident if its assumption fails. Isotonic regression is non-parametric.
    """
    similarities = training.compute_similarities(profiles)
    isotonic = IsotonicRegression(out_of_bounds="clip")
    isotonic.fit(similarities, training.is_connected, training.weights)
    return {
        "exponential": ExponentialModel.from_pairs(training, similarities).predict_probabilities,
        "isotonic": lambda values: np.interp(values, isotonic.X_thresholds_, isotonic.y_thresholds_),
    }


def build_calibration_frame(
    pairs: LabelledPairs, similarities: Array, calibrators: dict[str, Calibrator]
) -> pl.DataFrame:
    """Return the probability from each of `calibrators`, and the observed one, by bin of `similarities`."""
    bins = np.minimum(similarities * BIN_COUNT, BIN_COUNT - 1).astype(int)
    bin_centres = (np.arange(BIN_COUNT) + 0.5) / BIN_COUNT
    pair_counts = np.bincount(bins, pairs.weights, BIN_COUNT)
    connected_counts = np.bincount(bins, pairs.is_connected, BIN_COUNT)
    curves = {name: calibrator(bin_centres) for name, calibrator in calibrators.items()}
    curves["observed"] = connected_counts / np.where(pair_counts, pair_counts, np.nan)
    return pl.concat(
        pl.DataFrame({"curve": name, "similarity": bin_centres, "probability": probabilities})
        for name, probabilities in curves.items()
    )


def compute_brier_score(pairs: LabelledPairs, probabilities: Array | float) -> float:
    """Return the weighted mean squared error of `probabilities` on `pairs`."""
    return float(np.average((pairs.is_connected - probabilities) ** 2, weights=pairs.weights))
