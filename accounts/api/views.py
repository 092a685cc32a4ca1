"""Viewsets for workspaces, members, invitations and tokens."""

from uuid import UUID

from django.conf import settings
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import (
    ACCEPTANCE_RESPONSE,
    AcceptanceSerializer,
    AuditEntrySerializer,
    GuestTargetSerializer,
    InvitationSerializer,
    MemberSerializer,
    NewInvitationSerializer,
    NewTokenSerializer,
    TokenSerializer,
    WorkspaceSerializer,
)
from accounts.models import Invitation, Membership, Workspace
from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from accounts.selectors import get_pending_invitations
from accounts.services import tokens, workspaces


def build_invitation_url(request: Request, secret: str) -> str:
    """Return the absolute URL of the page that accepts the invitation with `secret`."""
    return request.build_absolute_uri(settings.LINKY_URL + reverse("join", args=[secret]))


class WorkspaceViewSet(BaseViewSet):
    serializer_class = WorkspaceSerializer

    def list(self, request: Request) -> Response:
        """List the workspaces of which you are a member."""
        queryset = Workspace.objects.restrict(self.researcher, Action.READ)
        return self.build_page_response(queryset, WorkspaceSerializer)

    def create(self, request: Request) -> Response:
        """Create a workspace, with you as its owner."""
        workspace = workspaces.create_workspace(self.researcher, **self.validate_body(WorkspaceSerializer))
        return Response(self.get_serializer(workspace).data, status=201)

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the workspace, with its quotas and your role."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.READ, pk=id)
        return Response(self.get_serializer(workspace).data)

    def partial_update(self, request: Request, id: UUID) -> Response:
        """Rename the workspace."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        data = self.validate_body(WorkspaceSerializer, partial=True)
        Workspace.objects.filter(pk=workspace.pk).update(**data)
        return self.retrieve(request, id)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete the workspace with all of its datasets."""
        workspaces.delete_workspace(Workspace.objects.get_or_404(self.researcher, Action.MANAGE, pk=id))
        return Response(status=204)

    @extend_schema(responses=AuditEntrySerializer(many=True))
    @action(detail=True, url_path="audit", url_name="audit")
    def list_audit_entries(self, request: Request, id: UUID) -> Response:
        """List the audit log, newest first. Only owners may read it."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        return self.build_page_response(workspace.audit_entries.all(), AuditEntrySerializer)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="leave", url_name="leave")
    def leave_workspace(self, request: Request, id: UUID) -> Response:
        """Remove yourself from the workspace."""
        membership = Membership.objects.get_or_404(
            self.researcher, Action.READ, workspace=id, researcher=self.researcher
        )
        workspaces.leave_workspace(self.researcher, membership)
        return Response(status=204)

    @extend_schema(responses=MemberSerializer(many=True))
    @action(detail=True, url_path="members", url_name="members")
    def list_members(self, request: Request, id: UUID) -> Response:
        """List the members of the workspace."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.READ, pk=id)
        return self.build_page_response(workspace.memberships.select_related("researcher"), MemberSerializer)

    @extend_schema(responses=InvitationSerializer(many=True))
    @action(detail=True, url_path="invitations", url_name="invitations")
    def list_invitations(self, request: Request, id: UUID) -> Response:
        """List the invitations that have not been used and have not expired."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        return self.build_page_response(get_pending_invitations(workspace), InvitationSerializer)

    @extend_schema(request=InvitationSerializer, responses={201: NewInvitationSerializer})
    @list_invitations.mapping.post
    def create_invitation(self, request: Request, id: UUID) -> Response:
        """Create a link with which one researcher can join the workspace."""
        workspace = Workspace.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        data = self.validate_body(InvitationSerializer)
        invitation, secret = workspaces.create_invitation(self.researcher, workspace, **data)
        url = build_invitation_url(request, secret)
        return Response({**InvitationSerializer(invitation).data, "url": url}, status=201)


class MemberViewSet(BaseViewSet):
    serializer_class = MemberSerializer

    def partial_update(self, request: Request, id: UUID) -> Response:
        """Change the member's role."""
        membership = Membership.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        workspaces.change_role(self.researcher, membership, **self.validate_body(MemberSerializer))
        return Response(MemberSerializer(membership).data)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Remove the member from the workspace."""
        membership = Membership.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        workspaces.remove_member(self.researcher, membership)
        return Response(status=204)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], url_path="hand-over", url_name="hand-over")
    def transfer_ownership(self, request: Request, id: UUID) -> Response:
        """Make this member an owner, and yourself an editor."""
        membership = Membership.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        workspaces.transfer_ownership(self.researcher, membership)
        return Response(status=204)


class InvitationViewSet(BaseViewSet):
    serializer_class = InvitationSerializer

    def destroy(self, request: Request, id: UUID) -> Response:
        """Withdraw the invitation."""
        invitation = Invitation.objects.get_or_404(self.researcher, Action.MANAGE, pk=id)
        workspaces.withdraw_invitation(self.researcher, invitation)
        return Response(status=204)

    @extend_schema(request=AcceptanceSerializer, responses=ACCEPTANCE_RESPONSE)
    @action(detail=False, methods=["post"], url_path="accept", url_name="accept")
    def accept_invitation(self, request: Request) -> Response:
        """Join the workspace or the challenge of the invitation with this secret."""
        target = workspaces.accept_invitation(self.researcher, **self.validate_body(AcceptanceSerializer))
        if isinstance(target, Workspace):
            return Response(WorkspaceSerializer(target, context={"request": request}).data)
        return Response(GuestTargetSerializer(target, context={"request": request}).data)


class TokenViewSet(BaseViewSet):
    serializer_class = TokenSerializer

    def list(self, request: Request) -> Response:
        """List your API tokens, without their secrets."""
        return self.build_page_response(tokens.get_tokens(self.researcher), TokenSerializer)

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Create a token. If another token creates it, it expires and is revoked with that token."""
        data = self.validate_body(TokenSerializer)
        if workspace_id := data.pop("workspace_id"):
            data["workspace"] = Workspace.objects.get_or_404(self.researcher, Action.READ, pk=workspace_id)
        token, secret = tokens.issue_token(self.researcher, **data)
        return Response({**TokenSerializer(token).data, "token": secret}, status=201)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Revoke the token, and every token that was created with it."""
        tokens.revoke_token(self.researcher, tokens.get_tokens(self.researcher).get(pk=id))
        return Response(status=204)
