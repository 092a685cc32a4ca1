"""Changes to workspaces, invitations and memberships. The caller checks the actor's role."""

from django.db import transaction
from django.http import Http404
from django.utils import timezone

from accounts.guests import GUEST_ROLES, GuestTarget
from accounts.models import Invitation, Membership, Researcher, Workspace
from accounts.permissions import Role, require_unrestricted_token
from accounts.services import audit
from accounts.services.credentials import compute_expiry, generate_secret, hash_secret
from accounts.signals import pre_workspace_delete
from linkage.exceptions import InputError

# Quotas apply per workspace, so the number of workspaces must be limited too.
MAX_OWNED_WORKSPACES = 10
DEFAULT_INVITATION_DAYS = 7
MAX_INVITATION_DAYS = 30


@transaction.atomic
def create_workspace(researcher: Researcher, name: str) -> Workspace:
    """Create a workspace called `name`, with `researcher` as its owner."""
    require_unrestricted_token(researcher)
    if researcher.memberships.filter(role=Role.OWNER).count() >= MAX_OWNED_WORKSPACES:
        raise InputError(
            f"A researcher may own at most {MAX_OWNED_WORKSPACES} workspaces. Delete or hand over one first."
        )
    workspace = Workspace.objects.create(name=name)
    researcher.memberships.create(workspace=workspace, role=Role.OWNER)
    audit.record_event(workspace.pk, researcher, "workspace.created", workspace)
    return workspace


def delete_workspace(workspace: Workspace) -> None:
    """Delete `workspace`, after the receivers of `pre_workspace_delete` have deleted its content."""
    pre_workspace_delete.send(Workspace, workspace=workspace)
    workspace.delete()


@transaction.atomic
def create_invitation(
    actor: Researcher, workspace: Workspace, role: str, days: int
) -> tuple[Invitation, str]:
    """Create a single-use invitation to `workspace` that is valid for `days`. Return it with its secret.

    It does not outlive the token through which `actor` is acting.
    """
    secret = generate_secret()
    invitation = workspace.invitations.create(
        role=role,
        digest=hash_secret(secret),
        expires=compute_expiry(actor, days),
        created_by=actor,
        made_with=actor.acting_token,
    )
    audit.record_event(workspace.pk, actor, "invitation.created", invitation)
    return invitation, secret


@transaction.atomic
def withdraw_invitation(actor: Researcher, invitation: Invitation) -> None:
    """Delete `invitation`, and log that `actor` withdrew it."""
    audit.record_event(invitation.workspace_id, actor, "invitation.withdrawn", invitation)
    invitation.delete()


def find_valid_invitation(secret: str) -> Invitation | None:
    """Return the invitation of `secret`, or None if it is unknown or expired or its creator is suspended."""
    invitations = Invitation.objects.filter(expires__gt=timezone.now(), created_by__is_active=True)
    return invitations.filter(digest=hash_secret(secret)).select_related("workspace", "created_by").first()


def is_promotion(membership: Membership, invitation: Invitation) -> bool:
    """Return whether `invitation` offers a higher role than that of `membership`."""
    # Role lists its members from the highest to the lowest.
    return invitation.role in Role.values[: Role.values.index(membership.role)]


@transaction.atomic
def accept_invitation(researcher: Researcher, secret: str) -> Workspace | GuestTarget:
    """Add `researcher` to the workspace of the invitation with `secret`, and return the workspace.

    An existing member is promoted to a higher role. Otherwise they do not consume the invitation. An
    invitation with a guest role creates no membership, and its target is returned.
    """
    require_unrestricted_token(researcher)
    invitation = find_valid_invitation(secret)
    if not invitation:
        raise Http404
    workspace = invitation.workspace.lock()
    if guest_role := GUEST_ROLES.get(invitation.role):
        return guest_role.accept_invitation(researcher, invitation)
    membership = workspace.memberships.filter(researcher=researcher).first()
    if membership and not is_promotion(membership, invitation):
        return workspace
    # A concurrent request may have consumed the invitation before this one acquired the lock.
    deleted_count, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted_count:
        raise Http404
    if membership:
        change_role(researcher, membership, invitation.role)
        return workspace
    membership = workspace.memberships.create(researcher=researcher, role=invitation.role)
    detail = f"invited by {invitation.created_by}"
    audit.record_event(workspace.pk, researcher, "member.joined", membership, detail)
    return workspace


@transaction.atomic
def change_role(actor: Researcher, membership: Membership, role: str) -> None:
    """Set the role of `membership` to `role`. The last owner cannot be demoted."""
    if role != Role.OWNER:
        _release_ownership(membership)
    previous_role = membership.role
    membership.role = role
    Membership.objects.filter(pk=membership.pk).update(role=role)
    audit.record_event(membership.workspace_id, actor, "member.changed", membership, f"was {previous_role}")


@transaction.atomic
def transfer_ownership(actor: Researcher, new_owner: Membership) -> None:
    """Make `new_owner` an owner of the workspace, and `actor` an editor."""
    if new_owner.researcher_id == actor.pk:
        raise InputError("The new owner must be another member of the workspace, not yourself.")
    change_role(actor, new_owner, Role.OWNER)
    change_role(actor, actor.memberships.get(workspace=new_owner.workspace_id), Role.EDITOR)


@transaction.atomic
def remove_member(actor: Researcher, membership: Membership) -> None:
    """Delete `membership` and the member's tokens for its workspace. The last owner cannot be removed."""
    _release_ownership(membership)
    action = "member.left" if membership.researcher_id == actor.pk else "member.removed"
    audit.record_event(membership.workspace_id, actor, action, membership)
    membership.researcher.tokens.filter(workspace=membership.workspace_id).delete()
    membership.delete()


def leave_workspace(researcher: Researcher, membership: Membership) -> None:
    """Delete the own `membership` of `researcher`, which any role may do with an unrestricted token."""
    require_unrestricted_token(researcher)
    remove_member(researcher, membership)


def _release_ownership(membership: Membership) -> None:
    """Check that the workspace has an owner besides `membership`, and delete that member's invitations."""
    workspace = membership.workspace.lock()
    if not workspace.memberships.filter(role=Role.OWNER).exclude(pk=membership.pk).exists():
        raise InputError("A workspace needs an owner. Hand it over first, or delete it.")
    # Otherwise a former owner could rejoin through an invitation that they created earlier.
    workspace.invitations.filter(created_by=membership.researcher_id).delete()
