"""Metric summaries of solutions that may have trained on different splits."""

from collections import defaultdict
from typing import Any

from django.db.models import prefetch_related_objects

from datasets.models import Dataset
from linkage.results.options import EvaluationOptions
from solutions.models import Solution
from solutions.selectors import resolve_common_split
from solutions.services.evaluation import get_metric_summaries


def summarize_solutions(
    dataset: Dataset,
    solutions: list[Solution],
    split: str | None,
    truth_version: int | None,
    options: EvaluationOptions,
) -> list[dict[str, Any]]:
    """Return the metric summary of each of `solutions`, on `split` or else on its own default split."""
    prefetch_related_objects([dataset], "splits")
    solutions_by_split = defaultdict(list)
    for solution in solutions:
        solutions_by_split[resolve_common_split(dataset, [solution], split)].append(solution)
    summaries: dict[Solution, dict[str, Any]] = {}
    for split_name, group in solutions_by_split.items():
        summaries.update(
            zip(group, get_metric_summaries(group, split_name, truth_version, options), strict=True)
        )
    return [summaries[solution] for solution in solutions]
