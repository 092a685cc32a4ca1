"""Pages for workspaces, tokens and invitations. They only read: their forms submit to the REST API."""

from typing import Any
from uuid import UUID

from allauth.account.views import password_reset
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.adapter import INVITATION_SESSION_KEY
from accounts.guests import find_guest_target
from accounts.models import Workspace
from accounts.permissions import Action, Role
from accounts.selectors import get_pending_invitations, get_researcher
from accounts.services import tokens, workspaces

AUDIT_PAGE_SIZE = 100


@require_safe
def list_workspaces(request: HttpRequest) -> HttpResponse:
    """Render the workspaces of which the user is a member."""
    memberships = get_researcher(request).memberships.select_related("workspace")
    return render(request, "accounts/workspace_list.html", {"memberships": memberships})


@require_safe
def show_workspace(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the members and pending invitations of workspace `id`."""
    workspace = Workspace.objects.get_or_404(request.user, Action.READ, pk=id)
    context = {
        "workspace": workspace,
        "members": workspace.memberships.select_related("researcher"),
        "invitations": get_pending_invitations(workspace),
        "may_manage": Workspace.objects.has_permission(request.user, Action.MANAGE, pk=id),
        "roles": Role.values,
        "is_local": not settings.LINKY_URL,
    }
    return render(request, "accounts/workspace_detail.html", context)


@require_safe
def show_audit_log(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render one page of the audit log of workspace `id`."""
    workspace = Workspace.objects.get_or_404(request.user, Action.MANAGE, pk=id)
    entries = Paginator(workspace.audit_entries.all(), AUDIT_PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "accounts/audit.html", {"workspace": workspace, "entries": entries})


@require_safe
def list_tokens(request: HttpRequest) -> HttpResponse:
    """Render the user's API tokens, with the form that creates one."""
    context = {
        "tokens": tokens.get_tokens(get_researcher(request)),
        "workspaces": Workspace.objects.restrict(request.user, Action.READ),
        "default_days": tokens.DEFAULT_DAYS,
        "max_days": tokens.MAX_DAYS,
    }
    return render(request, "accounts/token_list.html", context)


@login_not_required
@require_safe
def show_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Render the invitation with `secret`, and store it in an anonymous session to permit sign-up."""
    invitation = workspaces.find_valid_invitation(secret)
    if invitation and not request.user.is_authenticated:
        request.session[INVITATION_SESSION_KEY] = secret
    guest_target = find_guest_target(invitation) if invitation else None
    context: dict[str, Any] = {"invitation": invitation, "guest_target": guest_target, "secret": secret}
    if invitation and not guest_target:
        membership = invitation.workspace.memberships.filter(researcher=request.user.pk).first()
        context |= {
            "membership": membership,
            "is_promotion": membership and workspaces.is_promotion(membership, invitation),
        }
    return render(request, "accounts/join.html", context, status=200 if invitation else 404)


@login_not_required
def reset_password(request: HttpRequest) -> HttpResponse:
    """Delegate to allauth's password reset, or render instructions if no mail server is configured."""
    if settings.LINKY_SENDS_MAIL:
        response: HttpResponse = password_reset(request)
        return response
    return render(request, "accounts/reset_without_mail.html")
