"""Combination of several solutions into a new one by reciprocal rank fusion."""

from collections.abc import Iterable

from accounts.models import Researcher
from datasets import jobs
from datasets.models import Dataset, Job
from linkage import InputError
from linkage.dataset import NO_SPLIT
from linkage.results.combining import RANK_OFFSET, fuse_reciprocal_ranks
from solutions.models import Solution
from solutions.selectors import resolve_common_split
from solutions.services.evaluation import get_evaluation_set, scan_rankings
from solutions.services.solutions import (
    MAX_VARIANT_LENGTH,
    delete_unpublished_files,
    delete_unpublished_solution,
    publish_solution,
)


def submit_rank_fusion(
    researcher: Researcher, dataset: Dataset, components: list[Solution], name: str = ""
) -> Job:
    """Submit a job that fuses the rankings of `components` into a new solution called `name`."""
    components = sorted(set(components), key=lambda component: component.label)
    if len(components) < 2:
        raise InputError(f"solutions must contain at least two distinct solutions, got {len(components)}.")
    is_trained = any(component.trained_on != NO_SPLIT for component in components)
    solution = Solution(
        dataset=dataset,
        created_by=researcher,
        name=name or "Rank fusion",
        method_name="Rank fusion",
        variant=format_fusion_variant(components),
        trained_on=resolve_common_split(dataset, components) if is_trained else NO_SPLIT,
        parameters={"parts": [str(component.pk) for component in components], "rank_offset": RANK_OFFSET},
    )

    def prepare_job(job: Job) -> None:
        job.dataset = dataset.lock_row()
        job.subject_id = solution.pk
        job.title = f"Combine into {solution.name}"
        solution.save()

    return jobs.submit_job(COMBINE_JOB, dataset.workspace, researcher, prepare_job)


def format_fusion_variant(components: Iterable[Solution]) -> str:
    """Return the variant that names the `components` of a rank fusion."""
    return " + ".join(sorted(component.display_label for component in components))[:MAX_VARIANT_LENGTH]


def _fuse_solutions(attempt: jobs.Attempt) -> None:
    solution = attempt.dataset.solutions.get(pk=str(attempt.job.subject_id))
    component_ids = solution.parameters["parts"]
    components = list(attempt.dataset.solutions.filter(pk__in=component_ids))
    if deleted_count := len(component_ids) - len(components):
        raise InputError(f"Solutions to combine were deleted: {deleted_count} of {len(component_ids)}.")
    attempt.report_progress(0.1, "Adding up reciprocal ranks")
    training = get_evaluation_set(attempt.dataset, solution.trained_on).training
    rankings = fuse_reciprocal_ranks([scan_rankings(component) for component in components], training)
    publish_solution(attempt, solution, rankings)


COMBINE_JOB = jobs.JobType(
    "combine",
    jobs.LONG_QUEUE,
    _fuse_solutions,
    on_abort=delete_unpublished_solution,
    cleanup=delete_unpublished_files,
)
