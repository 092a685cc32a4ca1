"""The pages of solutions: the leaderboard, a solution's details and the tables of runs."""

import json
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.models import Workspace
from accounts.permissions import Action
from accounts.rest.serializers import Serializer
from datasets.models import Dataset
from datasets.selectors import get_page_context, get_truth_coverage
from datasets.truth.history import get_confirmed_pairs
from linkage import METHODS, InputError
from linkage.dataset import ALL_CONFIRMED, NO_SPLIT
from linkage.results import significance
from linkage.results.decisions import DECISION_RULES
from linkage.results.links import DEFAULT_PRECISION
from linkage.results.metrics import PRECISION_AT_1, is_metric_key
from linkage.results.runs import COST_LABELS
from solutions.models import Solution
from solutions.presenters import present_comparison, present_options, present_run_groups
from solutions.query_params import (
    ComparisonQuerySerializer,
    ConventionsQuerySerializer,
    MetricsQuerySerializer,
    build_evaluation_options,
    compare_from_params,
)
from solutions.selectors import (
    describe_methods,
    get_dataset_stats,
    get_evaluation_splits,
    get_solution,
    get_split_choices,
)
from solutions.services.audits import summarize_audit
from solutions.services.comparison import MAX_TESTED_SOLUTIONS, Comparison, get_comparable_solutions
from solutions.services.series import get_run_groups
from solutions.services.training import has_used_training


@require_safe
def show_leaderboard(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the comparison of the solutions of the dataset `id`, and the forms that add one."""
    context = get_page_context(request.user, id, "solutions")
    dataset = context["dataset"]
    params = _parse_query(request, ComparisonQuerySerializer)
    splits = get_split_choices(dataset)
    training_splits = set(dataset.solutions.filter(is_ready=True).values_list("trained_on", flat=True))
    used_splits = [name for name in splits if name != NO_SPLIT and name in training_splits]
    default_split = (used_splits or splits)[0]
    params.setdefault("split", default_split)
    # The selection is carried between pages, and may include solutions of another split or deleted ones.
    comparable_ids = {solution.pk for solution in get_comparable_solutions(dataset, params["split"])}
    params["solutions"] = [id for id in params.get("solutions", []) if id in comparable_ids]
    comparison = _compare_or_404(dataset, params)
    options = build_evaluation_options(params)
    stats = get_dataset_stats(dataset, comparison.split)
    context |= {
        "comparison": comparison,
        "rows": present_comparison(comparison),
        **present_options(options),
        "test_description": significance.TEST_DESCRIPTION,
        "max_tested_solutions": MAX_TESTED_SOLUTIONS,
        "other_splits": [name for name in used_splits if name != comparison.split],
        "splits": splits,
        "only_split": comparison.split if len(splits) == 2 else None,
        "params": params,
        "confirmed_count": get_confirmed_pairs(dataset).height,
        "untested_solutions": dataset.solutions.filter(
            is_ready=True, trained_on__startswith=f"{ALL_CONFIRMED}/"
        ).reverse(),
        "caveats": dict.fromkeys(caveat for summary in comparison.summaries for caveat in summary["caveats"]),
        "comparable_count": len(comparable_ids),
        "query_string": _encode_params(params),
        "methods": [
            {**method, "unmet_requirement": METHODS[method["name"]].get_unmet_requirement(stats)}
            for method in describe_methods()
        ],
    }
    return render(request, "solutions/leaderboard.html", context)


@require_safe
def show_solution(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the metadata of the solution `id`, and its metrics under the requested split and options."""
    solution = get_solution(request.user, Action.READ, id)
    if not solution.is_ready:
        raise Http404
    records = {"Parameters": solution.parameters, "What the method recorded": solution.run.get("details")}
    params = _parse_query(request, MetricsQuerySerializer)
    splits = get_evaluation_splits(solution)
    if params.get("split") not in splits:
        params["split"] = splits[0]
    context = get_page_context(request.user, solution.dataset_id, "solutions") | {
        "solution": solution,
        "has_used_training": has_used_training(solution),
        "records": {
            title: json.dumps(record, indent=2, ensure_ascii=False)
            for title, record in records.items()
            if record
        },
        "rows": []
        if solution.is_trained_on_all
        else present_comparison(_compare_or_404(solution.dataset, params | {"solutions": [solution.pk]})),
        "split": params["split"],
        "splits": splits,
        "query_string": _encode_params(params),
        "options": build_evaluation_options(params),
        "rules": DECISION_RULES.items(),
        "is_supervised": solution.method in METHODS and METHODS[solution.method].uses_training,
        "default_precision": DEFAULT_PRECISION,
        "truth": get_truth_coverage(solution.dataset),
        "audits": [summarize_audit(audit) for audit in solution.audits.all()],
        "next_rounds": solution.next_rounds.filter(is_ready=True),
    }
    return render(request, "solutions/solution_detail.html", context)


@require_safe
def show_series(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the means over splits and seeds of the runs on the dataset `id`."""
    context = get_page_context(request.user, id, "series")
    context |= {"methods": describe_methods(), **_build_runs_context(request, [context["dataset"]])}
    return render(request, "solutions/series.html", context)


@require_safe
def show_workspace_results(request: HttpRequest, id: UUID) -> HttpResponse:
    """Render the table of methods by datasets of the workspace `id`."""
    workspace = Workspace.objects.get_or_404(request.user, Action.READ, pk=id)
    datasets = list(workspace.datasets.filter(state=Dataset.State.READY))
    context = {"workspace": workspace, **_build_runs_context(request, datasets)}
    return render(request, "solutions/workspace_results.html", context)


def _compare_or_404(dataset: Dataset, params: dict[str, Any]) -> Comparison:
    try:
        return compare_from_params(dataset, params)
    except InputError, Solution.DoesNotExist:
        raise Http404 from None


def _encode_params(params: dict[str, Any]) -> str:
    """Return the validated `params` as the query string of an export. False and empty values are omitted."""
    return urlencode({name: value for name, value in params.items() if value}, doseq=True)


def _parse_query(request: HttpRequest, serializer_class: type[Serializer]) -> dict[str, Any]:
    """Return the query parameters as validated by `serializer_class`, or raise BadRequest."""
    serializer = serializer_class(data=request.GET)
    if not serializer.is_valid():
        raise BadRequest
    return dict(serializer.validated_data)


def _build_runs_context(request: HttpRequest, datasets: list[Dataset]) -> dict[str, Any]:
    # Other parameters are ignored, because the URL also carries the state of other tabs.
    params = _parse_query(request, ConventionsQuerySerializer)
    options = build_evaluation_options(params)
    metric = request.GET.get("metric") or PRECISION_AT_1
    if not (is_metric_key(metric) or metric in COST_LABELS):
        raise BadRequest
    if metric not in (*options.metrics, *COST_LABELS):
        # Clearing k or auc in the form removes the selected metric.
        metric = PRECISION_AT_1
    groups, description = get_run_groups(datasets, options, use_form_labels=True)
    return {
        **present_run_groups(groups, description, metric, options),
        **present_options(options),
        "query_string": _encode_params(params | {"metric": metric}),
    }
