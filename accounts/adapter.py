"""The django-allauth adapter, which restricts sign-up to holders of an invitation."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from accounts.models import Researcher
from accounts.services import workspaces

INVITATION_SESSION_KEY = "invitation"
_CONFIRMATION_SENT_TEMPLATE = "account/messages/email_confirmation_sent.txt"


class AccountAdapter(DefaultAccountAdapter):
    """Require a valid invitation in the session, unless `LINKY_OPEN_SIGNUP` is set."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        secret = request.session.get(INVITATION_SESSION_KEY, "")
        return settings.LINKY_OPEN_SIGNUP or workspaces.find_valid_invitation(secret) is not None

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template == _CONFIRMATION_SENT_TEMPLATE and not settings.LINKY_SENDS_MAIL:
            message_template = "account/messages/email_not_sent.txt"
        super().add_message(request, level, message_template, *args, **kwargs)

    # Atomic, so that two concurrent sign-ups with one invitation cannot both create a researcher.
    @transaction.atomic
    def save_user(self, request: HttpRequest, user: Researcher, form: Any, commit: bool = True) -> Researcher:
        researcher: Researcher = super().save_user(request, user, form)
        secret = request.session.pop(INVITATION_SESSION_KEY, "")
        if not settings.LINKY_OPEN_SIGNUP or workspaces.find_valid_invitation(secret):
            workspaces.accept_invitation(researcher, secret)
        return researcher
