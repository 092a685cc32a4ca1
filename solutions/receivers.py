"""Receivers that keep solutions and evaluations consistent with their dataset."""

from typing import Any

from django.dispatch import receiver

from accounts.models import Researcher
from accounts.services import audit
from datasets import signals
from datasets.exceptions import SplitInUseError
from datasets.models import Dataset, Split
from linkage.exceptions import quote_value
from solutions.models import Evaluation
from solutions.services.audits import remove_erased_samples
from solutions.services.evaluation import enqueue_rescoring
from solutions.services.revisions import copy_solutions, redact_solutions
from solutions.services.solutions import delete_solution


@receiver([signals.truth_changed, signals.post_revision_swap, signals.splits_added])
def rescore_solutions(dataset: Dataset, **kwargs: Any) -> None:
    """Queue the job that updates the stored evaluations of `dataset`."""
    enqueue_rescoring(dataset)


@receiver(signals.pre_revision_swap)
def copy_to_next_revision(
    dataset: Dataset, next_revision: Dataset, erased_keys: signals.ErasedKeys, **kwargs: Any
) -> None:
    """Copy the solutions of `dataset` to `next_revision`, without the identities in `erased_keys`."""
    copy_solutions(dataset, next_revision, erased_keys)


@receiver(signals.post_revision_swap)
def prune_audit_samples(dataset: Dataset, **kwargs: Any) -> None:
    """Remove the erased identities from the samples of the precision audits of `dataset`."""
    remove_erased_samples(dataset)


@receiver(signals.post_revision_swap)
def redact_after_erasure(dataset: Dataset, reason: signals.RevisionReason, **kwargs: Any) -> None:
    """Remove the erased identities from the reports and descriptions of the solutions of `dataset`."""
    if reason == signals.RevisionReason.ERASURE:
        redact_solutions(dataset)


@receiver(signals.pre_split_delete)
def delete_split_results(
    dataset: Dataset, split: Split, researcher: Researcher, with_solutions: bool, **kwargs: Any
) -> None:
    """Delete the evaluations under `split` and, if `with_solutions`, the solutions trained on it."""
    trained_solutions = list(dataset.solutions.filter(trained_on=split.name))
    if trained_solutions and not with_solutions:
        raise SplitInUseError(
            f"Solutions that trained on {quote_value(split.name)}: {len(trained_solutions):,}. "
            "Delete them first, or send with_solutions=true."
        )
    Evaluation.objects.filter(solution__dataset=dataset, split=split.name).delete()
    for solution in trained_solutions:
        delete_solution(researcher, solution)


@receiver(signals.pre_dataset_delete)
def redact_solution_names(dataset: Dataset, **kwargs: Any) -> None:
    """Remove the names of the solutions of `dataset` from the audit log."""
    audit.redact_subjects(dataset.solutions.values_list("pk", flat=True))
