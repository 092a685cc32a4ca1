"""Secrets and lifetimes of tokens and invitations. A secret is displayed once, and stored only as a hash."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.utils import timezone

from accounts.models import Researcher


def generate_secret(prefix: str = "") -> str:
    """Return `prefix` followed by 192 random bits in hexadecimal."""
    return prefix + secrets.token_hex(24)


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest of `secret`. Secrets are random, so a fast hash is sufficient."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def compute_expiry(creator: Researcher, days: int) -> datetime:
    """Return the time after `days`, but no later than the expiry of the acting token of `creator`."""
    expires = timezone.now() + timedelta(days=days)
    return min(expires, creator.acting_token.expires) if creator.acting_token else expires
