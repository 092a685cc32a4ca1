"""Receivers that keep analyses consistent with their dataset."""

from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from datasets.models import Dataset
from datasets.signals import ErasedKeys, RevisionReason, post_revision_swap, pre_revision_swap
from solutions.models import Solution
from viz.services.analyses import rerun_analyses
from viz.services.analysis_files import copy_analyses, get_or_store_links


@receiver(pre_revision_swap)
def copy_to_next_revision(
    dataset: Dataset, next_revision: Dataset, erased_keys: ErasedKeys, reason: RevisionReason, **kwargs: Any
) -> None:
    """Copy the files that the analyses of `dataset` retain to `next_revision`."""
    copy_analyses(dataset, next_revision, erased_keys, reason)


@receiver(post_revision_swap)
def schedule_analyses(dataset: Dataset, reason: RevisionReason, **kwargs: Any) -> None:
    """Run the analyses of `dataset` again on its new revision."""
    rerun_analyses(dataset, reason)


@receiver(pre_delete, sender=Solution)
def retain_solution_links(instance: Solution, origin: object, **kwargs: Any) -> None:
    """Store the links of a solution that is being deleted, for its analyses that have not stored them yet."""
    # Otherwise the deletion cascades from the dataset, or removes an unpublished solution.
    if origin is instance:
        for analysis in instance.dataset.analyses.filter(solution=instance.pk):
            get_or_store_links(analysis)
