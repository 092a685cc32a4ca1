"""The operator's admin for researchers."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from accounts.admin_base import OperatorAdmin
from accounts.models import Researcher

FIELDS = ("username", "is_active", "is_operator", "last_login", "date_joined")
HELP_TEXT = "To add a researcher or reset a password, run `linky invite NAME` on the server."


@admin.register(Researcher)
class ResearcherAdmin(OperatorAdmin):
    """Let the operator suspend researchers.

    Passwords, email addresses and memberships are not editable, because each would give the operator
    access to a workspace.
    """

    list_display = FIELDS
    list_filter = ["is_active"]
    search_fields = ["username"]
    fieldsets = [(None, {"fields": FIELDS, "description": HELP_TEXT})]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        if obj == request.user:
            return list(FIELDS)
        return [name for name in FIELDS if name != "is_active"]
