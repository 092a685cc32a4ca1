"""The curation dashboard and the review queue of a dataset."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.admin_base import CuratorAdmin
from datasets.models import Dataset, Identity
from datasets.selectors import get_truth_coverage, list_visible_jobs
from datasets.truth.history import build_conflict_filter
from linkage.dataset import SIDES

RECENT_VERSION_COUNT = 8


@admin.register(Dataset)
class DatasetAdmin(CuratorAdmin):
    """Lists the datasets that the researcher may curate, and serves the dashboard of each."""

    state_lookup = "state"
    list_display = ["name", "workspace", "truth_version", "created"]
    search_fields = ["name"]

    def get_urls(self) -> list[Any]:
        custom_urls = [
            path(
                f"<str:object_id>/{name}/", self.admin_site.admin_view(view), name=f"datasets_dataset_{name}"
            )
            for name, view in (("review", self.show_review_queue), ("pair", self.redirect_to_pair))
        ]
        return [*custom_urls, *super().get_urls()]

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        # The dataset is read again after the jobs, so that it includes the result of a job that just ended.
        jobs = list_visible_jobs(request.user, dataset=self.get_object_or_404(request, object_id))
        dataset = self.get_object_or_404(request, object_id)
        context = {
            **self.admin_site.each_context(request),
            "title": f"The truth of {dataset}",
            "dataset": dataset,
            "truth": get_truth_coverage(dataset),
            "conflict_count": dataset.pairs.filter(build_conflict_filter()).count(),
            "versions": dataset.truth_versions.order_by("-number")[:RECENT_VERSION_COUNT],
            "jobs": jobs,
            "may_change": True,
        }
        return render(request, "admin/curation/dashboard.html", context)

    def show_review_queue(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """Render the queue of proposed pairs of the dataset `object_id`."""
        context = {"title": "Review proposed pairs", "dataset": self.get_object_or_404(request, object_id)}
        return render(request, "admin/curation/review.html", self.admin_site.each_context(request) | context)

    def redirect_to_pair(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """Redirect to the pair with the `source` and `target` ids in the query; the inspector has no pk."""
        dataset = self.get_object_or_404(request, object_id)
        identities = {
            side: get_object_or_404(Identity, dataset=dataset, side=side, id=request.GET.get(side, ""))
            for side in SIDES
        }
        return redirect("admin:datasets_pair_change", get_object_or_404(dataset.pairs, **identities).pk)
