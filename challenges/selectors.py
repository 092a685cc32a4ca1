"""Read-only queries about challenges. Those that take a `researcher` check permissions."""

from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import F, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from accounts.permissions import Action, require_unrestricted_token
from challenges.models import Challenge, ChallengeInvitation, Participant, Submission
from datasets.models import Dataset, Job

# A pending submission counts too, so that concurrent requests cannot exceed a limit.
_COUNTS_TOWARDS_LIMITS = Q(solution__isnull=False) | Q(is_deleted=True)


class Allowance(NamedTuple):
    """The numbers of submissions that a participant has left."""

    today: int
    total: int


def get_participations(researcher: Any) -> QuerySet[Participant]:
    """Return the active participations of `researcher`. A token that is limited to a workspace has none."""
    if researcher.acting_token and researcher.acting_token.workspace_id:
        return Participant.objects.none()
    return Participant.objects.filter(researcher=researcher, removed=None)


def get_visible_challenges(researcher: Any) -> QuerySet[Challenge]:
    """Return the challenges of the workspaces of `researcher`, and those in which they participate."""
    is_member = Q(pk__in=Challenge.objects.restrict(researcher, Action.READ).values("pk"))
    is_participant = Q(pk__in=get_participations(researcher).values("challenge"))
    challenges = Challenge.objects.filter(is_member | is_participant, dataset__state=Dataset.State.READY)
    return challenges.select_related("dataset")


def get_visible_challenge(researcher: Any, id: UUID) -> Challenge:
    """Return the challenge `id` if `researcher` is a member of its workspace or a participant."""
    if challenge := get_visible_challenges(researcher).filter(pk=id).first():
        return challenge
    raise Http404


def get_workspace_challenge(researcher: Any, action: Action, id: UUID) -> Challenge:
    """Return the challenge `id` if `researcher` may perform `action` in its workspace."""
    challenges = Challenge.objects.filter(dataset__state=Dataset.State.READY).select_related("dataset")
    return challenges.get_or_404(researcher, action, pk=id)


def is_organizer(researcher: Any, challenge: Challenge) -> bool:
    """Return whether `researcher` may read the workspace of `challenge`."""
    return Challenge.objects.has_permission(researcher, Action.READ, pk=challenge.pk)


def find_participant(researcher: Any, challenge: Challenge) -> Participant | None:
    """Return the active participation of `researcher` in `challenge`, or None."""
    return get_participations(researcher).filter(challenge=challenge).first()


def get_acting_participant(researcher: Any, id: UUID) -> Participant:
    """Return the participation of `researcher` in the challenge `id`, if they may submit and select."""
    challenge = get_visible_challenge(researcher, id)
    require_unrestricted_token(researcher)
    if is_organizer(researcher, challenge):
        raise PermissionDenied("A member of the workspace can read the test pairs, and so cannot compete.")
    return get_participations(researcher).select_related("challenge__dataset").get(challenge=challenge)


def is_own_submission_job(researcher: Any, job: Job) -> bool:
    """Return whether `job` scores a submission of an active participation of `researcher`."""
    return Submission.objects.filter(job=job, participant__in=get_participations(researcher)).exists()


def get_visible_submissions(researcher: Any, challenge: Challenge) -> QuerySet[Submission]:
    """Return all submissions to `challenge` for an organizer, and otherwise those of `researcher`."""
    submissions = Submission.objects.filter(participant__challenge=challenge)
    if not is_organizer(researcher, challenge):
        submissions = submissions.filter(participant__researcher=researcher)
    return submissions.select_related("solution", "job", "participant__researcher")


def get_entries(challenge: Challenge) -> list[Submission]:
    """Return each active participant's selected submission, or else their best on the public part."""
    submissions = Submission.objects.filter(
        participant__challenge=challenge, participant__removed=None, solution__is_ready=True
    ).order_by(F("stored_score").desc(nulls_last=True), "created")
    entries: dict[UUID, Submission] = {}
    for submission in submissions.select_related("participant"):
        participant = submission.participant
        if participant.pk not in entries or participant.selected_submission_id == submission.pk:
            entries[participant.pk] = submission
    return sorted(entries.values(), key=lambda entry: entry.created)


def get_allowance(participant: Participant) -> Allowance:
    """Return how many more submissions `participant` may make today (UTC), and in total."""
    submissions = participant.submissions.filter(_COUNTS_TOWARDS_LIMITS)
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    total = max(participant.challenge.total_limit - submissions.count(), 0)
    today = max(participant.challenge.daily_limit - submissions.filter(created__gte=midnight).count(), 0)
    return Allowance(min(today, total), total)


def get_active_participants(challenge: Challenge) -> QuerySet[Participant]:
    """Return the participants of `challenge` that have not been removed."""
    return challenge.participants.filter(removed=None).select_related("researcher")


def get_pending_invitations(challenge: Challenge) -> QuerySet[ChallengeInvitation]:
    """Return the invitations to `challenge` that have not expired."""
    invitations = challenge.invitations.filter(invitation__expires__gt=timezone.now())
    return invitations.select_related("invitation").order_by("invitation__created")
