"""Viewsets for solutions and for the built-in methods."""

from typing import Any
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
    TABLE_RESPONSES,
    build_accepted_response,
    build_download_response,
)
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.models import Dataset
from datasets.selectors import get_ready_dataset
from linkage.dataset import NO_SPLIT
from solutions.api.serializers.solutions import (
    DescriptionSerializer,
    MethodSerializer,
    NewSolutionSerializer,
    ProposalSerializer,
    ResultsQuerySerializer,
    ScoredSolutionSerializer,
    SolutionDownloadQuerySerializer,
    SolutionSerializer,
    serialize_scored_solutions,
)
from solutions.models import Solution
from solutions.query_params import MetricsQuerySerializer, build_evaluation_options
from solutions.selectors import describe_methods, get_ready_solution, get_solution, resolve_common_split
from solutions.services.descriptions import update_description
from solutions.services.evaluation import evaluate_solutions
from solutions.services.exports import export_results, export_solution, export_solution_archive
from solutions.services.proposals import propose_from_solution
from solutions.services.solutions import add_solution, delete_solution
from solutions.services.summaries import summarize_solutions


class DatasetSolutionViewSet(BaseViewSet):
    serializer_class = ScoredSolutionSerializer
    list_url_name = "solutions"

    @extend_schema(parameters=[MetricsQuerySerializer])
    def list(self, request: Request, id: UUID) -> Response:
        """List the solutions with their metrics. With `split`, list only those that it can evaluate."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(MetricsQuerySerializer)
        solutions = dataset.solutions.filter(is_ready=True)
        if "split" in params:
            split = resolve_common_split(dataset, [], params["split"])
            solutions = solutions.filter(trained_on__in=[split, NO_SPLIT])
        return self.get_paginated_response(_serialize_with_metrics(dataset, self.get_page(solutions), params))

    @extend_schema(
        request={"multipart/form-data": NewSolutionSerializer},
        responses={202: AcceptedSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    def create(self, request: Request, id: UUID) -> Response:
        """Upload a solution, or run a method. The metrics are available when the job is done."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(NewSolutionSerializer)
        digest = compute_request_digest(request, data)
        return build_accepted_response(add_solution(self.researcher, dataset, request_digest=digest, **data))


class SolutionViewSet(BaseViewSet):
    serializer_class = ScoredSolutionSerializer

    @extend_schema(parameters=[MetricsQuerySerializer])
    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the solution with its metrics."""
        solution = get_solution(self.researcher, Action.READ, id)
        if not solution.is_ready:
            return Response({**SolutionSerializer(solution).data, "metrics": {}})
        params = self.validate_query(MetricsQuerySerializer)
        return Response(_serialize_with_metrics(solution.dataset, [solution], params)[0])

    @extend_schema(request=DescriptionSerializer)
    def partial_update(self, request: Request, id: UUID) -> Response:
        """Change the solution's name or other descriptive fields."""
        solution = get_solution(self.researcher, Action.CHANGE, id)
        data = self.validate_body(DescriptionSerializer, partial=True)
        update_description(solution, data)
        return self.retrieve(request, id)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete the solution."""
        delete_solution(self.researcher, get_solution(self.researcher, Action.CHANGE, id))
        return Response(status=204)

    @extend_schema(parameters=[SolutionDownloadQuerySerializer], responses=TABLE_RESPONSES)
    @action(detail=True, url_path="download", url_name="solution-download")
    def download_solution(self, request: Request, id: UUID) -> FileResponse:
        """Download the solution's ranked candidates."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        params = self.validate_query(SolutionDownloadQuerySerializer)
        if params["with_training"]:
            archive = export_solution_archive(self.researcher, solution, params["form"])
            return build_download_response(archive, solution.name, ".zip")
        file = export_solution(self.researcher, solution, params["form"])
        return build_download_response(file, solution.name, f".{params['form']}")

    @extend_schema(parameters=[ResultsQuerySerializer], responses=TABLE_RESPONSES)
    @action(detail=True, url_path="results/download", url_name="solution-results")
    def download_results(self, request: Request, id: UUID) -> FileResponse:
        """Download each test source's rank, and its score under each metric."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        params = self.validate_query(ResultsQuerySerializer)
        split = resolve_common_split(solution.dataset, [solution], params.get("split"))
        (evaluation,) = evaluate_solutions(
            [solution], split, params.get("truth_version"), build_evaluation_options(params)
        )
        file = export_results(self.researcher, solution, evaluation, params["form"])
        return build_download_response(file, f"{solution} results", f".{params['form']}")

    @extend_schema(request=ProposalSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="propose", url_name="solution-propose")
    def propose_pairs(self, request: Request, id: UUID) -> Response:
        """Propose the highest-scoring new pairs in which each identity is the other's sole best candidate."""
        solution = get_ready_solution(self.researcher, Action.CHANGE, id)
        max_pairs = self.validate_body(ProposalSerializer)["most"]
        return build_accepted_response(propose_from_solution(self.researcher, solution, max_pairs))


class MethodViewSet(BaseViewSet):
    serializer_class = MethodSerializer

    def list(self, request: Request) -> Response:
        """List the linkage methods, with their requirements and parameters."""
        return self.build_page_response(describe_methods(), MethodSerializer)


def _serialize_with_metrics(
    dataset: Dataset, solutions: list[Solution], params: dict[str, Any]
) -> list[dict[str, Any]]:
    options = build_evaluation_options(params)
    summaries = summarize_solutions(
        dataset, solutions, params.get("split"), params.get("truth_version"), options
    )
    return serialize_scored_solutions(solutions, summaries)
