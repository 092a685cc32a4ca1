"""Views of a solution's candidates: their ranks, and the pairs that the solution links."""

import polars as pl

from linkage.dataset import CONFIRMED, SIDES
from linkage.results.decisions import select_linked_pairs


def rank_candidates(rankings: pl.DataFrame, training: pl.DataFrame) -> pl.DataFrame:
    """Return `rankings` as they are scored: best first, with each candidate's `rank` and tie size `tied`.

    Training targets are removed, except from the lists of training sources, which are not scored.
    """
    is_training = {side: pl.col(side).is_in(training[side].implode()) for side in SIDES}
    return (
        rankings.filter(is_training["source"] | ~is_training["target"])
        .with_columns(
            rank=pl.col("score").rank("min", descending=True).over("source"),
            tied=pl.len().over("source", "score"),
        )
        .sort("source", "rank", "target")
    )


def select_top_pairs(rankings: pl.LazyFrame, training: pl.DataFrame) -> pl.DataFrame:
    """Return the `training` pairs, and each other source with its best candidate unless that is tied."""
    return pl.concat([select_linked_pairs(rankings, training).select(SIDES), training]).sort(SIDES)


def find_mutual_best_pairs(rankings: pl.LazyFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Return the pairs outside `truth` of unmatched identities that are each other's unique best candidate.

    The pairs are sorted by descending score.
    """
    confirmed = truth.filter(status=CONFIRMED)
    score = pl.col("score")
    is_best = {side: score == score.max().over(side) for side in SIDES}
    is_unique_best = [is_best[side] & (is_best[side].sum().over(side) == 1) for side in SIDES]
    is_unmatched = [~pl.col(side).is_in(confirmed[side].implode()) for side in SIDES]
    mutual = rankings.filter(*is_unique_best, *is_unmatched).collect().join(truth, on=SIDES, how="anti")
    return mutual.sort("score", "source", descending=[True, False]).select(SIDES)
