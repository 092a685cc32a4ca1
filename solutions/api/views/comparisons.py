"""The viewset for comparing and combining a dataset's solutions."""

from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.responses import (
    build_accepted_response,
)
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_ready_dataset
from linkage.exceptions import InputError, quote_value
from solutions.api.responses import RESULT_TABLE_RESPONSES, build_table_response
from solutions.api.serializers.comparisons import (
    CombinationSerializer,
    ComparisonSerializer,
    ComparisonTableQuerySerializer,
)
from solutions.query_params import ComparisonQuerySerializer, compare_from_params
from solutions.selectors import get_dataset_solution
from solutions.services.rank_fusion import submit_rank_fusion


class ComparisonViewSet(BaseViewSet):
    @extend_schema(parameters=[ComparisonQuerySerializer], responses=ComparisonSerializer)
    @action(detail=True, url_path="comparison", url_name="comparison")
    def get_comparison(self, request: Request, id: UUID) -> Response:
        """Compare solutions on one split, best first. Up to 12 solutions are also tested pairwise."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        comparison = compare_from_params(dataset, self.validate_query(ComparisonQuerySerializer))
        return Response(ComparisonSerializer(comparison).data)

    @extend_schema(parameters=[ComparisonTableQuerySerializer], responses=RESULT_TABLE_RESPONSES)
    @action(detail=True, url_path="comparison/table", url_name="comparison-table")
    def render_table(self, request: Request, id: UUID) -> HttpResponse:
        """Render the comparison as LaTeX, Markdown or CSV."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(ComparisonTableQuerySerializer)
        # An explicit truth version bypasses the stored metrics, which may be stale.
        comparison = compare_from_params(dataset, {"truth_version": dataset.truth_version, **params})
        if not (comparison.summaries and comparison.summaries[0]["metrics"]):
            raise InputError(f"The split {quote_value(comparison.split)} has no solutions or no test pairs.")
        with_intervals = params["intervals"] or params["form"] == "csv"
        return build_table_response(comparison.build_table(with_intervals), params["form"])

    @extend_schema(request=CombinationSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="combinations", url_name="combine")
    def combine_solutions(self, request: Request, id: UUID) -> Response:
        """Create a new solution from these solutions by reciprocal rank fusion."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(CombinationSerializer)
        solutions = [
            solution
            for solution_id in data["solutions"]
            if (solution := get_dataset_solution(dataset, solution_id))
        ]
        job = submit_rank_fusion(self.researcher, dataset, solutions, data.get("name", ""))
        return build_accepted_response(job)
