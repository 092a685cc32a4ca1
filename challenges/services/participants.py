"""Invite, admit, change and remove the participants of a challenge."""

from itertools import count
from typing import Any
from unicodedata import normalize

from django.db import transaction
from django.http import Http404
from django.utils import timezone

from accounts.guests import GuestRole
from accounts.models import Invitation, Researcher
from accounts.services import audit, workspaces
from challenges.models import Challenge, ChallengeInvitation, Participant
from challenges.services.challenges import check_state, lock_challenge
from linkage import InputError
from linkage.exceptions import quote_value

ROLE_NAME = "participant"


@transaction.atomic
def create_invitation(
    actor: Researcher, challenge: Challenge, days: int, uses: int
) -> tuple[ChallengeInvitation, str]:
    """Create an invitation that admits `uses` participants within `days`. Return it with its secret."""
    challenge = lock_challenge(challenge)
    invitation, secret = workspaces.create_invitation(actor, challenge.dataset.workspace, ROLE_NAME, days)
    return challenge.invitations.create(invitation=invitation, remaining_uses=uses), secret


def _get_challenge_invitation(invitation: Invitation) -> ChallengeInvitation:
    # A concurrent request may have consumed it.
    if challenge_invitation := ChallengeInvitation.objects.filter(invitation=invitation).first():
        return challenge_invitation
    raise Http404


def _accept_invitation(researcher: Researcher, invitation: Invitation) -> Challenge:
    """Add `researcher` to the challenge of `invitation`. An existing participant does not consume a use."""
    challenge_invitation = _get_challenge_invitation(invitation)
    challenge = challenge_invitation.challenge
    if researcher.memberships.filter(workspace=invitation.workspace_id).exists():
        raise InputError(
            "You are a member of the workspace and can read the test pairs, so you cannot compete."
        )
    participant = challenge.participants.filter(researcher=researcher).first()
    if participant and not participant.removed:
        return challenge
    if participant and participant.removed and invitation.created < participant.removed:
        raise InputError("You were removed from the challenge after this invitation was created.")
    participant = participant or Participant(
        challenge=challenge, researcher=researcher, team=_generate_team_name(challenge)
    )
    participant.removed = None
    participant.save()
    detail = f"invited by {invitation.created_by}"
    audit.record_event(invitation.workspace_id, researcher, "participant.joined", challenge, detail)
    challenge_invitation.remaining_uses -= 1
    challenge_invitation.save()
    if not challenge_invitation.remaining_uses:
        invitation.delete()
    return challenge


@transaction.atomic
def update_participant(researcher: Researcher, participant: Participant, **fields: Any) -> None:
    """Save the `team` name or the `selected_submission_id` in `fields`, until the challenge closes."""
    challenge = lock_challenge(participant.challenge)
    check_state(challenge, Challenge.State.SCHEDULED, Challenge.State.OPEN)
    details = []
    if team := fields.get("team"):
        if _fold_team_name(team) in _get_folded_team_names(challenge, excluded=participant):
            raise InputError(f"team must be unique in the challenge, got {quote_value(team)}.")
        details.append(f"team {team}")
    if "selected_submission_id" in fields:
        submission_id = fields["selected_submission_id"]
        scored_submissions = participant.submissions.filter(solution__is_ready=True)
        if submission_id and not scored_submissions.filter(pk=submission_id).exists():
            raise InputError(
                f"selected_submission must be a scored submission of yours, got {submission_id}."
            )
        details.append(f"selected {submission_id or 'the best public score'}")
    if details:
        Participant.objects.filter(pk=participant.pk).update(**fields)
        participant.refresh_from_db()
        workspace_id = challenge.dataset.workspace_id
        audit.record_event(workspace_id, researcher, "participant.changed", challenge, ", ".join(details))


@transaction.atomic
def remove_participant(actor: Researcher, participant: Participant) -> None:
    """End the access of `participant`, and take their entry off the leaderboard."""
    challenge = lock_challenge(participant.challenge)
    Participant.objects.filter(pk=participant.pk).update(removed=timezone.now())
    audit.record_event(
        challenge.dataset.workspace_id, actor, "participant.removed", challenge, str(participant)
    )


def _generate_team_name(challenge: Challenge) -> str:
    """Return an unused name that does not reveal the username."""
    used_names = _get_folded_team_names(challenge)
    names = (f"Team {number}" for number in count(len(used_names) + 1))
    return next(name for name in names if _fold_team_name(name) not in used_names)


def _get_folded_team_names(challenge: Challenge, excluded: Participant | None = None) -> set[str]:
    participants = challenge.participants.all()
    return {_fold_team_name(participant.team) for participant in participants if participant != excluded}


def _fold_team_name(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().split())


PARTICIPANT_ROLE = GuestRole(
    lambda invitation: _get_challenge_invitation(invitation).challenge, _accept_invitation
)
