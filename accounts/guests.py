"""Guest roles: invitations that admit a researcher to one object, without membership of its workspace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from accounts.models import Invitation, Researcher


class GuestTarget(Protocol):
    """An object to which a guest can be invited."""

    pk: Any
    name: Any

    def get_absolute_url(self) -> str: ...


@dataclass(frozen=True)
class GuestRole:
    """The handlers of the invitations with one role."""

    get_target: Callable[[Invitation], GuestTarget]
    # Called while the workspace is locked. It admits the researcher, and consumes the invitation.
    accept_invitation: Callable[[Researcher, Invitation], GuestTarget]


# By `Invitation.role`. The app that defines a role registers it in `ready()`.
GUEST_ROLES: dict[str, GuestRole] = {}


def find_guest_target(invitation: Invitation) -> GuestTarget | None:
    """Return the object to which `invitation` admits a guest, or None if it offers a membership."""
    guest_role = GUEST_ROLES.get(invitation.role)
    return guest_role.get_target(invitation) if guest_role else None
