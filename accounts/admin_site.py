"""The admin site, which uses the main login and registers only Linky's own model admins."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.models import Workspace
from accounts.permissions import Action
from accounts.selectors import get_researcher


def cache_per_request[T](function: Callable[[HttpRequest], T]) -> Callable[[HttpRequest], T]:
    """Cache the result of `function` on the request. The admin repeats each permission check many times."""

    @wraps(function)
    def get_cached_result(request: HttpRequest) -> T:
        cache = vars(request).setdefault("cached_results", {})
        if function not in cache:
            cache[function] = function(request)
        return cache[function]

    return get_cached_result


def is_operator(request: HttpRequest) -> bool:
    """Return whether the user of `request` is an active operator."""
    return request.user.is_active and get_researcher(request).is_operator


@cache_per_request
def is_curator(request: HttpRequest) -> bool:
    """Return whether the user of `request` is an owner or editor of any workspace."""
    return Workspace.objects.has_permission(request.user, Action.CHANGE)


class AdminSite(admin.AdminSite):
    """Admit curators and the operator, instead of Django's staff users."""

    site_header = "Linky admin"
    site_title = "Linky admin"
    index_title = "Curate truth"
    enable_nav_sidebar = False
    final_catch_all_view = False

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.disable_action("delete_selected")

    def has_permission(self, request: HttpRequest) -> bool:
        return is_operator(request) or is_curator(request)

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        # Ignore the admins of libraries: editing allauth's email addresses would allow a password reset.
        if getattr(admin_class, "is_project_admin", False):
            super().register(model_or_iterable, admin_class, **options)

    def get_urls(self) -> list[Any]:
        # view_on_site would reveal to any user whether an id exists.
        excluded_names = ("view_on_site", "password_change_done")
        return [url for url in super().get_urls() if getattr(url, "name", "") not in excluded_names]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise PermissionDenied(
                "The admin is for owners and editors of a workspace, and for the operator."
            )
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_logout", preserve_request=True)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")
