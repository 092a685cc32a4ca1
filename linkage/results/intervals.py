"""95% confidence intervals for the mean of per-query scores."""

from math import fsum, sqrt

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959963984540054


def compute_confidence_interval(scores: NDArray[np.float64]) -> tuple[float, float]:
    """Return the Wilson interval for the mean of `scores`, which are in [0, 1].

    It is exactly Wilson's interval for binary scores. The effective sample size is larger for scores with a
    lower variance. The interval is deterministic, and has a positive width even if all scores are equal.
    """
    mean = min(fsum(scores.tolist()) / len(scores), 1)
    # Adding 1 to both terms prevents a zero variance estimate from a few equal scores.
    dispersion = (fsum(((scores - mean) ** 2).tolist()) + 1) / (len(scores) * mean * (1 - mean) + 1)
    return compute_wilson_interval(mean, len(scores) / dispersion)


def compute_wilson_interval(mean: float, size: float) -> tuple[float, float]:
    """Return the Wilson interval for the proportion `mean` in a sample of the effective `size`."""
    centre = (mean + Z_95**2 / (2 * size)) / (1 + Z_95**2 / size)
    margin = Z_95 * sqrt(mean * (1 - mean) / size + Z_95**2 / (4 * size**2)) / (1 + Z_95**2 / size)
    return max(min(centre - margin, mean), 0.0), min(max(centre + margin, mean), 1.0)
