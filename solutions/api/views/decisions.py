"""The viewset for a solution's link decisions."""

from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.responses import (
    CSV_RESPONSES,
    build_download_response,
)
from solutions.api.serializers.decisions import DecisionQuerySerializer, DecisionsSerializer
from solutions.selectors import get_ready_solution
from solutions.services.decisions import compute_decisions
from solutions.services.exports import export_linked_pairs


class DecisionViewSet(BaseViewSet):
    @extend_schema(parameters=[DecisionQuerySerializer], responses=DecisionsSerializer)
    @action(detail=True, url_path="decisions", url_name="decisions")
    def get_decisions(self, request: Request, id: UUID) -> Response:
        """Return precision, recall and F1 by threshold, and calibration. Thresholds are original scores."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        return Response(compute_decisions(solution, **self.validate_query(DecisionQuerySerializer)))

    @extend_schema(parameters=[DecisionQuerySerializer], responses=CSV_RESPONSES)
    @action(detail=True, url_path="decisions/download", url_name="decisions-download")
    def download_links(self, request: Request, id: UUID) -> FileResponse:
        """Download the pairs that `rule` links, filtered by `threshold` if it is set."""
        solution = get_ready_solution(self.researcher, Action.READ, id)
        file = export_linked_pairs(self.researcher, solution, **self.validate_query(DecisionQuerySerializer))
        return build_download_response(file, f"{solution} links", ".csv")
