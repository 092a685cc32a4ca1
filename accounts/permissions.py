"""Role-based access control for rows that belong to a workspace. Access is denied unless it is granted."""

from enum import Enum, auto
from typing import Any, Self

from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import Http404


class Role(models.TextChoices):
    OWNER = "owner"
    EDITOR = "editor"
    VIEWER = "viewer"


class Action(Enum):
    """A class of operations on a workspace. `ALLOWED_ROLES` lists the roles that may perform each."""

    READ = auto()
    CHANGE = auto()
    MANAGE = auto()


ALLOWED_ROLES: dict[Action, tuple[Role, ...]] = {
    Action.READ: (Role.OWNER, Role.EDITOR, Role.VIEWER),
    Action.CHANGE: (Role.OWNER, Role.EDITOR),
    Action.MANAGE: (Role.OWNER,),
}


class RestrictedQuerySet[M: models.Model](models.QuerySet[M]):
    """Filter rows by permission. The model's `workspace_path` is the lookup from a row to its workspace."""

    def restrict(self, researcher: Any, action: Action) -> Self:
        """Return the rows on which `researcher` may perform `action`.

        An anonymous or suspended `researcher` gets no rows. If the request was authenticated by a token,
        the token's scope (`read_only` and `workspace`) narrows the result further.
        """
        if not researcher.is_active:
            return self.none()
        memberships = researcher.memberships.filter(role__in=ALLOWED_ROLES[action])
        if token := researcher.acting_token:
            if token.read_only and action is not Action.READ:
                return self.none()
            if token.workspace_id:
                memberships = memberships.filter(workspace=token.workspace_id)
        workspace_path = self.model.workspace_path  # type: ignore[attr-defined]
        return self.filter(**{f"{workspace_path}__in": memberships.values("workspace")})

    def has_permission(self, researcher: Any, action: Action, /, **lookup: Any) -> bool:
        """Return whether `researcher` may perform `action` on any row that matches `lookup`."""
        return self.restrict(researcher, action).filter(**lookup).exists()

    def get_or_404(self, researcher: Any, action: Action, /, **lookup: Any) -> M:
        """Return the row that matches `lookup`, if `researcher` may perform `action` on it.

        Raise `PermissionDenied` if the researcher may only read the row. Otherwise raise `Http404`, so
        that a non-member cannot tell an existing row from a missing one.
        """
        if instance := self.restrict(researcher, action).filter(**lookup).first():
            return instance
        if action is not Action.READ and self.has_permission(researcher, Action.READ, **lookup):
            roles = " or ".join(ALLOWED_ROLES[action])
            raise PermissionDenied(
                f"This action requires the role {roles} in the workspace, and a token with write access."
            )
        raise Http404


def require_unrestricted_token(researcher: Any) -> None:
    """Raise `PermissionDenied` if `researcher` acts through a read-only or single-workspace token.

    This guards the operations that belong to no workspace, which `RestrictedQuerySet` cannot check.
    """
    if (token := researcher.acting_token) and (token.read_only or token.workspace_id):
        raise PermissionDenied(
            "This action requires a token that is neither read-only nor limited to a workspace."
        )
