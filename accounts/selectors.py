"""Read-only queries on researchers and their workspaces."""

from typing import cast
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.request import Request

from accounts.models import Invitation, Researcher, Workspace
from accounts.permissions import Role
from linkage.exceptions import InputError


def get_researcher(request: HttpRequest | Request) -> Researcher:
    """Return the user of an authenticated `request`."""
    return cast(Researcher, request.user)


def get_default_workspace_id(researcher: Researcher) -> UUID:
    """Return the id of the acting token's workspace, or else of one that only `researcher` belongs to."""
    if researcher.acting_token and researcher.acting_token.workspace_id:
        return researcher.acting_token.workspace_id
    for membership in researcher.memberships.all():
        if not membership.workspace.memberships.exclude(researcher=researcher).exists():
            return membership.workspace_id
    raise InputError("workspace is required, because you have no private workspace to use as the default.")


def get_pending_invitations(workspace: Workspace) -> QuerySet[Invitation]:
    """Return the invitations to become a member of `workspace` that have not expired."""
    return workspace.invitations.filter(role__in=Role.values, expires__gt=timezone.now())
