"""The base class of the admin pages that list the rows of a dataset."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from accounts.admin_base import CuratorAdmin
from datasets import search
from datasets.admin.filters import get_curated_datasets, get_selected_dataset
from datasets.models import Dataset
from linkage.dataset import SIDES

MAX_SEARCH_RESULTS = 500
MAX_QUERY_LENGTH = 200


class DatasetScopedAdmin(CuratorAdmin):
    """Restricts its pages to the selected dataset, if there is one, and shows that dataset's tabs."""

    list_per_page = 50

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # The selected dataset has passed the permission check. Repeating the check as a join on each row
        # would prevent the use of the table's indexes.
        dataset = get_selected_dataset(request)
        return self.get_dataset_queryset(dataset) if dataset else super().get_queryset(request)

    def get_dataset_queryset(self, dataset: Dataset) -> QuerySet[Any]:
        """Return the rows of the model that belong to `dataset`."""
        return self.model.objects.filter(dataset=dataset)

    def get_list_display(self, request: HttpRequest) -> Any:
        return [name for name in self.list_display if name != "dataset" or not get_selected_dataset(request)]

    def get_list_select_related(self, request: HttpRequest) -> Any:
        return [name for name in (*SIDES, "dataset") if name in self.get_list_display(request)]

    def search_identity_pks(self, request: HttpRequest, query: str, side: str | None = None) -> list[int]:
        """Return the primary keys of the identities that match `query`, best first within each dataset."""
        selected_dataset = get_selected_dataset(request)
        datasets = [selected_dataset] if selected_dataset else get_curated_datasets(request)
        pks = [
            identity.pk
            for dataset in datasets
            for identity in search.find_identities(dataset, query[:MAX_QUERY_LENGTH], side)
        ]
        return pks[:MAX_SEARCH_RESULTS]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"dataset": get_selected_dataset(request), "title": title})

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        instance = context["original"]
        context["dataset"] = instance.dataset if instance else get_selected_dataset(request)
        return super().render_change_form(request, context, *args, **kwargs)
