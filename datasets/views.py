"""The pages of datasets: the list, the overview and the preview of an upload."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from accounts.permissions import ALLOWED_ROLES, Action
from accounts.selectors import get_researcher
from datasets import quotas
from datasets.models import Dataset, Job
from datasets.preview_form import build_preview_context
from datasets.selectors import get_dataset_or_404, get_page_context, get_truth_coverage, list_visible_jobs
from linkage.dataset import CONFIRMED, SIDES
from linkage.io.datasets.parts import PARTS


@require_safe
def list_datasets(request: HttpRequest) -> HttpResponse:
    """Render the datasets, pending uploads and import jobs of each of the user's workspaces."""
    readable = Dataset.objects.restrict(request.user, Action.READ)
    ready = (
        readable.filter(state=Dataset.State.READY)
        .annotate(true_pair_count=Count("pairs", filter=Q(pairs__status=CONFIRMED)))
        .order_by("-created")
    )
    pending = readable.filter(state=Dataset.State.WAITING)
    import_jobs = list_visible_jobs(request.user, kind="import")
    sections = [
        {
            "workspace": membership.workspace,
            "role": membership.role,
            "may_change": membership.role in ALLOWED_ROLES[Action.CHANGE],
            "member_count": membership.workspace.memberships.count(),
            "used_bytes": quotas.get_used_bytes(membership.workspace),
            "datasets": [dataset for dataset in ready if dataset.workspace_id == membership.workspace_id],
            "pending": [dataset for dataset in pending if dataset.workspace_id == membership.workspace_id],
            "jobs": [job for job in import_jobs if job.workspace_id == membership.workspace_id],
        }
        for membership in get_researcher(request).memberships.select_related("workspace")
    ]
    context = {
        "sections": sections,
        "writable_sections": [section for section in sections if section["may_change"]],
    }
    return render(request, "datasets/dataset_list.html", context)


@require_safe
def show_dataset(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the overview of the dataset `id`: its sizes, truth coverage and signal coverage."""
    context = get_page_context(request.user, id, "overview")
    dataset = context["dataset"]
    truth = get_truth_coverage(dataset)
    networks = [
        {
            **dataset.networks[side],
            "side": side,
            "covered_count": truth["covered"][side],
            "covered_percentage": _compute_percentage(truth["covered"][side], dataset.networks[side]),
        }
        for side in SIDES
    ]
    signals = [*_build_coverage_rows(networks, "signals"), *_build_coverage_rows(networks, "attributes")]
    context |= {
        "truth": truth,
        "has_solutions": dataset.solutions.filter(is_ready=True).exists(),
        "parts": PARTS,
        "networks": networks,
        "signals": [signal for signal in signals if signal["is_present"]],
        "missing_signals": [signal["name"] for signal in signals if not signal["is_present"]],
    }
    return render(request, "datasets/dataset_detail.html", context)


@require_safe
def show_preview(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the parse report of the pending upload `id`, with a form for corrections."""
    jobs = [job for job in list_visible_jobs(request.user, dataset=id) if job.state != Job.State.DONE][-1:]
    dataset = get_dataset_or_404(request.user, Action.READ, id)
    if dataset.state == Dataset.State.READY:
        return redirect(dataset)
    context = {
        "dataset": dataset,
        "may_change": Dataset.objects.has_permission(request.user, Action.CHANGE, pk=id),
        "jobs": jobs,
        "is_idle": dataset.state == Dataset.State.WAITING and not any(job.is_active for job in jobs),
        **build_preview_context(dataset.report),
    }
    return render(request, "datasets/preview.html", context)


def _compute_percentage(count: int, network: dict[str, Any]) -> float:
    return 100 * count / max(network["identities"], 1)


def _build_coverage_rows(networks: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """Return, for each name under `key` in `networks`, how many identities of each side have it."""
    counts_by_side = [dict(network[key]) for network in networks]
    rows = []
    for name in counts_by_side[0] | counts_by_side[1]:
        sides = [
            {"count": counts.get(name, 0), "percentage": _compute_percentage(counts.get(name, 0), network)}
            for counts, network in zip(counts_by_side, networks, strict=True)
        ]
        rows.append({"name": name, "sides": sides, "is_present": any(side["count"] for side in sides)})
    return rows
