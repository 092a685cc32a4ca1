"""Viewsets for starting a series of runs, and for the aggregated runs of a dataset or a workspace."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Workspace
from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.models import Dataset
from datasets.selectors import get_ready_dataset
from solutions.api.responses import RESULT_TABLE_RESPONSES, build_table_response
from solutions.api.serializers.series import GroupsSerializer, SeriesAcceptedSerializer, SeriesSerializer
from solutions.query_params import RunsQuerySerializer, RunsTableQuerySerializer, build_evaluation_options
from solutions.services.series import build_runs_table, get_run_groups, start_series


class SeriesViewSet(BaseViewSet):
    list_url_name = "series"

    @extend_schema(request=SeriesSerializer, responses={202: SeriesAcceptedSerializer})
    def create(self, request: Request, id: UUID) -> Response:
        """Run a method on the named splits and on newly generated ones, or else on all splits."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        jobs = start_series(self.researcher, dataset, **self.validate_body(SeriesSerializer))
        runs = [{"id": job.subject_id, "job": job.pk} for job in jobs]
        detail = (
            f"Runs started: {len(runs):,}."
            if runs
            else "Every run of this series exists already, so none was started."
        )
        return Response({"runs": runs, "detail": detail}, status=202)


class DatasetRunViewSet(BaseViewSet):
    @extend_schema(parameters=[RunsQuerySerializer], responses=GroupsSerializer)
    @action(detail=True, url_path="runs", url_name="runs")
    def get_runs(self, request: Request, id: UUID) -> Response:
        """Group solutions by method, variant and training share, with each metric's mean and deviation."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        return _build_groups_response([dataset], self.validate_query(RunsQuerySerializer))

    @extend_schema(parameters=[RunsTableQuerySerializer], responses=RESULT_TABLE_RESPONSES)
    @action(detail=True, url_path="runs/table", url_name="runs-table")
    def render_table(self, request: Request, id: UUID) -> HttpResponse:
        """Render the grouped runs as LaTeX, Markdown or CSV."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        return _build_table_response([dataset], self.validate_query(RunsTableQuerySerializer))


class WorkspaceRunViewSet(BaseViewSet):
    @extend_schema(parameters=[RunsQuerySerializer], responses=GroupsSerializer)
    @action(detail=True, url_path="runs", url_name="workspace-runs")
    def get_runs(self, request: Request, id: UUID) -> Response:
        """Group the solutions of all datasets in the workspace, as `datasets/{id}/runs/` does for one."""
        datasets = self._get_ready_datasets(id)
        return _build_groups_response(datasets, self.validate_query(RunsQuerySerializer))

    @extend_schema(parameters=[RunsTableQuerySerializer], responses=RESULT_TABLE_RESPONSES)
    @action(detail=True, url_path="runs/table", url_name="workspace-runs-table")
    def render_table(self, request: Request, id: UUID) -> HttpResponse:
        """Render the grouped runs of all datasets in the workspace as LaTeX, Markdown or CSV."""
        datasets = self._get_ready_datasets(id)
        return _build_table_response(datasets, self.validate_query(RunsTableQuerySerializer))

    def _get_ready_datasets(self, workspace_id: UUID) -> list[Dataset]:
        workspace = Workspace.objects.get_or_404(self.researcher, Action.READ, pk=workspace_id)
        return list(workspace.datasets.filter(state=Dataset.State.READY))


def _build_groups_response(datasets: list[Dataset], params: dict[str, Any]) -> Response:
    options = build_evaluation_options(params)
    groups, about = get_run_groups(datasets, options)
    return Response(
        GroupsSerializer({"groups": groups, "about": about}, context={"metrics": options.metrics}).data
    )


def _build_table_response(datasets: list[Dataset], params: dict[str, Any]) -> HttpResponse:
    table = build_runs_table(datasets, params["metric"], build_evaluation_options(params))
    return build_table_response(table, params["form"])
