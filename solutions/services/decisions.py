"""Evaluation of a solution as a binary decision: a pair is either linked or not."""

from typing import Any

import polars as pl

from datasets.truth.history import get_truth
from linkage.results import decisions
from solutions.models import Solution
from solutions.selectors import resolve_common_split
from solutions.services.evaluation import get_evaluation_set, scan_rankings


def compute_decisions(
    solution: Solution, rule: str, split: str | None = None, threshold: float | None = None
) -> dict[str, Any]:
    """Return the precision-recall curve and the calibration of `solution` under `rule`.

    `threshold` and the returned thresholds are in the solution's own measure: score, distance or rank.
    """
    dataset = solution.dataset
    sign = _get_score_sign(solution)
    split = resolve_common_split(dataset, [solution], split)
    evaluation_set = get_evaluation_set(dataset, split)
    min_score = None if threshold is None else sign * threshold
    result = decisions.decide(scan_rankings(solution), get_truth(dataset), evaluation_set, rule, min_score)
    for point in filter(None, [*result["curve"], result["best"], result["chosen"]]):
        point["threshold"] *= sign
    return result | {
        "split": split,
        "truth_version": dataset.truth_version,
        "test_pairs": evaluation_set.test_pairs.height,
        "rule": rule,
        "calibration": result["calibration"] if solution.measure == "score" else None,
    }


def get_linked_pairs(
    solution: Solution, rule: str, split: str | None = None, threshold: float | None = None
) -> pl.DataFrame:
    """Return the pairs that `rule` links and that are not rejected, at `threshold` if it is provided."""
    split = resolve_common_split(solution.dataset, [solution], split)
    training = get_evaluation_set(solution.dataset, split).training
    pairs = decisions.select_linked_pairs(scan_rankings(solution), training, rule)
    pairs = decisions.exclude_rejected_pairs(pairs, get_truth(solution.dataset))
    if threshold is None:
        return pairs
    return pairs.filter(pairs["score"] >= _get_score_sign(solution) * threshold)


def _get_score_sign(solution: Solution) -> int:
    """Return -1 for distances and ranks, which are stored negated, and 1 for scores."""
    return 1 if solution.measure == "score" else -1
