"""Template filters for the error messages of jobs."""

import re

from django import template

register = template.Library()

# Readers put each flag in parentheses, after a sentence that is complete without it.
_FLAG_HINT = re.compile(r" \((?:[\w ,]* )?--[a-z](?:[^()]|\([^()]*\))*\)")


@register.filter
def strip_flags(message: str) -> str:
    """Return `message` without its command-line flags, for which a page has controls."""
    return _FLAG_HINT.sub("", message)
