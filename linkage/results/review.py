"""Active learning: selection of the predicted pairs whose review is expected to teach a method most."""

import numpy as np
import polars as pl

from linkage.dataset import CONFIRMED, REJECTED, SIDES
from linkage.exceptions import InputError
from linkage.methods.method import CONTRIBUTIONS

# A curator sees this many candidates of a source: the proposed target and its competitors.
DISPLAYED_CANDIDATES = 5
# The fraction of a batch that is sampled by match probability. A method that trains on uncertain pairs alone
# learns from an unrepresentative sample, and its scores lose their calibration.
TYPICAL_FRACTION = 0.3
# A pair is contested if the source's second candidate has at least this fraction of its probability.
CONTESTED_RATIO = 0.25

_PROBABILITY = pl.col("probability")


def filter_open_candidates(rankings: pl.LazyFrame, truth: pl.DataFrame) -> pl.LazyFrame:
    """Return the `rankings` that are not rejected in `truth`, and share no identity with a confirmed pair."""
    confirmed = truth.filter(status=CONFIRMED)
    is_unmatched = [~pl.col(side).is_in(confirmed[side].implode()) for side in SIDES]
    rejected = truth.filter(status=REJECTED).select(SIDES).lazy()
    return rankings.filter(*is_unmatched).join(rejected, on=SIDES, how="anti")


def select_displayed_candidates(rankings: pl.LazyFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Return each source's DISPLAYED_CANDIDATES best open candidates, sorted by source and then by rank."""
    candidates = filter_open_candidates(rankings, truth)
    ordered = candidates.sort("source", "score", "target", descending=[False, True, False])
    return ordered.filter(pl.int_range(pl.len()).over("source") < DISPLAYED_CANDIDATES).collect()


def select_review_pairs(
    rankings: pl.LazyFrame,
    truth: pl.DataFrame,
    count: int,
    *,
    is_calibrated: bool,
    seed: int = 0,
) -> pl.DataFrame:
    """Select the pairs that a solution is least sure of, spread over different types of case.

    A source's uncertainty is the sum of p * (1 - p) over its displayed candidates: the probability that the
    review finds the match, weighted by how far the solution was from predicting it. Sources are sampled by
    their squared uncertainty, and a case type gets a share that grows with the square root of its total.
    TYPICAL_FRACTION of the pairs are sampled by the probability of a match instead.

    Parameters
    ----------
    rankings : polars.LazyFrame
        The `Solution.rankings`.
    truth : polars.DataFrame
        The `Dataset.truth`. No source that it mentions is selected again.
    count : int
        The maximum number of pairs.
    is_calibrated : bool
        Whether the scores are probabilities. Otherwise, their quantiles are used.
    seed : int
        The seed of the sample.

    Returns
    -------
    polars.DataFrame
        The `source`, `target`, `score` and `case` of each pair. No identity repeats.

    Raises
    ------
    InputError
        If `count` is less than 1.
    """
    if count < 1:
        raise InputError(f"count must be at least 1, got {count}.")
    candidates = select_displayed_candidates(rankings, truth).join(
        truth, on="source", how="anti", maintain_order="left"
    )
    probability = pl.col("score") if is_calibrated else _approximate_probability()
    pairs = (
        candidates.with_columns(probability=probability)
        .with_columns(
            uncertainty=(_PROBABILITY * (1 - _PROBABILITY)).sum().over("source"),
            match_probability=_PROBABILITY.sum().over("source"),
            is_contested=(_PROBABILITY.shift(-1).over("source") >= CONTESTED_RATIO * _PROBABILITY),
        )
        .unique("source", keep="first", maintain_order=True)
        .with_columns(case=_describe_case(candidates.columns))
    )
    rng = np.random.default_rng(seed)
    weight = pl.col("uncertainty") ** 2
    uncertain_count = count - int(TYPICAL_FRACTION * count)
    uncertain = _sample_pairs(pairs, weight / weight.sum().over("case").sqrt(), uncertain_count, rng)
    remaining = pairs.join(uncertain, on="target", how="anti", maintain_order="left")
    typical = _sample_pairs(remaining, pl.col("match_probability"), count - uncertain.height, rng)
    selected = pl.concat([uncertain, typical.with_columns(case=pl.lit("typical match"))])
    return selected.select(*SIDES, "score", "case")


def _sample_pairs(pairs: pl.DataFrame, weight: pl.Expr, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Sample `count` of `pairs` with distinct targets, by `weight` and without replacement."""
    keys = weight.fill_nan(0) / pl.Series(rng.exponential(size=pairs.height))
    ordered = pairs.sort(keys, descending=True, maintain_order=True)
    return ordered.unique("target", keep="first", maintain_order=True).head(count)


def _approximate_probability() -> pl.Expr:
    """Return a heuristic probability from the order of the scores. It sums to at most 1 by source."""
    quantile = (pl.col("score").rank() - 0.5) / pl.len()
    # The median source's best candidate is at about the quantile 1 - 1 / (2 * DISPLAYED_CANDIDATES).
    odds = (quantile / (1 - quantile) / (2 * DISPLAYED_CANDIDATES)) ** 2
    return odds / (1 + odds.sum().over("source"))


def _describe_case(column_names: list[str]) -> pl.Expr:
    """Return the case type: whether the pair is contested, and its strongest category of evidence."""
    case = pl.when("is_contested").then(pl.lit("close competitor")).otherwise(pl.lit("no close competitor"))
    if not set(CONTRIBUTIONS) <= set(column_names):
        return case
    strongest = pl.concat_list(CONTRIBUTIONS).list.arg_max().replace_strict(dict(enumerate(CONTRIBUTIONS)))
    return pl.format("{}, mainly {} evidence", case, strongest)
