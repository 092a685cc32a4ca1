"""Serializers for workspaces, members, invitations, tokens and the audit log."""

from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers

from accounts.models import AuditEntry, Invitation, Membership, Token, Workspace
from accounts.permissions import Role
from accounts.rest.serializers import Serializer
from accounts.selectors import get_researcher
from accounts.services import tokens
from accounts.services.workspaces import DEFAULT_INVITATION_DAYS, MAX_INVITATION_DAYS


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    role = serializers.SerializerMethodField()

    class Meta:
        model = Workspace
        fields = ["id", "name", "role", "storage_gb", "running_jobs", "created"]
        read_only_fields = ["storage_gb", "running_jobs"]

    def get_role(self, workspace: Workspace) -> str:
        return workspace.memberships.get(researcher=get_researcher(self.context["request"])).role


class MemberSerializer(serializers.ModelSerializer[Membership]):
    researcher = serializers.CharField(read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "researcher", "role", "created"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    role = serializers.ChoiceField(Role.choices, default=Role.VIEWER)
    days = serializers.IntegerField(
        min_value=1, max_value=MAX_INVITATION_DAYS, default=DEFAULT_INVITATION_DAYS, write_only=True
    )

    class Meta:
        model = Invitation
        fields = ["id", "role", "days", "expires"]
        read_only_fields = ["expires"]


class NewInvitationSerializer(InvitationSerializer):
    url = serializers.CharField(help_text="A single-use link, which only this response contains.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "url"]


class AcceptanceSerializer(Serializer):
    secret = serializers.CharField(help_text="The last path segment of the invitation's URL.")


class GuestTargetSerializer(Serializer):
    id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    url = serializers.CharField(source="get_absolute_url", help_text="The path of its page.")


ACCEPTANCE_RESPONSE = PolymorphicProxySerializer(
    "InvitationTarget", [WorkspaceSerializer, GuestTargetSerializer], resource_type_field_name=None
)


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = ["created", "actor", "token", "action", "subject", "subject_id", "detail"]


class TokenSerializer(serializers.ModelSerializer[Token]):
    days = serializers.IntegerField(
        min_value=1, max_value=tokens.MAX_DAYS, default=tokens.DEFAULT_DAYS, write_only=True
    )
    workspace = serializers.UUIDField(
        source="workspace_id", allow_null=True, default=None, help_text="Limits the token to this workspace."
    )

    class Meta:
        model = Token
        fields = ["id", "name", "days", "workspace", "read_only", "created", "expires", "last_used"]
        read_only_fields = ["expires", "last_used"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(help_text="The secret, which only this response contains.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]
