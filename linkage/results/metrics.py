"""The registry of metrics. Each metric is the mean of a score in [0, 1] over the test queries.

To add a metric, write its per-query function and list it in `DEFAULT_METRICS` or in `select_metrics`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import fsum

import polars as pl

PRECISION_AT_1 = "prec@1"
MRR = "mrr"


@dataclass(frozen=True)
class Metric:
    # The name in `Evaluation.metrics`, in `Evaluation.ranks` and in JSON.
    key: str
    # The column header in tables.
    label: str


@dataclass(frozen=True)
class RankMetric(Metric):
    """A metric that depends only on the rank of the best true match. An unlisted match scores 0."""

    # Receives the number of candidates that outscore the match, and the probability that the match is at
    # each of the following ranks. There are several such ranks if the match is tied.
    score_query: Callable[[int, list[float]], float]
    # The last rank that earns a score, if there is one.
    cutoff: int | None = None
    # Whether `significance.compare` tests differences in this metric.
    is_tested: bool = False


@dataclass(frozen=True)
class ExpressionMetric(Metric):
    """A metric that also depends on other columns of the ranks table, such as the number of candidates."""

    # Receives the `ties` option, and returns the per-query score.
    build_expression: Callable[[str], pl.Expr]


def _score_reciprocal_rank(above: int, probabilities: list[float]) -> float:
    return fsum(probability / rank for rank, probability in enumerate(probabilities, above + 1))


def _score_hit(k: int, above: int, probabilities: list[float]) -> float:
    within_cutoff = probabilities[: max(k - above, 0)]
    return 1.0 if len(within_cutoff) == len(probabilities) else fsum(within_cutoff)


def _score_hit_precision(k: int, above: int, probabilities: list[float]) -> float:
    within_cutoff = probabilities[: max(k - above, 0)]
    return fsum(probability * (k - index) / k for index, probability in enumerate(within_cutoff, above))


def _build_auc_expression(ties: str) -> pl.Expr:
    """Return the fraction of false candidates that rank below the best true match."""
    false_count = pl.col("candidate_count") - pl.col("true_count")
    above = pl.coalesce("above", "depth")
    false_tied = pl.coalesce(pl.col("tied") - pl.col("true_tied"), false_count - pl.col("depth"))
    tied_fraction_above = {
        "best": pl.lit(0),
        "worst": pl.lit(1),
        "expected": 1 / (pl.coalesce("true_tied", "true_count") + 1),
    }
    return 1 - (above + false_tied * tied_fraction_above[ties]) / false_count.clip(1)


def _create_hits_metric(k: int) -> RankMetric:
    return RankMetric(f"hits@{k}", f"Hits@{k}", partial(_score_hit, k), cutoff=k)


DEFAULT_METRICS = (
    RankMetric(PRECISION_AT_1, "Prec@1", partial(_score_hit, 1), cutoff=1, is_tested=True),
    RankMetric(MRR, "MRR", _score_reciprocal_rank, is_tested=True),
    _create_hits_metric(3),
    _create_hits_metric(5),
    _create_hits_metric(10),
)


def select_metrics(k: int | None = None, auc: bool = False) -> dict[str, Metric]:
    """Return the default metrics and those that `k` and `auc` enable, by key and in display order."""
    metrics: list[Metric] = [*DEFAULT_METRICS]
    if k:
        metrics.append(_create_hits_metric(k))
        metrics.append(
            RankMetric(f"hit-precision@{k}", f"Hit-precision@{k}", partial(_score_hit_precision, k), cutoff=k)
        )
    if auc:
        metrics.append(ExpressionMetric("auc", "AUC", _build_auc_expression))
    return {metric.key: metric for metric in metrics}


def get_cutoff(key: str) -> int | None:
    """Return the number after the "@" of the metric `key`, if there is one."""
    match = re.search(r"@([0-9]{1,9})$", key)
    return int(match[1]) if match else None


def is_metric_key(key: str) -> bool:
    """Return whether some evaluation options enable a metric `key`."""
    return key in select_metrics(get_cutoff(key), auc=True)


def get_metric_label(key: str) -> str:
    """Return the column header of the metric `key`, such as "Hits@30" for "hits@30"."""
    return select_metrics(get_cutoff(key), auc=True)[key].label
