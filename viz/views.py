"""The pages of the inspector, the error analysis, the alias finder and the analyses."""

from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from accounts.pagination import DataFrameSequence
from accounts.permissions import Action
from datasets.models import Dataset
from datasets.selectors import get_page_context
from linkage.aliases import DEFAULT_THRESHOLD
from linkage.analyses import ANALYSES
from linkage.dataset import SIDES
from linkage.signals.names.ndist import DEFAULT_MEASURE, MEASURES
from solutions.selectors import get_distinct_names, get_split_choices
from viz.glossary import find_definitions, get_display_label
from viz.models import Analysis
from viz.presenters import format_value, present_chart, present_table
from viz.query_params import AliasQuerySerializer, RowsQuerySerializer
from viz.selectors import describe_analysis_types, get_analysis, get_unmet_requirement
from viz.services.aliases import attach_identities, find_aliases
from viz.services.analyses import ANALYSE_JOB
from viz.services.analysis_results import AnalysisTable, load_report

MAX_LISTED_ALIASES = 100
PREVIEW_ROW_COUNT = 15
ROWS_PER_PAGE = 50


@require_safe
def show_inspector(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the pair inspector of the dataset `id`."""
    return _render_scripted_page(request, id, "inspector", "viz/inspector.html")


@require_safe
def show_error_analysis(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the Why page of the dataset `id`."""
    return _render_scripted_page(request, id, "why", "viz/error_analysis.html")


@require_safe
def show_aliases(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the alias finder of the dataset `id`, with the matches of the queried name."""
    context = get_page_context(request.user, id, "aliases")
    context |= {
        "measures": MEASURES.items(),
        "params": {"threshold": DEFAULT_THRESHOLD, "measure": DEFAULT_MEASURE},
    }
    serializer = AliasQuerySerializer(data=request.GET)
    if serializer.is_valid():
        context["params"] = serializer.validated_data
        context["sides"] = _find_aliases_by_side(context["dataset"], serializer.validated_data)
    elif request.GET:
        context["errors"] = serializer.errors
    return render(request, "viz/aliases.html", context)


@require_safe
def list_analyses(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the analyses of the dataset `id`, and a form for each analysis type."""
    context = get_page_context(request.user, id, "analyses")
    dataset = context["dataset"]
    context |= {
        "jobs": [job for job in context["jobs"] if job.kind == ANALYSE_JOB.name],
        "analyses": dataset.analyses.exclude(truth_version=None).select_related("created_by"),
        "running_ids": {job.subject_id for job in context["jobs"] if job.is_active},
        "analysis_types": [
            {**analysis_type, "unmet_requirement": get_unmet_requirement(analysis_type["name"], dataset)}
            for analysis_type in describe_analysis_types()
        ],
        "solutions": dataset.solutions.filter(is_ready=True),
    }
    return render(request, "viz/analyses/analysis_list.html", context)


@require_safe
def show_analysis(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the statistics, the charts and the first table rows of the analysis `id`."""
    analysis = get_analysis(request.user, Action.READ, id)
    if not analysis.is_ready:
        return redirect("analyses", analysis.dataset_id)
    report = load_report(analysis)
    tables = [AnalysisTable(analysis, name) for name, table in report["tables"].items() if table["is_shown"]]
    solution = analysis.dataset.solutions.filter(pk=analysis.solution).first() if analysis.solution else None
    context = _build_analysis_context(request, analysis) | {
        "analysis_type": ANALYSES[analysis.kind],
        "solution": solution,
        "report": report,
        "statistics": [
            (get_display_label(name), format_value(value)) for name, value in report["figures"].items()
        ],
        "definitions": find_definitions(report["figures"]),
        "analysed_network": analysis.dataset.networks[analysis.parameters["side"]]["name"],
        "charts": [present_chart(analysis, chart) for chart in report["charts"]],
        "tables": [
            present_table(table, table.frame.head(PREVIEW_ROW_COUNT).collect().to_dicts()) for table in tables
        ],
    }
    return render(request, "viz/analyses/analysis_detail.html", context)


@require_safe
def show_analysis_table(request: HttpRequest, id: UUID, table: str) -> HttpResponse:
    """Render one page of the filtered rows of `table` in the analysis `id`."""
    analysis = get_analysis(request.user, Action.READ, id)
    if not analysis.is_ready:
        return redirect("analyses", analysis.dataset_id)
    analysis_table = AnalysisTable(analysis, table)
    serializer = RowsQuerySerializer(data=request.GET)
    if not serializer.is_valid():
        raise BadRequest
    rows: Any = DataFrameSequence(analysis_table.filter_rows(**serializer.validated_data))
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    context = _build_analysis_context(request, analysis) | {
        "table": present_table(analysis_table, list(page)),
        "page": page,
        "params": serializer.validated_data,
    }
    return render(request, "viz/analyses/table_detail.html", context)


def _render_scripted_page(request: HttpRequest, id: UUID, tab: str, template_name: str) -> HttpResponse:
    """Render a page whose script loads its content from the API, with the `setup` that the script reads."""
    context = get_page_context(request.user, id, tab)
    dataset = context["dataset"]
    names = get_distinct_names(list(dataset.solutions.filter(is_ready=True)))
    context["setup"] = {
        "api": reverse("api:dataset", args=[id]),
        "name": dataset.name,
        "inspector": reverse("inspector", args=[id]),
        "leaderboard": reverse("leaderboard", args=[id]),
        "correct": reverse("admin:datasets_dataset_pair", args=[id]),
        "splits": get_split_choices(dataset),
        "mayChange": context["may_change"],
        "networks": {
            side: {key: dataset.networks[side][key] for key in ("name", "edges", "posts")} for side in SIDES
        },
        "solutions": [
            {"id": solution.pk, "name": name, "trained_on": solution.trained_on, "unit": solution.unit}
            for solution, name in names.items()
        ],
    }
    return render(request, template_name, context)


def _find_aliases_by_side(dataset: Dataset, params: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the match count and the best matches of the alias query `params` in each network."""
    matches = find_aliases(dataset, **params)
    is_source = matches["serial"] < dataset.get_first_pk("target")
    matches_by_side = {"source": matches.filter(is_source), "target": matches.filter(~is_source)}
    return [
        {
            "side": side,
            "name": dataset.networks[side]["name"],
            "count": rows.height,
            "rows": attach_identities(dataset, rows.head(MAX_LISTED_ALIASES).to_dicts()),
        }
        for side, rows in matches_by_side.items()
    ]


def _build_analysis_context(request: HttpRequest, analysis: Analysis) -> dict[str, Any]:
    return get_page_context(request.user, analysis.dataset_id, "analyses") | {"analysis": analysis}
