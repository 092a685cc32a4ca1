"""Read-only queries about datasets and jobs. Those that take a `researcher` check permissions."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from accounts.permissions import Action
from datasets.exceptions import DatasetNotReadyError
from datasets.models import Dataset, Job
from datasets.truth.history import get_truth
from datasets.truth.splits import parse_confirmed_version
from linkage.dataset import ALL_CONFIRMED, CONFIRMED, NO_SPLIT, SIDES, STATUSES

OUTCOME_DISPLAY_TIME = timedelta(minutes=10)


def get_dataset_or_404(researcher: Any, action: Action, id: UUID) -> Dataset:
    """Return the dataset `id` in any state except deleting, if `researcher` may perform `action` on it."""
    datasets = Dataset.objects.exclude(state=Dataset.State.DELETING).select_related("workspace")
    return datasets.get_or_404(researcher, action, pk=id)


def get_ready_dataset(researcher: Any, action: Action, id: UUID) -> Dataset:
    """Return the dataset as `get_dataset_or_404` does, or raise DatasetNotReadyError before its import."""
    dataset = get_dataset_or_404(researcher, action, id)
    if dataset.state == Dataset.State.WAITING:
        raise DatasetNotReadyError("The dataset has only been previewed. Import it first.")
    if dataset.state != Dataset.State.READY:
        raise DatasetNotReadyError("The dataset is still being imported. Wait until its job is done.")
    return dataset


def list_visible_jobs(researcher: Any, **filters: Any) -> list[Job]:
    """Return the jobs that match `filters` and are active, failed, or recently done with an outcome.

    A page must query the jobs before their results. Otherwise a job that ends between the two queries
    appears neither as a job nor as a result.
    """
    has_recent_outcome = Q(finished__gt=timezone.now() - OUTCOME_DISPLAY_TIME) & ~Q(outcome="")
    is_active_or_failed = Q(state__in=[*Job.ACTIVE, Job.State.FAILED])
    jobs = Job.objects.restrict(researcher, Action.READ).filter(**filters)
    return list(jobs.filter(is_active_or_failed | has_recent_outcome).order_by("created"))


def get_page_context(researcher: Any, id: UUID, tab: str) -> dict[str, Any]:
    """Return the template context that all pages of the dataset `id` share, with `tab` selected."""
    datasets = Dataset.objects.filter(state=Dataset.State.READY).select_related("workspace")
    return {
        "jobs": list_visible_jobs(researcher, dataset=id),
        "dataset": datasets.get_or_404(researcher, Action.READ, pk=id),
        "may_change": datasets.has_permission(researcher, Action.CHANGE, pk=id),
        "tab": tab,
    }


def get_split_id(dataset: Dataset, name: str) -> str:
    """Return the id of the split `name`. Cache keys use it, since a deleted split's name can be reused."""
    if version := parse_confirmed_version(name):
        return f"{ALL_CONFIRMED}-{version}"
    # Cached on the model instance, which lives for one request or job.
    split_ids = vars(dataset).setdefault("split_ids", {NO_SPLIT: NO_SPLIT})
    if name not in split_ids:
        split_ids[name] = dataset.splits.values_list("pk", flat=True).get(name=name).hex
    return str(split_ids[name])


def get_dataset_counts(dataset: Dataset) -> dict[str, Any]:
    """Return the numbers of identities, edges and posts on each side, and the number of true pairs."""
    counts = {
        side: {name: dataset.networks.get(side, {}).get(name, 0) for name in ("identities", "edges", "posts")}
        for side in SIDES
    }
    return {**counts, "true_pairs": dataset.pairs.filter(status=CONFIRMED).count()}


def get_truth_coverage(dataset: Dataset) -> dict[str, Any]:
    """Return the number of pairs of each status, and of identities in a confirmed pair on each side."""
    truth = get_truth(dataset)
    confirmed_pairs = truth.filter(status=CONFIRMED)
    return {
        **{status: truth.filter(status=status).height for status in STATUSES},
        "covered": {side: confirmed_pairs[side].n_unique() for side in SIDES},
    }
