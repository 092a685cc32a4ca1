"""Series of runs of one method over splits and seeds, and their aggregation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from django.db import transaction

from accounts.models import Researcher
from datasets.jobs.series import group_as_series
from datasets.models import Dataset, Job, Split
from datasets.services.splits import add_splits
from linkage import InputError
from linkage.dataset import NO_SPLIT
from linkage.experiments.grids import plan_variants
from linkage.methods.registry import get_method
from linkage.results import runs
from linkage.results.options import DEFAULT_OPTIONS, EvaluationOptions
from linkage.results.table_formats import ResultTable
from solutions.models import Evaluation, Solution
from solutions.selectors import get_split_names
from solutions.services.evaluation import build_evaluation, get_cache_version
from solutions.services.solutions import add_solution


@transaction.atomic
def start_series(
    researcher: Researcher,
    dataset: Dataset,
    method: str,
    parameters: dict[str, Any] | None = None,
    grid: dict[str, Any] | None = None,
    splits: Iterable[str] = (),
    method_seeds: Iterable[int] = (),
    **split_options: Any,
) -> list[Job]:
    """Run `method` under `splits` and under those that `split_options` generate, or else under all."""
    dataset.workspace.lock()
    split_names = list(splits)
    if any(map(split_options.get, ("shares", "folds", "validation_of"))):
        split_names += [split.name for split in add_splits(dataset, **split_options)]
    elif not (split_names := split_names or get_split_names(dataset)):
        raise InputError("The dataset has no splits. Provide training shares or a number of folds.")
    variants = plan_variants(parameters or {}, grid or {}, method_seeds)
    return run_series(researcher, dataset, split_names, method, variants)


@transaction.atomic
def run_series(
    researcher: Researcher,
    dataset: Dataset,
    splits: list[str],
    method: str,
    variants: list[dict[str, Any]],
) -> list[Job]:
    """Submit a job for each of `splits` and `variants` that lacks this run, or none if any is rejected."""
    definition = get_method(method)
    dataset.workspace.lock()
    existing_runs = [(run.trained_on, run.parameters) for run in dataset.solutions.filter(method=method)]
    jobs = [
        add_solution(
            researcher, dataset, name=definition.title, method=method, parameters=variant, split=split
        )
        for split in dict.fromkeys(splits)
        for variant in variants
        if (split, asdict(definition.parameters.from_mapping(variant))) not in existing_runs
    ]
    group_as_series(jobs)
    return jobs


def get_run_groups(
    datasets: Iterable[Dataset],
    options: EvaluationOptions = DEFAULT_OPTIONS,
    *,
    use_form_labels: bool = False,
) -> tuple[list[runs.RunGroup], str]:
    """Return the grouped runs on `datasets`, and a description of the truth versions and options used.

    `use_form_labels` names the parameters of a variant as their form fields do.
    """
    datasets_by_id = {dataset.pk: dataset for dataset in datasets}
    names = _get_distinct_dataset_names(datasets_by_id.values())
    splits = Split.objects.filter(dataset__in=datasets_by_id)
    training_fractions = {(split.dataset_id, split.name): split.share for split in splits}
    ids_with_splits = {dataset_id for dataset_id, _ in training_fractions}
    evaluations = Evaluation.objects.filter(solution__dataset__in=datasets_by_id).select_related("solution")
    records = []
    version_labels = {}
    caveats: dict[str, None] = {}
    is_stale = False
    for evaluation in evaluations.order_by("solution__created"):
        solution = evaluation.solution
        split = evaluation.split
        dataset = datasets_by_id[solution.dataset_id]
        if split == NO_SPLIT and dataset.pk in ids_with_splits:
            continue
        if options != DEFAULT_OPTIONS and not solution.is_trained_on_all:
            solution.dataset = dataset
            evaluation = _evaluate_on_demand(solution, split, get_cache_version(dataset, split), options)
        if not evaluation.metrics:
            continue
        caveats |= dict.fromkeys(evaluation.basis.get("caveats", ()))
        fraction = training_fractions.get((dataset.pk, split), 0)
        lower_bounds = evaluation.basis["lower_bounds"]
        records.append(
            runs.RunRecord(
                solution.display_label if use_form_labels else solution.label,
                names[dataset],
                split,
                fraction,
                solution.seed,
                evaluation.metrics,
                lower_bounds,
                runs.get_costs(solution.run),
            )
        )
        version_labels[dataset] = f"{names[dataset]}, truth version {dataset.truth_version}"
        is_stale |= evaluation.is_stale(dataset)
    description = " ".join([f"{'; '.join([*version_labels.values(), *options.labels])}.", *caveats])
    if is_stale:
        description += " STALE: the truth has changed, and rescoring is due."
    return runs.group_runs(records), description


@lru_cache(maxsize=4096)
def _evaluate_on_demand(
    solution: Solution, split: str, cache_version: tuple[int, int, str], options: EvaluationOptions
) -> Evaluation:
    """Return `build_evaluation`'s result, which is cached because the page reloads while runs finish."""
    return build_evaluation(solution, split, options=options)


def build_runs_table(datasets: Iterable[Dataset], metric: str, options: EvaluationOptions) -> ResultTable:
    """Return the table of the mean and standard deviation of `metric` for the runs on `datasets`."""
    groups, description = get_run_groups(datasets, options)
    return runs.build_runs_table(groups, metric, description)


def _get_distinct_dataset_names(datasets: Iterable[Dataset]) -> dict[Dataset, str]:
    """Return a unique name for each of `datasets`, because runs are grouped by dataset name."""
    names = {dataset: dataset.name for dataset in datasets}
    name_counts = Counter(names.values())
    return {
        dataset: f"{name} ({dataset.pk.hex[:6]})" if name_counts[name] > 1 else name
        for dataset, name in names.items()
    }
