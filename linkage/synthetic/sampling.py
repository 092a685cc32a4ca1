"""Sample random values for a whole column at a time."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def gather_strings(options: Sequence[str], indices: Indices) -> pl.Series:
    """Return the element of `options` at each of `indices`."""
    return pl.Series(options, dtype=pl.String).gather(indices)


def sample_strings(rng: Generator, options: Sequence[str], count: int) -> pl.Series:
    """Return `count` of `options`, sampled uniformly with replacement."""
    return gather_strings(options, rng.integers(len(options), size=count))


def sample_mask(rng: Generator, probability: float, count: int) -> pl.Series:
    """Return `count` booleans, each true with `probability`."""
    return pl.Series(rng.random(count) < probability)


def sample_expression(rng: Generator, expressions: Sequence[pl.Expr], count: int) -> pl.Expr:
    """Return an expression that selects one of `expressions` at random in each of `count` rows."""
    choices = pl.Series(rng.integers(len(expressions), size=count))
    return pl.coalesce(
        pl.when(choices == index).then(expression) for index, expression in enumerate(expressions)
    )
