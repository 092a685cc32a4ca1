"""Changes to the descriptive fields of a solution, and to the labels that repeat its name."""

from typing import Any

from django.db import transaction

from datasets.models import Dataset
from solutions.models import Solution
from solutions.services.rank_fusion import format_fusion_variant


@transaction.atomic
def update_description(solution: Solution, fields: dict[str, Any]) -> None:
    """Set `fields` on `solution`. A new name also reaches its row of runs, its combinations and its jobs."""
    dataset = solution.dataset.lock_row()
    new_name = fields.get("name", solution.name)
    previous_variants = _compute_fusion_variants(dataset)
    dataset.solutions.filter(pk=solution.pk).update(**fields)
    if solution.name == solution.method_name == fields.get("method_name", solution.method_name):
        # All runs of the row are relabelled, so that they are still averaged together.
        runs = dataset.solutions.filter(method_name=solution.method_name, variant=solution.variant)
        runs.update(method_name=new_name)
    for job in dataset.jobs.filter(subject_id=solution.pk, title__endswith=solution.name):
        job.title = job.title.removesuffix(solution.name) + new_name
        job.save(update_fields=["title"])
    for id, variant in _compute_fusion_variants(dataset).items():
        # A variant that a researcher wrote differs from the computed one, and is left unchanged.
        dataset.solutions.filter(pk=id, variant=previous_variants.get(id, variant)).update(variant=variant)


def _compute_fusion_variants(dataset: Dataset) -> dict[str, str]:
    """Return the default variant of each rank fusion in `dataset` whose components all exist, by id."""
    solutions = {str(solution.pk): solution for solution in dataset.solutions.all()}
    variants = {}
    for id, solution in solutions.items():
        parts = solution.parameters.get("parts")
        # An upload's parameters are arbitrary, so `parts` may be any JSON value.
        if isinstance(parts, list) and parts and all(str(part) in solutions for part in parts):
            variants[id] = solution.variant = format_fusion_variant(solutions[part] for part in parts)
    return variants
