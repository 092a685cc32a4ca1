"""Viewsets for challenges, their participants and their submissions."""

from typing import Any
from uuid import UUID

from django.http import FileResponse, Http404
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import build_invitation_url
from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from challenges import selectors
from challenges.api.serializers import (
    ChallengeInvitationSerializer,
    ChallengeSerializer,
    ChallengeUpdateSerializer,
    LeaderboardSerializer,
    NewChallengeInvitationSerializer,
    NewChallengeSerializer,
    NewSubmissionSerializer,
    OrganizerChallengeSerializer,
    ParticipantSerializer,
    SubmissionSerializer,
    TeamSerializer,
)
from challenges.models import Challenge, Participant
from challenges.services import challenges, participants
from challenges.services.downloads import export_challenge
from challenges.services.leaderboard import build_leaderboard
from challenges.services.submissions import add_submission
from datasets.api.idempotency import IDEMPOTENCY_KEY, compute_request_digest
from datasets.api.responses import build_accepted_response, build_download_response
from datasets.api.serializers.downloads import DatasetFormatQuerySerializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_ready_dataset


class DatasetChallengeViewSet(BaseViewSet):
    serializer_class = OrganizerChallengeSerializer

    def list(self, request: Request, id: UUID) -> Response:
        """List the challenges on the dataset."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        return self.build_page_response(dataset.challenges.all(), OrganizerChallengeSerializer)

    @extend_schema(request=NewChallengeSerializer)
    def create(self, request: Request, id: UUID) -> Response:
        """Create a challenge on a split, and fix its test pairs at the current truth version."""
        dataset = get_ready_dataset(self.researcher, Action.MANAGE, id)
        data = self.validate_body(NewChallengeSerializer)
        challenge = challenges.create_challenge(self.researcher, dataset, **data)
        return Response(OrganizerChallengeSerializer(challenge).data, status=201)


class ChallengeViewSet(BaseViewSet):
    serializer_class = OrganizerChallengeSerializer

    def list(self, request: Request) -> Response:
        """List the challenges in which you participate, and those of your workspaces."""
        page = self.get_page(selectors.get_visible_challenges(self.researcher))
        return self.get_paginated_response([self._serialize_challenge(challenge) for challenge in page])

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the challenge's rules and state."""
        return Response(self._serialize_challenge(selectors.get_visible_challenge(self.researcher, id)))

    @extend_schema(request=ChallengeUpdateSerializer)
    def partial_update(self, request: Request, id: UUID) -> Response:
        """Change the name or the description and, until the challenge closes, its times and limits."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.MANAGE, id)
        data = self.validate_body(ChallengeUpdateSerializer, partial=True)
        challenges.update_challenge(self.researcher, challenge, **data)
        return self.retrieve(request, id)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete the challenge. Its submissions remain as solutions of the dataset."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.MANAGE, id)
        challenges.delete_challenge(self.researcher, challenge)
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="close", url_name="challenge-close")
    def close_challenge(self, request: Request, id: UUID) -> Response:
        """Close the challenge permanently, and publish the ranking on the private part."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.MANAGE, id)
        challenges.check_state(challenge, Challenge.State.OPEN)
        challenges.update_challenge(self.researcher, challenge, closes=timezone.now())
        return self.retrieve(request, id)

    @extend_schema(
        parameters=[DatasetFormatQuerySerializer], responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    @action(detail=True, url_path="download", url_name="challenge-download")
    def download_challenge(self, request: Request, id: UUID) -> FileResponse:
        """Download the masked networks, the training pairs and the list of test sources as a zip file."""
        challenge = selectors.get_visible_challenge(self.researcher, id)
        file_format = self.validate_query(DatasetFormatQuerySerializer)["form"]
        file = export_challenge(self.researcher, challenge, file_format)
        return build_download_response(file, challenge.name, ".zip")

    @extend_schema(responses=LeaderboardSerializer)
    @action(detail=True, url_path="leaderboard", url_name="challenge-leaderboard")
    def get_leaderboard(self, request: Request, id: UUID) -> Response:
        """Rank each team's entry on the public part or, once the challenge has closed, the private part."""
        challenge = selectors.get_visible_challenge(self.researcher, id)
        return Response(LeaderboardSerializer(build_leaderboard(challenge)).data)

    @extend_schema(responses=SubmissionSerializer(many=True))
    @action(detail=True, url_path="submissions", url_name="submissions")
    def list_submissions(self, request: Request, id: UUID) -> Response:
        """List your submissions, newest first. A member of the workspace gets those of all participants."""
        challenge = selectors.get_visible_challenge(self.researcher, id)
        submissions = selectors.get_visible_submissions(self.researcher, challenge)
        return self.build_page_response(submissions, SubmissionSerializer)

    @extend_schema(
        request={"multipart/form-data": NewSubmissionSerializer},
        responses={202: AcceptedSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    @list_submissions.mapping.post
    def create_submission(self, request: Request, id: UUID) -> Response:
        """Submit a solution. Its public score is in the list of submissions when the job is done."""
        participant = selectors.get_acting_participant(self.researcher, id)
        data = self.validate_body(NewSubmissionSerializer)
        digest = compute_request_digest(request, data)
        job = add_submission(self.researcher, participant, request_digest=digest, **data)
        return build_accepted_response(job)

    @extend_schema(responses=ParticipantSerializer)
    @action(detail=True, url_path="team", url_name="challenge-team")
    def get_team(self, request: Request, id: UUID) -> Response:
        """Return your team name, your selected submission and your remaining submissions."""
        challenge = selectors.get_visible_challenge(self.researcher, id)
        if not (participant := selectors.find_participant(self.researcher, challenge)):
            raise Http404
        return Response(ParticipantSerializer(participant).data)

    @extend_schema(request=TeamSerializer, responses=ParticipantSerializer)
    @get_team.mapping.patch
    def update_team(self, request: Request, id: UUID) -> Response:
        """Change your team name, or select the submission to rank, until the challenge closes."""
        participant = selectors.get_acting_participant(self.researcher, id)
        data = self.validate_body(TeamSerializer, partial=True)
        participants.update_participant(self.researcher, participant, **data)
        return self.get_team(request, id)

    @extend_schema(responses=ParticipantSerializer(many=True))
    @action(detail=True, url_path="participants", url_name="participants")
    def list_participants(self, request: Request, id: UUID) -> Response:
        """List the participants. Only members of the workspace may read this."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.READ, id)
        return self.build_page_response(selectors.get_active_participants(challenge), ParticipantSerializer)

    @extend_schema(responses=ChallengeInvitationSerializer(many=True))
    @action(detail=True, url_path="invitations", url_name="challenge-invitations")
    def list_invitations(self, request: Request, id: UUID) -> Response:
        """List the invitations that have uses left and have not expired."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.MANAGE, id)
        invitations = selectors.get_pending_invitations(challenge)
        return self.build_page_response(invitations, ChallengeInvitationSerializer)

    @extend_schema(request=ChallengeInvitationSerializer, responses={201: NewChallengeInvitationSerializer})
    @list_invitations.mapping.post
    def create_invitation(self, request: Request, id: UUID) -> Response:
        """Create a link with which researchers join the challenge, at invitations/accept/."""
        challenge = selectors.get_workspace_challenge(self.researcher, Action.MANAGE, id)
        data = self.validate_body(ChallengeInvitationSerializer)
        invitation, secret = participants.create_invitation(self.researcher, challenge, **data)
        url = build_invitation_url(request, secret)
        return Response({**ChallengeInvitationSerializer(invitation).data, "url": url}, status=201)

    def _serialize_challenge(self, challenge: Challenge) -> dict[str, Any]:
        if selectors.is_organizer(self.researcher, challenge):
            return OrganizerChallengeSerializer(challenge).data
        return ChallengeSerializer(challenge).data


class ParticipantViewSet(BaseViewSet):
    serializer_class = ParticipantSerializer

    def destroy(self, request: Request, id: UUID) -> Response:
        """Remove the participant. Their submissions remain as solutions, but leave the leaderboard."""
        participant = Participant.objects.get_or_404(self.researcher, Action.MANAGE, pk=id, removed=None)
        participants.remove_participant(self.researcher, participant)
        return Response(status=204)
