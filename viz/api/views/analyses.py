"""Viewsets for analyses, their types and their tables."""

from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.idempotency import IDEMPOTENCY_KEY, compute_request_digest
from datasets.api.responses import (
    CSV_RESPONSES,
    build_accepted_response,
    build_download_response,
)
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_ready_dataset
from solutions.selectors import get_dataset_solution
from viz.api.serializers.analyses import (
    AnalysisKindSerializer,
    AnalysisRowSerializer,
    AnalysisSerializer,
    NewAnalysisSerializer,
    ReportSerializer,
)
from viz.query_params import RowsQuerySerializer
from viz.selectors import describe_analysis_types, get_analysis, get_ready_analysis
from viz.services.analyses import delete_analysis, rerun_analysis, start_analysis
from viz.services.analysis_results import AnalysisTable, load_report


class AnalysisTypeViewSet(BaseViewSet):
    serializer_class = AnalysisKindSerializer

    def list(self, request: Request) -> Response:
        """List the types of analysis, with their parameters."""
        return self.build_page_response(describe_analysis_types(), AnalysisKindSerializer)


class DatasetAnalysisViewSet(BaseViewSet):
    serializer_class = AnalysisSerializer
    list_url_name = "analyses"

    def list(self, request: Request, id: UUID) -> Response:
        """List the dataset's analyses."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        return self.build_page_response(dataset.analyses.all(), AnalysisSerializer)

    @extend_schema(
        request=NewAnalysisSerializer, responses={202: AcceptedSerializer}, parameters=[IDEMPOTENCY_KEY]
    )
    def create(self, request: Request, id: UUID) -> Response:
        """Run an analysis. Its report is available when the job is done."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(NewAnalysisSerializer)
        digest = compute_request_digest(request, data)
        solution = get_dataset_solution(dataset, data.get("solution"))
        job = start_analysis(self.researcher, dataset, data["kind"], data.get("parameters"), solution, digest)
        return build_accepted_response(job)


class AnalysisViewSet(BaseViewSet):
    serializer_class = AnalysisSerializer

    @extend_schema(responses=ReportSerializer)
    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the analysis with its report."""
        analysis = get_analysis(self.researcher, Action.READ, id)
        report = load_report(analysis) if analysis.is_ready else None
        return Response({**AnalysisSerializer(analysis).data, "report": report})

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete the analysis."""
        delete_analysis(self.researcher, get_analysis(self.researcher, Action.CHANGE, id))
        return Response(status=204)

    @extend_schema(request=None, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="rerun", url_name="analysis-rerun")
    def rerun_analysis(self, request: Request, id: UUID) -> Response:
        """Run the analysis again, with its settings and its solution's links, or else the latest truth."""
        analysis = get_analysis(self.researcher, Action.CHANGE, id)
        return build_accepted_response(rerun_analysis(self.researcher, analysis))


class AnalysisTableViewSet(BaseViewSet):
    lookup_url_kwarg = "table"
    lookup_value_converter = "slug"

    @extend_schema(parameters=[RowsQuerySerializer], responses=AnalysisRowSerializer(many=True))
    def retrieve(self, request: Request, id: UUID, table: str) -> Response:
        """List the rows of a table that the analysis's report names."""
        analysis_table = AnalysisTable(get_ready_analysis(self.researcher, id), table)
        rows = analysis_table.filter_rows(**self.validate_query(RowsQuerySerializer))
        return self.build_page_response(rows, AnalysisRowSerializer, analysis_table.resolve_references)

    @extend_schema(parameters=[RowsQuerySerializer], responses=CSV_RESPONSES)
    @action(detail=True, url_path="download", url_name="analysis-download")
    def download_table(self, request: Request, id: UUID, table: str) -> FileResponse:
        """Download the table, or the rows that match the filters, as CSV."""
        analysis_table = AnalysisTable(get_ready_analysis(self.researcher, id), table)
        content = analysis_table.export_csv(self.researcher, **self.validate_query(RowsQuerySerializer))
        return build_download_response(content, table, ".csv")
