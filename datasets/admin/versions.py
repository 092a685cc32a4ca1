"""The admin pages of truth versions."""

from typing import Any

import polars as pl
from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.pagination import DataFrameSequence
from datasets.admin.base import DatasetScopedAdmin
from datasets.admin.filters import DatasetFilter
from datasets.models import TruthVersion
from datasets.storage.identities import attach_identities
from datasets.truth.conflicts import find_changed_pairs
from datasets.truth.history import get_truth, get_version_diff
from linkage.dataset import SIDES

CHANGES_PER_PAGE = 100


@admin.register(TruthVersion)
class TruthVersionAdmin(DatasetScopedAdmin):
    """Lists truth versions, and shows the pairs that each one changed."""

    list_display = ["__str__", "dataset", "summary", "changes", "author", "created"]
    list_filter = [DatasetFilter]

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        version = self.get_object_or_404(request, object_id)
        diff = get_version_diff(version.dataset, version.number)
        changes: Any = DataFrameSequence(diff)
        page = Paginator(changes, CHANGES_PER_PAGE).get_page(request.GET.get("page"))
        context = {
            **self.admin_site.each_context(request),
            "title": f"{version}: {version.summary}",
            "dataset": version.dataset,
            "version": version,
            "page": page,
            "revert_question": _build_revert_question(version, diff),
            "changes": attach_identities(version.dataset, list(page)),
        }
        return render(request, "admin/curation/version.html", context)


def _build_revert_question(version: TruthVersion, diff: pl.DataFrame) -> str:
    """Return the confirmation prompt, with the number of pairs that reverting `version` would change."""
    truth = get_truth(version.dataset)
    removed_count = diff.filter(pl.col("status_before").is_null()).join(truth, on=SIDES, how="semi").height
    restored_count = diff["status_before"].count()
    overwritten_count = find_changed_pairs(version.dataset, diff, version.number).height
    return (
        f"Revert version {version.number}? "
        f"Pairs removed from the truth: {removed_count:,} of {truth.height:,}. "
        f"Pairs restored to an earlier state: {restored_count:,}. "
        f"Later decisions overwritten: {overwritten_count:,}."
    )
