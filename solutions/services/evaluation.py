"""Evaluation of solutions: stored evaluations, which a job keeps current, and others on demand."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import polars as pl

from datasets import jobs
from datasets.models import Dataset
from datasets.selectors import get_split_id
from datasets.storage import files
from datasets.truth.history import get_scoring_truth
from datasets.truth.splits import load_split
from linkage.results import scoring
from linkage.results.candidates import select_top_pairs
from linkage.results.evaluation_set import EvaluationSet, build_evaluation_set
from linkage.results.options import DEFAULT_OPTIONS, EvaluationOptions
from solutions.models import Evaluation, Solution
from solutions.selectors import get_evaluation_splits


def get_cache_version(dataset: Dataset, split: str) -> tuple[int, int, str]:
    """Return the cache key component that changes whenever ranks under `split` can change."""
    return dataset.revision, dataset.truth_version, get_split_id(dataset, split)


def get_split_file_name(dataset: Dataset, split: str) -> str:
    """Return the file name of a table that is derived for `split`."""
    return f"{get_split_id(dataset, split)}.parquet"


def get_evaluation_set(
    dataset: Dataset, split: str, truth_version: int | None = None, with_suggested: bool = False
) -> EvaluationSet:
    """Return the training and test pairs of `split` at `truth_version`, by default the latest."""
    cache_version = (dataset.revision, get_split_id(dataset, split))
    return _load_evaluation_set(
        dataset, cache_version, split, truth_version or dataset.truth_version, with_suggested
    )


@lru_cache(maxsize=32)
def _load_evaluation_set(
    dataset: Dataset, cache_version: tuple[int, str], split: str, truth_version: int, with_suggested: bool
) -> EvaluationSet:
    truth = get_scoring_truth(dataset, truth_version)
    return build_evaluation_set(truth, load_split(dataset, split), with_suggested=with_suggested)


def scan_rankings(solution: Solution) -> pl.LazyFrame:
    """Return a lazy scan of the stored rankings of `solution`."""
    return files.scan_frame(solution.get_rankings_key())


def load_ranks(solution: Solution, split: str, evaluation_set: EvaluationSet) -> pl.DataFrame:
    """Return the cached rank of each test source. `evaluation_set` must be of the current truth version."""
    name = f"ranks/{solution.dataset.truth_version}/{get_split_file_name(solution.dataset, split)}"
    return files.get_or_build_frame(
        solution.get_storage_prefix(), name, lambda: _compute_ranks(solution, split, evaluation_set)
    )


def _compute_ranks(solution: Solution, split: str, evaluation_set: EvaluationSet) -> pl.DataFrame:
    dataset = solution.dataset
    prefix = f"{solution.get_storage_prefix()}/ranks"
    file_name = get_split_file_name(dataset, split)
    sizes = get_network_sizes(dataset)
    # A truth change affects few sources, so updating an earlier version's ranks saves most of the work.
    for version in map(int, files.list_names(prefix)):
        if version >= dataset.truth_version:
            continue
        with suppress(FileNotFoundError):
            previous_ranks = files.read_frame(f"{prefix}/{version}/{file_name}")
            previous_set = get_evaluation_set(dataset, split, version)
            return scoring.update_ranks(
                previous_ranks, previous_set, scan_rankings(solution), evaluation_set, sizes
            )
    return scoring.evaluate_rankings(scan_rankings(solution), evaluation_set, sizes).ranks


def load_links(solution: Solution, split: str, evaluation_set: EvaluationSet) -> pl.DataFrame:
    """Return the cached links of `solution`: the training pairs, and each unique best candidate."""
    return files.get_or_build_frame(
        solution.get_storage_prefix(),
        f"links/{get_split_file_name(solution.dataset, split)}",
        lambda: select_top_pairs(scan_rankings(solution), evaluation_set.training),
    )


def get_network_sizes(dataset: Dataset) -> tuple[int, int]:
    """Return the numbers of source and target identities of `dataset`."""
    return dataset.networks["source"]["identities"], dataset.networks["target"]["identities"]


def evaluate_solutions(
    solutions: list[Solution],
    split: str,
    truth_version: int | None = None,
    options: EvaluationOptions = DEFAULT_OPTIONS,
) -> Iterator[scoring.Evaluation]:
    """Yield the per-source ranks of each of `solutions`, which must belong to one dataset."""
    dataset = solutions[0].dataset
    evaluation_set = get_evaluation_set(dataset, split, truth_version, options.with_suggested)
    is_cacheable = truth_version in (None, dataset.truth_version) and options == DEFAULT_OPTIONS
    for solution in solutions:
        if is_cacheable:
            yield scoring.Evaluation(load_ranks(solution, split, evaluation_set), evaluation_set)
        else:
            sizes = get_network_sizes(dataset)
            yield scoring.evaluate_rankings(scan_rankings(solution), evaluation_set, sizes, options)


def build_evaluation(
    solution: Solution,
    split: str,
    truth_version: int | None = None,
    options: EvaluationOptions = DEFAULT_OPTIONS,
) -> Evaluation:
    """Compute the metrics of `solution` under `split`, and return them as an unsaved Evaluation."""
    (result,) = evaluate_solutions([solution], split, truth_version, options)
    basis = result.basis | {"intervals": result.intervals}
    if solution.method and options.direction == "forward":
        # A method returns top_k candidates besides its own training targets, so a shorter list is complete.
        is_truncated = pl.col("depth") >= solution.parameters["top_k"]
        missed_depths = result.ranks.filter(pl.col("above").is_null(), is_truncated)["depth"]
        has_same_candidates = split == solution.trained_on and options.candidates != "test"
        basis["lower_bounds"] = [
            metric
            for metric, cutoff in options.cutoffs.items()
            if (missed_depths < cutoff).any() or (metric in basis["lower_bounds"] and not has_same_candidates)
        ]
    return Evaluation(
        solution=solution,
        split=split,
        truth_version=truth_version or solution.dataset.truth_version,
        revision=solution.dataset.revision,
        metrics=result.metrics,
        basis=basis,
    )


def save_evaluations(evaluations: list[Evaluation]) -> None:
    """Insert `evaluations`, replacing any stored one of the same solution and split."""
    Evaluation.objects.bulk_create(
        evaluations,
        update_conflicts=True,
        unique_fields=["solution", "split"],
        update_fields=["truth_version", "revision", "metrics", "basis"],
    )


def get_metric_summaries(
    solutions: list[Solution],
    split: str,
    truth_version: int | None = None,
    options: EvaluationOptions = DEFAULT_OPTIONS,
) -> list[dict[str, Any]]:
    """Return the metrics and the evaluation metadata of each of `solutions`.

    Stored evaluations are used, and may be stale, unless `truth_version` or non-default `options` are passed.
    """
    is_on_demand = bool(truth_version) or options != DEFAULT_OPTIONS
    stored_evaluations = {}
    if not is_on_demand:
        queryset = Evaluation.objects.filter(solution__in=solutions, split=split)
        stored_evaluations = {evaluation.solution_id: evaluation for evaluation in queryset}
    summaries = []
    for solution in solutions:
        evaluation = stored_evaluations.get(solution.pk)
        if evaluation is None:
            evaluation = build_evaluation(solution, split, truth_version, options)
        # A JSON column need not preserve key order, so the order comes from `options`.
        metrics = {name: evaluation.metrics[name] for name in options.metrics} if evaluation.metrics else {}
        summaries.append(
            {
                **evaluation.basis,
                "metrics": metrics,
                "split": split,
                "truth_version": evaluation.truth_version,
                "with_suggested": options.with_suggested,
                "stale": not is_on_demand and evaluation.is_stale(solution.dataset),
            }
        )
    return summaries


def enqueue_rescoring(dataset: Dataset) -> None:
    """Queue the job that updates the stored evaluations of `dataset`, if it has a ready solution."""
    if dataset.solutions.filter(is_ready=True).exists():
        jobs.enqueue_job_once(RESCORE_JOB, dataset, "Rescore the solutions")


def _rescore_solutions(attempt: jobs.Attempt) -> None:
    dataset = attempt.dataset
    solutions = list(dataset.solutions.filter(is_ready=True))
    evaluations = []
    for index, solution in enumerate(solutions):
        attempt.report_progress(index / len(solutions), "Scoring")
        try:
            evaluations += [build_evaluation(solution, split) for split in get_evaluation_splits(solution)]
        except FileNotFoundError:
            # Missing files are expected only for a solution that was deleted during this job.
            if attempt.has_stale_revision() or dataset.solutions.filter(pk=solution.pk).exists():
                raise
        files.delete_versions_below(f"{solution.get_storage_prefix()}/ranks", dataset.truth_version)
    with attempt.publish_results():
        existing_ids = set(dataset.solutions.values_list("pk", flat=True))
        save_evaluations([evaluation for evaluation in evaluations if evaluation.solution_id in existing_ids])


RESCORE_JOB = jobs.JobType("rescore", jobs.SHORT_QUEUE, _rescore_solutions, is_system=True, must_finish=True)
