"""Lookup and creation of researchers, and their password reset links."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.core.exceptions import ValidationError
from django.urls import reverse

from accounts.models import Researcher
from linkage.exceptions import InputError, quote_value


def find_researcher(name: str) -> Researcher | None:
    """Return the researcher whose username is `name`, ignoring case, or None."""
    # Django stores usernames in Unicode form NFKC, but does not normalize lookups.
    return Researcher.objects.filter(username__iexact=Researcher.normalize_username(name)).first()


def get_or_create_researcher(name: str) -> Researcher:
    """Return the researcher whose username is `name`. A new one is created without a password."""
    if researcher := find_researcher(name):
        return researcher
    try:
        Researcher._meta.get_field("username").clean(Researcher.normalize_username(name), None)
    except ValidationError:
        raise InputError(
            f"A username must be 1 to 150 letters, digits or @ . + - _ characters, got {quote_value(name)}."
        ) from None
    return Researcher.objects.create_user(name)


def build_password_reset_path(researcher: Researcher) -> str:
    """Return the URL path at which `researcher` can set a password.

    It expires after three days, or as soon as the researcher sets a password or logs in.
    """
    key = default_token_generator.make_token(researcher)
    return reverse("account_reset_password_from_key", args=[user_pk_to_url_str(researcher), key])
