"""Read-only queries about solutions, their splits and the linkage methods."""

from typing import Any
from uuid import UUID

from accounts.permissions import Action
from datasets.exceptions import DatasetNotReadyError
from datasets.models import Dataset
from datasets.truth.splits import format_confirmed_split_name, parse_confirmed_version, read_known_truth
from linkage import METHODS, InputError
from linkage.dataset import ALL_CONFIRMED, CONFIRMED, NO_SPLIT, SIDES, resolve_split_name
from linkage.exceptions import quote_value
from linkage.methods.method import DatasetStats
from linkage.methods.registry import get_method_group
from solutions.models import Solution

# The fields that distinguish solutions with equal names, and the format of each value.
DISTINGUISHING_FIELDS = {"display_variant": "{}", "trained_on": "{}", "seed": "seed {}"}


def get_solution(researcher: Any, action: Action, id: UUID) -> Solution:
    """Return the solution `id`, ready or not, if `researcher` is permitted `action` on it."""
    solutions = Solution.objects.filter(dataset__state=Dataset.State.READY).select_related("dataset")
    return solutions.get_or_404(researcher, action, pk=id)


def get_ready_solution(researcher: Any, action: Action, id: UUID) -> Solution:
    """Return the solution `id` as `get_solution` does, but raise an error if its job has not finished."""
    solution = get_solution(researcher, action, id)
    if not solution.is_ready:
        raise DatasetNotReadyError(f"Solution {id} is not ready. Wait until its job is done.")
    return solution


def get_dataset_solution(dataset: Dataset, id: UUID | None) -> Solution | None:
    """Return the ready solution `id` of `dataset`, or None if `id` is None.

    An id from another dataset raises Solution.DoesNotExist, as an unknown id does.
    """
    return dataset.solutions.get(pk=id, is_ready=True) if id else None


def get_split_names(dataset: Dataset) -> list[str]:
    """Return the names of the splits of `dataset`, with "default" first."""
    return sorted((split.name for split in dataset.splits.all()), key=lambda name: name != "default")


def get_split_choices(dataset: Dataset) -> list[str]:
    """Return the split names of `dataset`, followed by NO_SPLIT."""
    return [*get_split_names(dataset), NO_SPLIT]


def resolve_training_split(dataset: Dataset, requested_split: str | None) -> str:
    """Return the `trained_on` of a new solution. ALL_CONFIRMED is fixed to the current truth version."""
    names = get_split_names(dataset)
    if requested_split != ALL_CONFIRMED or ALL_CONFIRMED in names:
        return resolve_split_name(names, requested_split) or NO_SPLIT
    return format_confirmed_split_name(dataset.truth_version)


def get_evaluation_splits(solution: Solution) -> list[str]:
    """Return the split that `solution` trained on, or every choice if it trained on none."""
    return get_split_choices(solution.dataset) if solution.trained_on == NO_SPLIT else [solution.trained_on]


def resolve_common_split(
    dataset: Dataset, solutions: list[Solution], requested_split: str | None = None
) -> str:
    """Return the split to evaluate `solutions` under. Each must have trained on that split, or on none."""
    names = get_split_names(dataset)
    trained_solutions = [solution for solution in solutions if solution.trained_on != NO_SPLIT]
    if requested_split:
        split = requested_split
    elif trained_solutions:
        split = trained_solutions[0].trained_on
    else:
        split = names[0] if names else NO_SPLIT
    if not parse_confirmed_version(split):
        resolve_split_name(names, split)
    for solution in trained_solutions:
        if solution.trained_on != split:
            raise InputError(
                f"{quote_value(solution.name)} trained on the split {quote_value(solution.trained_on)}, "
                f"so it cannot be evaluated under the split {quote_value(split)}."
            )
    return split


def get_distinct_names(solutions: list[Solution]) -> dict[Solution, str]:
    """Return the name of each of `solutions`, with the fields that distinguish it if the name repeats."""
    names = {}
    for solution in solutions:
        duplicates = [candidate for candidate in solutions if candidate.name == solution.name]
        suffixes = [
            template.format(value)
            for field, template in DISTINGUISHING_FIELDS.items()
            if (value := getattr(solution, field)) not in ("", None)
            and any(getattr(duplicate, field) != value for duplicate in duplicates)
        ]
        names[solution] = f"{solution.name} ({', '.join(suffixes)})" if suffixes else solution.name
    return names


def describe_methods() -> list[dict[str, Any]]:
    """Return the description and the parameters of each linkage method, for forms and for the API."""
    return [
        {
            "name": name,
            "title": method.title,
            "group": get_method_group(name),
            "summary": method.summary,
            "needs": method.needs,
            "parameters": method.parameters.describe_fields(),
        }
        for name, method in METHODS.items()
    ]


def get_dataset_stats(dataset: Dataset, split: str) -> DatasetStats:
    """Return the counts that determine which methods can run on `dataset` under `split`."""
    signal_counts = {side: dict(dataset.networks[side]["signals"]) for side in SIDES}
    training_pair_count = sum(row.training_pairs for row in dataset.splits.all() if row.name == split)
    if version := parse_confirmed_version(split):
        training_pair_count = read_known_truth(dataset, version).filter(status=CONFIRMED).height
    identity_counts = {side: dataset.networks[side]["identities"] for side in SIDES}
    source_attributes, target_attributes = (dict(dataset.networks[side]["attributes"]) for side in SIDES)
    shared_attributes = tuple(name for name in source_attributes if name in target_attributes)
    return DatasetStats(signal_counts, training_pair_count, identity_counts, shared_attributes)
