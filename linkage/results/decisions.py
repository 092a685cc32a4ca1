"""Linkage as binary classification: the pairs that a solution links, with their precision and recall."""

import math
from typing import Any

import polars as pl

from linkage.dataset import CONFIRMED, RANKINGS_SCHEMA, REJECTED, SIDES
from linkage.exceptions import InputError, quote_value
from linkage.results.evaluation_set import EvaluationSet
from linkage.results.intervals import compute_confidence_interval

DECISION_RULES = {
    "best": "each source's sole best candidate",
    "one-to-one": "a one-to-one assignment, best pairs first",
    "all": "every listed pair",
}
# The one-to-one assignment considers each source's candidates up to this rank.
MAX_ASSIGNMENT_RANK = 10
CURVE_POINTS = 200
CALIBRATION_BINS = 10

_SCORE = pl.col("score")


def select_linked_pairs(rankings: pl.LazyFrame, training: pl.DataFrame, rule: str = "best") -> pl.DataFrame:
    """Return the pairs that `rule` links without a threshold, among identities outside `training`."""
    if rule not in DECISION_RULES:
        raise InputError(f"rule must be one of {', '.join(DECISION_RULES)}, got {quote_value(rule)}.")
    is_outside_training = [~pl.col(side).is_in(training[side].implode()) for side in SIDES]
    pairs = rankings.select(RANKINGS_SCHEMA.names()).filter(*is_outside_training)
    if rule == "best":
        pairs = pairs.filter(_SCORE.eq(_SCORE.max().over("source"))).filter(pl.col("source").is_unique())
    if rule == "one-to-one":
        rank = _SCORE.rank("min", descending=True).over("source")
        return _assign_one_to_one(pairs.filter(rank <= MAX_ASSIGNMENT_RANK).collect())
    return pairs.collect()


def _assign_one_to_one(remaining: pl.DataFrame) -> pl.DataFrame:
    """Assign pairs greedily by descending score.

    The result is independent of the scale of the scores, and a higher threshold selects a subset of it. An
    identity whose best remaining pairs are tied stays unlinked, since only ids or row order could decide.
    """
    assigned = [remaining.clear()]
    while remaining.height:
        mutual_best = remaining.filter(_SCORE.eq(_SCORE.max().over(side)) for side in SIDES)
        is_unique = pl.col("source").is_unique() & pl.col("target").is_unique()
        assigned.append(mutual_best.filter(is_unique))
        for side in SIDES:
            resolved = mutual_best.filter(is_unique | pl.col(side).is_duplicated())
            remaining = remaining.join(resolved, on=side, how="anti")
    return pl.concat(assigned).sort(SIDES)


def exclude_rejected_pairs(pairs: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Return those of `pairs` that are not rejected in `truth`."""
    return pairs.join(truth.filter(status=REJECTED), on=SIDES, how="anti", maintain_order="left")


def label_pairs(pairs: pl.DataFrame, truth: pl.DataFrame, evaluation_set: EvaluationSet) -> pl.DataFrame:
    """Add the columns `is_test` and `is_true` to `pairs`.

    `is_true` is true for a test pair or a confirmed pair, false for a rejected pair or a test source's
    non-match, and otherwise null. Any other pair could be shown to be false through its target, but never
    to be true, so labelling it would bias the precision downward.
    """
    test_pairs = evaluation_set.test_pairs
    packed = pl.col("source").cast(pl.UInt64) * 2**32 + pl.col("target")

    def is_pair_in(reference: pl.DataFrame) -> pl.Expr:
        return packed.is_in(reference.select(packed).to_series().implode())

    is_test_source = pl.col("source").is_in(test_pairs["source"].implode())
    is_true = pl.col("is_test") | is_pair_in(truth.filter(status=CONFIRMED))
    is_false = is_test_source | is_pair_in(truth.filter(status=REJECTED))
    return pairs.with_columns(is_test=is_pair_in(test_pairs)).with_columns(
        is_true=pl.when(is_true).then(True).when(is_false).then(False)
    )


def compute_precision_recall_curve(pairs: pl.DataFrame, test_pair_count: int) -> pl.DataFrame:
    """Return counts, precision, recall and F1 at each distinct score of the labelled `pairs`, descending."""
    is_true = pl.col("is_true")
    true_count = pl.col("true")
    precision = pl.col("precision")
    recall = pl.col("recall")
    return (
        pairs.group_by(threshold=_SCORE)
        .agg(
            true=is_true.sum(),
            false=(~is_true).sum(),
            unknown=is_true.null_count(),
            test_hits=pl.sum("is_test"),
        )
        .sort("threshold", descending=True)
        .with_columns(pl.col("true", "false", "unknown", "test_hits").cum_sum())
        .with_columns(
            precision=(true_count / (true_count + pl.col("false"))).fill_nan(None),
            recall=pl.col("test_hits") / max(test_pair_count, 1),
        )
        .with_columns(f1=pl.when(recall > 0).then(2 * precision * recall / (precision + recall)).otherwise(0))
        .drop("test_hits")
    )


def compute_calibration(pairs: pl.DataFrame) -> dict[str, Any] | None:
    """Return the reliability `bins` and the expected calibration `error` of the labelled `pairs`.

    Return None if no pair has a label, or if a score is outside [0, 1].
    """
    labelled = pairs.drop_nulls("is_true")
    if labelled.is_empty() or not pairs["score"].is_between(0, 1).all():
        return None
    bin_index = (_SCORE * CALIBRATION_BINS).floor().clip(0, CALIBRATION_BINS - 1)
    bins = [
        {
            "score": bin_pairs["score"].mean(),
            "true": bin_pairs["is_true"].mean(),
            "interval": compute_confidence_interval(bin_pairs["is_true"].cast(pl.Float64).to_numpy()),
            "pairs": bin_pairs.height,
        }
        for bin_pairs in labelled.sort("score").with_columns(bin=bin_index).partition_by("bin")
    ]
    weighted_errors = pl.DataFrame(bins).select((pl.col("score") - pl.col("true")).abs() * pl.col("pairs"))
    return {"bins": bins, "error": weighted_errors.sum().item() / labelled.height}


def decide(
    rankings: pl.LazyFrame,
    truth: pl.DataFrame,
    evaluation_set: EvaluationSet,
    rule: str = "best",
    threshold: float | None = None,
) -> dict[str, Any]:
    """Evaluate a solution as a binary classifier of pairs.

    Parameters
    ----------
    rankings : polars.LazyFrame
        The `Solution.rankings`.
    truth : polars.DataFrame
        The `Dataset.truth`.
    evaluation_set : EvaluationSet
        The `Evaluation.exam`.
    rule : {"best", "one-to-one", "all"}
        The rule that selects the linked pairs.
    threshold : float, optional
        The minimum score of a linked pair. The default is the threshold with the highest F1, or no
        threshold if no test pair is linked.

    Returns
    -------
    dict
        The downsampled precision-recall `curve`, its point with the `best` F1, the point `chosen` by
        `threshold`, and the `calibration`. Each of the last three is None if it is undefined. Of the pairs
        at the chosen point, `rejected` are rejected in `truth` and count as false, and `linked` are not.

    Raises
    ------
    InputError
        If `rule` is unknown.
    """
    pairs = label_pairs(select_linked_pairs(rankings, evaluation_set.training, rule), truth, evaluation_set)
    points = compute_precision_recall_curve(pairs, evaluation_set.test_pairs.height)
    best = points.filter(pl.col("f1") == pl.col("f1").max(), pl.col("f1") > 0).head(1)
    if threshold is None:
        threshold = best["threshold"].item() if best.height else -math.inf
    selected = points.filter(pl.col("threshold") >= threshold).tail(1)
    selected_pairs = pairs.filter(threshold <= _SCORE)
    linked_count = exclude_rejected_pairs(selected_pairs, truth).height
    # Downsample evenly in labelled pairs, since most distinct scores belong to unlabelled pairs.
    labelled_count = pl.col("true").cast(pl.Int64) + pl.col("false")
    is_sampled = (labelled_count * CURVE_POINTS // labelled_count.max().clip(1)).is_first_distinct()
    is_best = pl.col("threshold").is_in(best["threshold"].implode())
    return {
        "curve": points.filter((is_sampled | is_best) & (labelled_count > 0)).to_dicts(),
        "best": next(best.iter_rows(named=True), None),
        "chosen": next(selected.iter_rows(named=True), None),
        "linked": linked_count,
        "rejected": selected_pairs.height - linked_count,
        "calibration": compute_calibration(pairs),
    }
