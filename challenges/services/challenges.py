"""Create, change and delete challenges. The caller checks the actor's role."""

from typing import Any

import polars as pl
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.models import Invitation, Researcher
from accounts.services import audit
from accounts.services.credentials import generate_secret
from challenges.exceptions import ChallengeStateError
from challenges.labels import IS_TEST_PAIR, build_labels, get_labels_name, read_labels
from challenges.models import Challenge, Submission
from challenges.pseudonyms import find_id_copies
from datasets import jobs
from datasets.models import Dataset, Job
from datasets.quotas import check_storage_quota
from datasets.services.loading import load_dataset
from datasets.storage import files
from linkage import InputError
from linkage.dataset import NO_SPLIT, SIDES, resolve_split_name
from linkage.exceptions import quote_value
from linkage.key_columns import find_key_columns
from solutions.selectors import get_split_names

MAX_CHALLENGES_PER_DATASET = 50
_TIME_FORMAT = "%Y-%m-%d %H:%M UTC"


def create_challenge(
    researcher: Researcher, dataset: Dataset, split: str | None = None, **fields: Any
) -> Challenge:
    """Create a challenge with `fields` on `split` of `dataset`, and fix its labels at the current truth."""
    challenge = Challenge(secret=generate_secret(), **fields)
    if challenge.state == Challenge.State.CLOSED:
        raise InputError(f"closes must be in the future, got {challenge.closes:{_TIME_FORMAT}}.")
    _check_schedule(challenge)
    # Detected once, because the detection reads the truth, and the download must not change with it.
    content, _ = load_dataset(dataset, profiles_only=True)
    key_columns = find_key_columns(content)
    challenge.key_columns = {
        side: key_columns[side] + find_id_copies(content.networks[side]) for side in SIDES
    }
    with transaction.atomic():
        workspace = dataset.workspace.lock()
        challenge.dataset = dataset.lock_row()
        if dataset.challenges.count() >= MAX_CHALLENGES_PER_DATASET:
            raise InputError(f"A dataset may have at most {MAX_CHALLENGES_PER_DATASET} challenges.")
        challenge.split = resolve_split_name(get_split_names(dataset), split) or NO_SPLIT
        challenge.truth_version = challenge.dataset.truth_version
        labels = build_labels(challenge)
        _check_no_disclosure(challenge, labels)
        challenge.stored_bytes = int(labels.estimated_size())
        check_storage_quota(workspace, challenge.stored_bytes)
        files.write_frame(get_labels_name(challenge), labels)
        challenge.save()
        Dataset.objects.filter(pk=dataset.pk).update(stored_bytes=F("stored_bytes") + challenge.stored_bytes)
        detail = f"truth version {challenge.truth_version}"
        audit.record_event(workspace.pk, researcher, "challenge.created", challenge, detail)
    return challenge


@transaction.atomic
def update_challenge(researcher: Researcher, challenge: Challenge, **fields: Any) -> Challenge:
    """Save `fields` of `challenge`, and return a fresh instance. A `closes` in the past closes it now."""
    challenge = lock_challenge(challenge)
    changes = {name: value for name, value in fields.items() if value != getattr(challenge, name)}
    # The private scores have been published, so reopening would let participants fit them.
    if changes.keys() - {"name", "description"}:
        check_state(challenge, Challenge.State.SCHEDULED, Challenge.State.OPEN)
    if changes.get("closes"):
        changes["closes"] = max(changes["closes"], timezone.now())
    for name, value in changes.items():
        setattr(challenge, name, value)
    if changes.keys() & {"opens", "closes"}:
        _check_schedule(challenge)
    if changes:
        challenge.save(update_fields=list(changes))
        is_closing = "closes" in changes and challenge.state == Challenge.State.CLOSED
        action = "challenge.closed" if is_closing else "challenge.changed"
        audit.record_event(challenge.dataset.workspace_id, researcher, action, challenge, ", ".join(changes))
    return challenge


@transaction.atomic
def delete_challenge(researcher: Researcher, challenge: Challenge) -> None:
    """Delete `challenge` with its participants and labels. Its scored submissions remain as solutions."""
    challenge = lock_challenge(challenge)
    dataset = challenge.dataset
    submissions = Submission.objects.filter(participant__challenge=challenge)
    for job in Job.objects.filter(pk__in=submissions.values("job"), state__in=Job.ACTIVE):
        jobs.cancel_job(job)
    Dataset.objects.filter(pk=dataset.pk).update(stored_bytes=F("stored_bytes") - challenge.stored_bytes)
    audit.record_event(dataset.workspace_id, researcher, "challenge.deleted", challenge)
    labels_name = get_labels_name(challenge)
    delete_references(challenge)
    challenge.delete()
    transaction.on_commit(lambda: files.delete_files(labels_name))


def delete_references(challenge: Challenge) -> None:
    """Delete the invitations to `challenge`, and remove its name from the audit log."""
    Invitation.objects.filter(pk__in=list(challenge.invitations.values_list("pk", flat=True))).delete()
    audit.redact_subjects([challenge.pk])


def lock_challenge(challenge: Challenge) -> Challenge:
    """Lock the workspace and the dataset of `challenge` for this transaction, and return a fresh instance."""
    challenge.dataset.workspace.lock()
    return challenge.dataset.lock_row().challenges.get(pk=challenge.pk)


def check_state(challenge: Challenge, *allowed_states: Challenge.State) -> None:
    """Raise ChallengeStateError unless `challenge` is in one of `allowed_states`."""
    state = challenge.state
    if state in allowed_states:
        return
    if state == Challenge.State.CLOSED:
        raise ChallengeStateError(f"The challenge closed at {challenge.closes:{_TIME_FORMAT}}.")
    raise ChallengeStateError(f"The challenge opens at {challenge.opens:{_TIME_FORMAT}}.")


def _check_schedule(challenge: Challenge) -> None:
    if challenge.opens and challenge.closes and challenge.closes <= challenge.opens:
        raise InputError(
            f"closes must be after opens ({challenge.opens:{_TIME_FORMAT}}), "
            f"got {challenge.closes:{_TIME_FORMAT}}."
        )


def _check_no_disclosure(challenge: Challenge, labels: pl.DataFrame) -> None:
    """Raise InputError if `labels` and an unclosed challenge train on each other's test pairs."""
    for existing in challenge.dataset.challenges.all():
        if existing.state == Challenge.State.CLOSED:
            continue
        shared_pairs = labels.with_columns(is_test=IS_TEST_PAIR).join(
            read_labels(existing).select(*SIDES, is_existing_test=IS_TEST_PAIR), on=SIDES
        )
        if count := (shared_pairs["is_test"] != shared_pairs["is_existing_test"]).sum():
            raise InputError(
                f"{count:,} pairs would be training pairs of one challenge and test pairs of another. "
                f"Use the split {quote_value(existing.split)}, or close {quote_value(existing.name)} first."
            )
