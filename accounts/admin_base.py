"""Base classes of the model admins for curators and for the operator."""

import re
from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from accounts.admin_site import is_curator, is_operator
from accounts.permissions import Action


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    """Deny every permission by default, and close the admin features that would leak data."""

    # `AdminSite.register` accepts only classes with this flag.
    is_project_admin = True
    view_on_site = False
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[Any]:
        # The unnamed pattern redirects every other URL to a change page.
        return [url for url in super().get_urls() if url.name]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # By default Django filters on any column, which would let a user extract a password hash by prefix.
        filter_names = [getattr(entry, "parameter_name", entry) for entry in self.list_filter]
        return re.sub("__(exact|isnull)$", "", lookup) in filter_names

    def get_object_or_404(self, request: HttpRequest, object_id: str) -> Any:
        """Return the object with `object_id`, or raise `Http404` if the user may not view it."""
        if not (self.has_view_permission(request) and (instance := self.get_object(request, object_id))):
            raise Http404
        return instance

    def _get_obj_does_not_exist_redirect(self, *args: Any) -> HttpResponse:
        raise Http404

    def response_action(
        self, request: HttpRequest, queryset: QuerySet[Any], *args: Any, **kwargs: Any
    ) -> Any:
        # By default Django skips the rows that the user cannot access, and runs the action on the rest.
        selected_ids = set(request.POST.getlist(ACTION_CHECKBOX_NAME))
        try:
            if self.get_queryset(request).filter(pk__in=selected_ids).count() < len(selected_ids):
                raise Http404
        except ValidationError, ValueError:
            raise Http404 from None
        return super().response_action(request, queryset, *args, **kwargs)

    # Django's admin log would retain names after an erasure. Truth versions record the history instead.
    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        pass

    log_change = log_deletions = log_addition


class CuratorAdmin(ReadOnlyAdmin):
    """Show the rows of ready datasets that the user may change."""

    # The lookup from the model to its dataset's state.
    state_lookup = "dataset__state"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_curator(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        queryset: Any = super().get_queryset(request)
        return queryset.restrict(request.user, Action.CHANGE).filter(**{self.state_lookup: "ready"})


class OperatorAdmin(ReadOnlyAdmin):
    """Let the operator, and no other user, view and change all rows."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_operator(request)

    has_change_permission = has_view_permission

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        queryset = super().get_queryset(request)
        return queryset if is_operator(request) else queryset.none()
