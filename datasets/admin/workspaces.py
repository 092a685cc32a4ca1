"""The operator's admin pages of workspaces."""

from typing import Any

from django.contrib import admin
from django.db.models import FloatField
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat

from accounts.admin_base import OperatorAdmin
from accounts.models import Workspace
from accounts.permissions import Role
from accounts.selectors import get_researcher
from accounts.services import audit
from datasets.quotas import get_used_bytes


@admin.register(Workspace)
class WorkspaceAdmin(OperatorAdmin):
    """Lets the operator set the storage and job quotas of a workspace."""

    fields = ("name", "format_owners", "format_used_storage", "storage_gb", "running_jobs")
    list_display = fields
    readonly_fields = ["name", "format_owners", "format_used_storage"]
    search_fields = ["name", "memberships__researcher__username"]
    formfield_overrides = {FloatField: {"min_value": 0, "max_value": 1_000_000}}

    def save_model(self, request: HttpRequest, obj: Workspace, form: Any, change: bool) -> None:
        obj.save(update_fields=["storage_gb", "running_jobs"])
        if form.has_changed():
            detail = f"{obj.storage_gb:g} GB; jobs at once: {obj.running_jobs}"
            audit.record_event(obj.pk, get_researcher(request), "quota.changed", obj, detail)

    @admin.display(description="Owners")
    def format_owners(self, workspace: Workspace) -> str:
        owners = workspace.memberships.filter(role=Role.OWNER)
        return ", ".join(owners.values_list("researcher__username", flat=True))

    @admin.display(description="Storage used")
    def format_used_storage(self, workspace: Workspace) -> str:
        return filesizeformat(get_used_bytes(workspace))
