"""The admin pages of identities."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from datasets.admin.base import DatasetScopedAdmin
from datasets.admin.filters import DatasetFilter, get_selected_dataset
from datasets.models import Dataset, Identity
from datasets.services.erasure import MAX_ERASED_IDENTITIES
from linkage.dataset import SIDES


@admin.register(Identity)
class IdentityAdmin(DatasetScopedAdmin):
    """Lists and searches identities, and starts their erasure."""

    list_display = ["id", "username", "name", "side", "dataset"]
    list_filter = [DatasetFilter, "side"]
    fields = [
        "dataset",
        "side",
        "id",
        "username",
        "name",
        "bio",
        "location",
        "format_groups",
        "format_attributes",
    ]
    search_fields = ["username"]
    ordering = ["pk"]
    actions = ["erase"]

    def get_dataset_queryset(self, dataset: Dataset) -> QuerySet[Identity]:
        return dataset.get_identities()

    def get_paginator(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        paginator = super().get_paginator(request, *args, **kwargs)
        # COUNT(*) would scan every row, and the size of an unfiltered list is stored with the dataset.
        if (dataset := get_selected_dataset(request)) and request.GET.keys() <= {"dataset", "p", "o"}:
            paginator.count = sum(dataset.networks[side]["identities"] for side in SIDES)
        return paginator

    @admin.display(description="groups")
    def format_groups(self, identity: Identity) -> str:
        return ", ".join(identity.groups)

    @admin.display(description="attributes")
    def format_attributes(self, identity: Identity) -> str:
        return "\n".join(f"{name}: {value}" for name, value in identity.attributes.items())

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Identity], search_term: str
    ) -> tuple[QuerySet[Identity], bool]:
        """Search with the identity index. An autocomplete request passes the side as `field_name`."""
        side = next((side for side in SIDES if side == request.GET.get("field_name")), None)
        if not search_term:
            dataset = get_selected_dataset(request)
            return (queryset & dataset.get_identities(side) if dataset and side else queryset), False
        pks = self.search_identity_pks(request, search_term, side)
        # Raw SQL, because Django takes about 0.1 s to build this many When expressions.
        cases = " ".join(f"WHEN {pk:d} THEN {rank:d}" for rank, pk in enumerate(pks))
        ordering = RawSQL(f"CASE serial {cases} END", ()) if pks else "pk"
        return queryset.filter(pk__in=pks).order_by(ordering), False

    @admin.action(description="Erase selected identities…")
    def erase(self, request: HttpRequest, queryset: QuerySet[Identity]) -> HttpResponse | None:
        """Render the confirmation page, whose form submits the erasure of `queryset` to the API."""
        identities = list(queryset[: MAX_ERASED_IDENTITIES + 1])
        dataset_ids = {identity.dataset_id for identity in identities}
        if len(identities) > MAX_ERASED_IDENTITIES or len(dataset_ids) != 1:
            messages.error(request, f"Choose at most {MAX_ERASED_IDENTITIES} identities, all of one dataset.")
            return None
        context: dict[str, Any] = {
            "title": "Erase for good?",
            "dataset": identities[0].dataset,
            "identities": identities,
        }
        return render(request, "admin/curation/erase.html", self.admin_site.each_context(request) | context)
