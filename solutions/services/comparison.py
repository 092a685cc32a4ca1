"""Comparison of solutions under one split: their metrics, and which differences are significant."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from datasets.models import Dataset
from linkage.dataset import NO_SPLIT
from linkage.results import significance
from linkage.results.combining import compute_oracle_precision
from linkage.results.leaderboard import build_leaderboard
from linkage.results.options import EvaluationOptions
from linkage.results.significance import Difference
from linkage.results.table_formats import ResultTable
from solutions.models import Solution
from solutions.selectors import get_dataset_solution, get_distinct_names, resolve_common_split
from solutions.services.evaluation import evaluate_solutions, get_cache_version, get_metric_summaries

# Every pair of solutions is tested, so the cost is quadratic in this limit.
MAX_TESTED_SOLUTIONS = 12


@dataclass(frozen=True)
class Comparison:
    """The metrics of several solutions under one split, with their pairwise significance tests."""

    dataset: Dataset
    split: str
    # In descending order of their metrics.
    solutions: list[Solution]
    # The result of get_metric_summaries for each solution.
    summaries: list[dict[str, Any]]
    differences: list[Difference]
    # Prec@1 of an oracle that selects the best solution for each source. None if no tests were run.
    oracle_precision: float | None

    def build_table(self, with_intervals: bool) -> ResultTable:
        """Return the leaderboard table, with confidence intervals if `with_intervals` is true."""
        names = list(get_distinct_names(self.solutions).values())
        return build_leaderboard(self.dataset.name, names, self.summaries, self.differences, with_intervals)


def get_comparable_solutions(dataset: Dataset, split: str) -> list[Solution]:
    """Return the ready solutions of `dataset` that trained on `split` or on no split."""
    return list(dataset.solutions.filter(is_ready=True, trained_on__in=[split, NO_SPLIT]))


def compare_solutions(
    dataset: Dataset,
    split: str | None,
    solution_ids: list[UUID],
    truth_version: int | None,
    options: EvaluationOptions,
) -> Comparison:
    """Compare the solutions with `solution_ids` or, if that is empty, all that are comparable."""
    solutions = [
        solution for id in dict.fromkeys(solution_ids) if (solution := get_dataset_solution(dataset, id))
    ]
    split = resolve_common_split(dataset, solutions, split)
    solutions = solutions or get_comparable_solutions(dataset, split)
    rows = sorted(
        zip(solutions, get_metric_summaries(solutions, split, truth_version, options), strict=True),
        key=lambda row: [-value for value in row[1]["metrics"].values()],
    )
    solutions = [solution for solution, _ in rows]
    summaries = [summary for _, summary in rows]
    has_current_metrics = all(summary["metrics"] and not summary["stale"] for summary in summaries)
    if not (2 <= len(solutions) <= MAX_TESTED_SOLUTIONS and has_current_metrics):
        return Comparison(dataset, split, solutions, summaries, [], None)
    sorted_ids = tuple(solution.pk for solution in solutions)
    differences, oracle_precision = _run_significance_tests(
        dataset, get_cache_version(dataset, split), sorted_ids, split, truth_version, options
    )
    return Comparison(dataset, split, solutions, summaries, differences, oracle_precision)


@lru_cache(maxsize=64)
def _run_significance_tests(
    dataset: Dataset,
    cache_version: tuple[int, int, str],
    solution_ids: tuple[UUID, ...],
    split: str,
    truth_version: int | None,
    options: EvaluationOptions,
) -> tuple[list[Difference], float]:
    """Return the pairwise differences and the oracle precision. `cache_version` only keys the cache."""
    solutions_by_id = dataset.solutions.in_bulk(solution_ids)
    solutions = [solutions_by_id[id] for id in solution_ids]
    ranks = [result.ranks for result in evaluate_solutions(solutions, split, truth_version, options)]
    return significance.compare(ranks), compute_oracle_precision(ranks)
