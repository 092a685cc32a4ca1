"""Viewsets for links at a target precision, their audits, the review queue and retraining."""

from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.responses import TABLE_RESPONSES, build_accepted_response, build_download_response
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_ready_dataset
from solutions.api.serializers.links import (
    BatchSerializer,
    LinksDownloadQuerySerializer,
    LinksSerializer,
    NewPrecisionAuditSerializer,
    PrecisionAuditSerializer,
    PrecisionSerializer,
    QueueItemSerializer,
    QueueQuerySerializer,
    RoundSerializer,
)
from solutions.selectors import get_ready_solution
from solutions.services.audits import extend_audit, start_audit, summarize_audit
from solutions.services.links import export_links, select_solution_links
from solutions.services.proposals import queue_uncertain_pairs
from solutions.services.review_queue import get_queue_item
from solutions.services.rounds import retrain_solution, summarize_rounds


class LinkViewSet(BaseViewSet):
    @extend_schema(parameters=[PrecisionSerializer], responses=LinksSerializer)
    @action(detail=True, url_path="links", url_name="links")
    def get_links(self, request: Request, id: UUID) -> Response:
        """Count the links that reach a target precision, and their expected errors."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        return Response(
            select_solution_links(solution, **self.validate_query(PrecisionSerializer)).build_summary()
        )

    @extend_schema(parameters=[LinksDownloadQuerySerializer], responses=TABLE_RESPONSES)
    @action(detail=True, url_path="links/download", url_name="links-download")
    def download_links(self, request: Request, id: UUID) -> FileResponse:
        """Download the confirmed pairs, and the predicted links that reach a target precision."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        params = self.validate_query(LinksDownloadQuerySerializer)
        file = export_links(self.researcher, solution, params["precision"], params["form"])
        return build_download_response(file, f"{solution} links", f".{params['form']}")

    @extend_schema(request=BatchSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="queue", url_name="solution-queue")
    def queue_pairs(self, request: Request, id: UUID) -> Response:
        """Add the pairs that the solution is least sure of to the curators' review queue."""
        solution = get_ready_solution(self.researcher, Action.CHANGE, id)
        size = self.validate_body(BatchSerializer)["size"]
        return build_accepted_response(queue_uncertain_pairs(self.researcher, solution, size))

    @extend_schema(request=None, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="retrain", url_name="solution-retrain")
    def retrain_solution(self, request: Request, id: UUID) -> Response:
        """Run the solution's method on all confirmed pairs. The result is a new solution."""
        solution = get_ready_solution(self.researcher, Action.CHANGE, id)
        return build_accepted_response(retrain_solution(self.researcher, solution))

    @extend_schema(parameters=[PrecisionSerializer], responses=RoundSerializer(many=True))
    @action(detail=True, url_path="rounds", url_name="solution-rounds")
    def list_rounds(self, request: Request, id: UUID) -> Response:
        """List the rounds of retraining that led to the solution, oldest first."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        rounds = summarize_rounds(solution, **self.validate_query(PrecisionSerializer))
        return self.build_page_response(rounds, RoundSerializer)


class PrecisionAuditViewSet(BaseViewSet):
    serializer_class = PrecisionAuditSerializer
    lookup_url_kwarg = "audit"

    def list(self, request: Request, id: UUID) -> Response:
        """List the solution's precision audits with their results, newest first."""
        audits = get_ready_solution(self.researcher, Action.READ, id).audits.all()
        return self.build_page_response(
            audits, PrecisionAuditSerializer, lambda page: [*map(summarize_audit, page)]
        )

    @extend_schema(request=NewPrecisionAuditSerializer, responses={201: PrecisionAuditSerializer})
    def create(self, request: Request, id: UUID) -> Response:
        """Add a random sample of the links predicted at a target precision to the review queue."""
        solution = get_ready_solution(self.researcher, Action.CHANGE, id)
        audit = start_audit(self.researcher, solution, **self.validate_body(NewPrecisionAuditSerializer))
        return Response(PrecisionAuditSerializer(summarize_audit(audit)).data, status=201)

    @extend_schema(request=BatchSerializer)
    @action(detail=True, methods=["post"], url_path="extend", url_name="precision-audit-extend")
    def extend_sample(self, request: Request, id: UUID, audit: UUID) -> Response:
        """Add more of the audited links to the audit's sample."""
        row = get_ready_solution(self.researcher, Action.CHANGE, id).audits.get(pk=audit)
        extended = extend_audit(self.researcher, row, **self.validate_body(BatchSerializer))
        return Response(PrecisionAuditSerializer(summarize_audit(extended)).data)


class ReviewQueueViewSet(BaseViewSet):
    @extend_schema(parameters=[QueueQuerySerializer], responses=QueueItemSerializer)
    @action(detail=True, url_path="review-queue", url_name="review-queue")
    def get_item(self, request: Request, id: UUID) -> Response:
        """Return one pair of the review queue, with its source's competing candidates."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        item = get_queue_item(dataset, **self.validate_query(QueueQuerySerializer))
        return Response(QueueItemSerializer(item, context={"request": request}).data)
