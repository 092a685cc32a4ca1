"""Receivers that keep challenges consistent with their dataset, and protect their entries from editors."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.dispatch import receiver
from django.utils import timezone

from accounts.models import Researcher, Workspace
from accounts.permissions import Action
from accounts.services import audit
from challenges.labels import copy_labels
from challenges.models import Submission
from challenges.services import submissions
from challenges.services.challenges import delete_references
from datasets import signals
from datasets.exceptions import SplitInUseError
from datasets.models import Dataset, Job, Split
from datasets.services.redaction import MentionRemover
from datasets.tombstones import Tombstones
from linkage.exceptions import quote_value
from solutions.models import Solution


@receiver(signals.pre_revision_swap)
def copy_to_next_revision(
    dataset: Dataset, next_revision: Dataset, erased_keys: signals.ErasedKeys, **kwargs: Any
) -> None:
    """Copy the labels of the challenges of `dataset` to `next_revision`, without `erased_keys`."""
    copy_labels(dataset, next_revision, erased_keys)


@receiver(signals.post_revision_swap)
def record_data_change(dataset: Dataset, reason: signals.RevisionReason, **kwargs: Any) -> None:
    """Show participants and owners that the data changed. After an erasure, also redact and rescore."""
    if not dataset.challenges.update(data_changed=timezone.now()):
        return
    is_erasure = reason == signals.RevisionReason.ERASURE
    for challenge in dataset.challenges.all():
        detail = "identities erased" if is_erasure else "parts added"
        audit.record_event(dataset.workspace_id, None, "challenge.data_changed", challenge, detail)
    if is_erasure:
        MentionRemover(dataset, Tombstones(dataset)).redact_rows(dataset.challenges.all(), "description")
        submissions.enqueue_rescoring(dataset)


@receiver(signals.pre_split_delete)
def protect_split(dataset: Dataset, split: Split, **kwargs: Any) -> None:
    """Raise SplitInUseError if a challenge uses `split`."""
    if challenge := dataset.challenges.filter(split=split.name).first():
        raise SplitInUseError(
            f"The challenge {quote_value(challenge.name)} uses the split {quote_value(split.name)}. "
            "Delete the challenge first."
        )


@receiver(signals.deletion_requested, sender=Dataset)
def protect_dataset(instance: Dataset, researcher: Researcher, **kwargs: Any) -> None:
    """Let only an owner delete a dataset that has a challenge."""
    if instance.challenges.exists():
        _require_owner(researcher, instance.workspace, "delete a dataset that has a challenge")


@receiver(signals.deletion_requested, sender=Solution)
def protect_solution(instance: Solution, researcher: Researcher, **kwargs: Any) -> None:
    """Let only an owner delete a submitted solution, and record the deletion."""
    if Submission.objects.filter(solution=instance).exists():
        _require_owner(researcher, instance.dataset.workspace, "delete a submission to a challenge")
        submissions.record_deletion(researcher, instance)


@receiver(signals.deletion_requested, sender=Job)
def protect_job(instance: Job, researcher: Researcher, **kwargs: Any) -> None:
    """Let only an owner cancel or dismiss the job of a submission, and record a cancellation."""
    if submission := Submission.objects.filter(job=instance).first():
        _require_owner(researcher, instance.workspace, "cancel or dismiss the job of a submission")
        if submission.solution and not submission.solution.is_ready:
            submissions.record_deletion(researcher, submission.solution)


@receiver(signals.pre_dataset_delete)
def delete_challenge_references(dataset: Dataset, **kwargs: Any) -> None:
    """Delete the invitations to the challenges of `dataset`, and remove their names from the audit log."""
    for challenge in dataset.challenges.all():
        delete_references(challenge)


def _require_owner(researcher: Researcher, workspace: Workspace, operation: str) -> None:
    if not Workspace.objects.has_permission(researcher, Action.MANAGE, pk=workspace.pk):
        raise PermissionDenied(f"Only an owner of the workspace may {operation}.")
