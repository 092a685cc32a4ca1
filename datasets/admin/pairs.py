"""The admin pages of true pairs."""

from datetime import UTC, datetime
from typing import Any

import polars as pl
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render

from accounts.admin_site import is_curator
from accounts.selectors import get_researcher
from datasets.admin.base import DatasetScopedAdmin
from datasets.admin.filters import (
    ConflictFilter,
    DatasetFilter,
    OriginFilter,
    get_curated_datasets,
    get_selected_dataset,
)
from datasets.exceptions import StaleEditError
from datasets.forms import PairActionForm, build_identity_field, build_pair_change_form, build_reason_field
from datasets.models import Dataset, Pair, TruthVersion
from datasets.models.dataset import KEYS_PER_SIDE
from datasets.search import MAX_RESULTS
from datasets.truth.changes import apply_decisions, build_decisions_frame, describe_version
from datasets.truth.conflicts import check_pairs_unchanged
from datasets.truth.history import build_conflict_filter
from linkage.dataset import CONFIRMED, PROPOSED, REJECTED, SIDES


@admin.register(Pair)
class PairAdmin(DatasetScopedAdmin):
    """Edits true pairs. Every change goes through `apply_decisions`, and so creates a truth version."""

    list_display = [
        "source",
        "target",
        "status",
        "conflict",
        "origin",
        "reason",
        "decided_by",
        "dataset",
    ]
    list_filter = [DatasetFilter, "status", ConflictFilter, OriginFilter]
    search_fields = ["source__username"]
    search_help_text = f"Finds the pairs of the {MAX_RESULTS} identities whose id or name matches best."
    ordering = ["source_id", "target_id"]
    actions = ["confirm", "reject", "propose", "remove"]
    action_form = PairActionForm

    class Media:
        js = ["datasets/labels.js"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_curator(request)

    has_change_permission = has_add_permission
    has_delete_permission = has_add_permission

    def get_queryset(self, request: HttpRequest) -> QuerySet[Pair]:
        return super().get_queryset(request).annotate(has_conflict=build_conflict_filter())

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Pair], search_term: str
    ) -> tuple[QuerySet[Pair], bool]:
        if not search_term:
            return queryset, False
        pks = self.search_identity_pks(request, search_term)
        has_matching_identity = Q(source__in=pks) | Q(target__in=pks)
        # An explicit list of sources lets the database use its index instead of scanning the pairs.
        sources = list(Pair.objects.filter(has_matching_identity).values_list("source", flat=True))
        return queryset.filter(has_matching_identity, source__in=sources), False

    @admin.display(description="conflict")
    def conflict(self, pair: Any) -> str:
        return "⚠ shares an identity" if pair.has_conflict else ""

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if not obj:
            return [*SIDES, "status", "reason"]
        return [*SIDES, "status", "right_target", "reason", "origin", "decided_by", "version", "base_version"]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        if obj:
            kwargs["form"] = build_pair_change_form(obj.dataset)
        return super().get_form(request, obj, change, **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*SIDES, "origin", "decided_by", "version"] if obj else []

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        versions = TruthVersion.objects.filter(dataset__in=get_curated_datasets(request))
        newest_time = versions.aggregate(time=Max("created"))["time"]
        response = super().changelist_view(request, extra_context)
        action_form = getattr(response, "context_data", {}).get("action_form")
        if action_form and newest_time:
            action_form.initial["listed_at"] = newest_time.timestamp()
        return response

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if dataset := get_selected_dataset(request):
            # The form's URL needs the dataset too, because Django preserves only changelist filters.
            return super().add_view(request, f"?dataset={dataset.pk}", {"subtitle": dataset.name})
        messages.info(request, "Choose the dataset to add a pair to.")
        return redirect("admin:datasets_dataset_changelist")

    def response_add(self, request: HttpRequest, obj: Pair, post_url_continue: Any = None) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        if "_addanother" in request.POST:
            return redirect(f"{request.path}?dataset={obj.dataset_id}")
        return response

    def response_post_save_change(self, request: HttpRequest, obj: Pair) -> HttpResponseRedirect:
        """Redirect to the referring changelist, or else to the dashboard, which shows the rescoring job."""
        if "_changelist_filters" in request.GET:
            return super().response_post_save_change(request, obj)
        return redirect("admin:datasets_dataset_change", obj.dataset_id)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "reason":
            return build_reason_field()
        if db_field.name not in SIDES or not (dataset := get_selected_dataset(request)):
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        return build_identity_field(dataset, db_field.name)

    def save_model(self, request: HttpRequest, obj: Pair, form: Any, change: bool) -> None:
        # An unchanged reason explains the previous status, so it is not part of this decision.
        reason = obj.reason if "reason" in form.changed_data else None
        decision = {
            "source": obj.source.key,
            "target": obj.target.key,
            "status": obj.status,
            "reason": reason,
        }
        decisions = [decision]
        if corrected_target := form.cleaned_data.get("right_target"):
            decisions = [
                decision | {"status": REJECTED},
                decision | {"target": corrected_target.key, "status": CONFIRMED},
            ]
        obj.dataset = obj.source.dataset
        apply_decisions(get_researcher(request), obj.dataset, build_decisions_frame(decisions))
        obj.pk = Pair.objects.get(source=obj.source, target=obj.target).pk
        saved_pairs = Pair.objects.filter(source=obj.source, target=corrected_target or obj.target)
        if corrected_target:
            messages.success(request, f"Rejected {obj}, and confirmed {saved_pairs.get()} instead.")
        if pair := saved_pairs.filter(build_conflict_filter()).first():
            messages.warning(request, f"{pair} is in conflict: one of the two is also in another pair.")

    def delete_model(self, request: HttpRequest, obj: Pair) -> None:
        self._set_status(request, Pair.objects.filter(pk=obj.pk), None)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        pair = self.get_object_or_404(request, object_id)
        changes = pair.dataset.pair_changes.filter(source=pair.source.key, target=pair.target.key)
        context = {
            "title": f"History of {pair}",
            "dataset": pair.dataset,
            "changes": changes.order_by("-version"),
        }
        return render(request, "admin/curation/history.html", self.admin_site.each_context(request) | context)

    @admin.action(description="Confirm selected pairs")
    def confirm(self, request: HttpRequest, queryset: QuerySet[Pair]) -> None:
        self._set_status(request, queryset, CONFIRMED)

    @admin.action(description="Reject selected pairs")
    def reject(self, request: HttpRequest, queryset: QuerySet[Pair]) -> None:
        self._set_status(request, queryset, REJECTED)

    @admin.action(description="Send selected pairs back for review")
    def propose(self, request: HttpRequest, queryset: QuerySet[Pair]) -> None:
        self._set_status(request, queryset, PROPOSED)

    @admin.action(description="Remove selected pairs")
    def remove(self, request: HttpRequest, queryset: QuerySet[Pair]) -> None:
        self._set_status(request, queryset, None)

    @transaction.atomic
    def _set_status(self, request: HttpRequest, pairs: QuerySet[Pair], status: str | None) -> None:
        """Set the `status` of `pairs`, or remove them if it is None, in one version per dataset."""
        for dataset in list(get_curated_datasets(request).filter(pk__in=pairs.values("dataset"))):
            decisions = build_decisions_frame(
                {"source": source % KEYS_PER_SIDE, "target": target % KEYS_PER_SIDE, "status": status}
                for source, target in pairs.filter(dataset=dataset).values_list(*SIDES)
            )
            try:
                _check_list_is_current(request, dataset.lock_row(), decisions)
            except StaleEditError as error:
                messages.error(request, f"{dataset}: {error}")
                continue
            version = apply_decisions(get_researcher(request), dataset, decisions)
            messages.success(request, f"{dataset}: {describe_version(version)}")


def _check_list_is_current(request: HttpRequest, dataset: Dataset, pairs: pl.DataFrame) -> None:
    """Raise StaleEditError if one of `pairs` changed after the list that sent `request` was rendered."""
    if timestamp := PairActionForm.base_fields["listed_at"].clean(request.POST.get("listed_at")):
        versions = dataset.truth_versions.filter(created__lte=datetime.fromtimestamp(timestamp, UTC))
        check_pairs_unchanged(dataset, pairs, versions.aggregate(number=Max("number", default=1))["number"])
