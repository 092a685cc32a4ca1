"""Issuing, authenticating and revoking API tokens."""

from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Researcher, Token, Workspace
from accounts.permissions import require_unrestricted_token
from accounts.services import audit
from accounts.services.credentials import compute_expiry, generate_secret, hash_secret
from accounts.services.workspaces import withdraw_invitation

DEFAULT_DAYS = 90
MAX_DAYS = 730
# Updating `last_used` on every request would make each read take the database's write lock.
LAST_USED_RESOLUTION = timedelta(minutes=1)


def get_tokens(researcher: Researcher) -> QuerySet[Token]:
    """Return the tokens of `researcher`, who must not be acting through a restricted token."""
    require_unrestricted_token(researcher)
    return researcher.tokens.select_related("workspace")


@transaction.atomic
def issue_token(
    researcher: Researcher,
    name: str,
    days: int = DEFAULT_DAYS,
    workspace: Workspace | None = None,
    read_only: bool = False,
) -> tuple[Token, str]:
    """Create a token for `researcher`, and return it with its secret.

    It expires after `days`, and no later than the token through which the researcher is acting.
    """
    require_unrestricted_token(researcher)
    secret = generate_secret("linky_")
    token = researcher.tokens.create(
        name=name,
        digest=hash_secret(secret),
        workspace=workspace,
        read_only=read_only,
        expires=compute_expiry(researcher, days),
        made_with=researcher.acting_token,
    )
    _record_token_event(researcher, "token.created", token)
    return token, secret


@transaction.atomic
def revoke_token(researcher: Researcher, token: Token) -> None:
    """Delete `token` and, recursively, every token and invitation that was created with it."""
    revoked_ids = []
    pending = [token]
    while pending:
        current = pending.pop(0)
        pending.extend(current.children.all())
        revoked_ids.append(current.pk)
        _record_token_event(researcher, "token.revoked", current)
        for invitation in current.invitations.all():
            withdraw_invitation(researcher, invitation)
    # Delete them in one query, because Django's cascade would recurse once for each link of a long chain.
    Token.objects.filter(pk__in=revoked_ids).delete()


def authenticate_token(secret: str) -> Token | None:
    """Return the token of `secret`, or None if it is unknown or expired or its researcher is suspended."""
    now = timezone.now()
    matches = Token.objects.filter(digest=hash_secret(secret), expires__gt=now, researcher__is_active=True)
    token = matches.select_related("researcher").first()
    if token and (not token.last_used or now - token.last_used > LAST_USED_RESOLUTION):
        # Read requests must still succeed when the disk is full.
        with suppress(OperationalError):
            Token.objects.filter(pk=token.pk).update(last_used=now)
    return token


def _record_token_event(researcher: Researcher, action: str, token: Token) -> None:
    """Log `action` in each workspace that `token` can access."""
    scope = "read only" if token.read_only else "read and write"
    for membership in researcher.memberships.all():
        if token.workspace_id in (None, membership.workspace_id):
            audit.record_event(membership.workspace_id, researcher, action, token, scope)
