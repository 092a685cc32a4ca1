"""The precision of a set of links, measured on a simple random sample of them."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import SIDES
from linkage.results.intervals import compute_wilson_interval

# Wilson's interval undercovers near a precision of 1. For 1 to 3 errors, the one-sided 95% Poisson limit of
# their expected number replaces its upper limit (Brown, Cai and DasGupta, 2001).
_POISSON_LOWER_LIMITS = {1: 0.0513, 2: 0.3554, 3: 0.8177}


class AuditResult(NamedTuple):
    """The measured precision, its 95% interval, and the further reviews that would halve that interval."""

    # None if no review is decided.
    precision: float | None
    interval: tuple[float, float]
    # None if unsure answers prevent any sample from halving the interval.
    reviews_to_halve: int | None


def sample_links(links: pl.DataFrame, size: int, seed: int | None = None) -> pl.DataFrame:
    """Return the keys of `size` random `links`, or of all if there are fewer, in random order."""
    indices = np.random.default_rng(seed).permutation(links.height)[:size]
    return links.select(SIDES)[indices]


def measure_precision(confirmed: int, rejected: int, unsure: int, link_count: int) -> AuditResult:
    """Estimate the precision of `link_count` links from the answers for a random sample of them.

    The interval is Wilson's, with a finite population correction. An `unsure` answer counts as false for its
    lower limit and as true for its upper limit, because hard cases are no random part of the sample.
    """
    sample_size = confirmed + rejected + unsure
    if not sample_size:
        return AuditResult(None, (0.0, 1.0), None)
    fractions = (confirmed / sample_size, (confirmed + unsure) / sample_size)

    def compute_interval(size: int) -> tuple[float, float]:
        if size >= link_count:
            return fractions
        effective_size = size * (link_count - 1) / (link_count - size)
        lower, _ = compute_wilson_interval(fractions[0], effective_size)
        _, upper = compute_wilson_interval(fractions[1], effective_size)
        if poisson_limit := _POISSON_LOWER_LIMITS.get(round((1 - fractions[1]) * size)):
            upper = max(upper, 1 - poisson_limit / size)
        return lower, upper

    def compute_width(size: int) -> float:
        lower, upper = compute_interval(size)
        return upper - lower

    half_width = compute_width(sample_size) / 2
    sizes = range(sample_size, link_count + 1)
    extra_count = bisect_left(sizes, True, key=lambda size: compute_width(size) <= half_width)
    return AuditResult(
        confirmed / (confirmed + rejected) if confirmed + rejected else None,
        compute_interval(sample_size),
        extra_count if extra_count < len(sizes) else None,
    )
