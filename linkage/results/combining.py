"""Reciprocal rank fusion of solutions, and the oracle upper bound of selecting among them."""

from collections.abc import Sequence
from math import fsum

import polars as pl

from linkage.dataset import RANKINGS_SCHEMA, SIDES
from linkage.methods.method import keep_best
from linkage.results.metrics import PRECISION_AT_1

# The constant of Cormack, Clarke and Büttcher (SIGIR 2009).
RANK_OFFSET = 60
# Scores are summed in fixed point, so that the order of the solutions cannot break a tie by rounding.
_FIXED_POINT_SCALE = 2**50


def fuse_reciprocal_ranks(
    rankings: Sequence[pl.LazyFrame], training: pl.DataFrame, top_k: int = 100
) -> pl.DataFrame:
    """Combine solutions: a pair scores the sum of 1 / (60 + rank) over the solutions that list it.

    Parameters
    ----------
    rankings : sequence of polars.LazyFrame
        The `Solution.rankings` of each solution.
    training : polars.DataFrame
        The training pairs. Their targets are removed before ranking.
    top_k : int
        The number of candidates to retain per source, as in `keep_best`.

    Returns
    -------
    polars.DataFrame
        The combined rankings.
    """
    rank = pl.col("score").rank("average", descending=True).over("source")
    contribution = (_FIXED_POINT_SCALE / (RANK_OFFSET + rank)).cast(pl.Int64)
    is_candidate = ~pl.col("target").is_in(training["target"].implode())
    contributions = (frame.filter(is_candidate).select(*SIDES, score=contribution) for frame in rankings)
    totals = (
        pl.concat(contributions).group_by(SIDES).agg(pl.col("score").sum() / _FIXED_POINT_SCALE).collect()
    )
    return keep_best(totals.cast(RANKINGS_SCHEMA), training, int(top_k))


def compute_oracle_precision(ranks: Sequence[pl.DataFrame]) -> float:
    """Compute the Prec@1 of an oracle that selects the best solution for each source.

    Parameters
    ----------
    ranks : sequence of polars.DataFrame
        The `Evaluation.ranks` of each solution, on the same test sources.

    Returns
    -------
    float
        The mean of the highest per-source Prec@1.
    """
    best_scores = pl.select(pl.max_horizontal(pl.lit(frame[PRECISION_AT_1]) for frame in ranks)).to_series()
    return fsum(best_scores) / max(len(best_scores), 1)
