"""The changelist filters of the curation pages, and the selection of a dataset."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, QueryDict

from accounts.admin_site import cache_per_request
from accounts.permissions import Action
from datasets.models import Dataset
from datasets.truth.history import build_conflict_filter, get_truth

MAX_ORIGIN_CHOICES = 50


def get_curated_datasets(request: HttpRequest) -> QuerySet[Dataset]:
    """Return the ready datasets that the user of `request` may change."""
    return Dataset.objects.restrict(request.user, Action.CHANGE).filter(state=Dataset.State.READY)


@cache_per_request
def get_selected_dataset(request: HttpRequest) -> Dataset | None:
    """Return the dataset named in the query string or in the preserved changelist filters, if any."""
    id = request.GET.get("dataset") or QueryDict(request.GET.get("_changelist_filters", "")).get("dataset")
    try:
        return get_curated_datasets(request).get(pk=UUID(id)) if id else None
    except ValueError, Dataset.DoesNotExist:
        raise Http404 from None


class DatasetFilter(admin.SimpleListFilter):
    """Offers the curated datasets as choices."""

    title = "dataset"
    parameter_name = "dataset"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(id), name) for id, name in get_curated_datasets(request).values_list("pk", "name")]

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        # DatasetScopedAdmin.get_queryset has already applied the filter.
        return queryset


class OriginFilter(admin.SimpleListFilter):
    """Filters pairs by origin. Django's field filter would scan the dataset's pairs for every page."""

    title = "origin"
    parameter_name = "origin"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        dataset = get_selected_dataset(request)
        if dataset:
            origins = get_truth(dataset)["origin"].drop_nulls().unique().to_list()
        else:
            origins = model_admin.get_queryset(request).order_by().values_list("origin", flat=True).distinct()
        return [(origin, origin) for origin in sorted(filter(None, origins))[:MAX_ORIGIN_CHOICES]]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(origin=self.value()) if self.value() else queryset


class ConflictFilter(admin.SimpleListFilter):
    """Selects the pairs that share an identity with another pair."""

    title = "conflict"
    parameter_name = "conflict"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "One identity in two pairs")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(build_conflict_filter()) if self.value() else queryset
