"""Viewsets for pair evidence, performance slices, dataset difficulty and disagreements."""

from functools import partial
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.serializers.truth import ChangedSerializer
from datasets.selectors import get_ready_dataset
from solutions.selectors import resolve_common_split
from solutions.services.evaluation import get_evaluation_set
from viz.api.responses import describe_evidence_responses
from viz.api.serializers.error_analysis import (
    DifficultySerializer,
    DisagreementSerializer,
    EvidenceQuerySerializer,
    EvidenceSerializer,
    ReasonsSerializer,
    SlicesQuerySerializer,
    SplitQuerySerializer,
)
from viz.services.disagreements import attach_disagreement_identities, propose_disagreements
from viz.services.error_analysis import compute_difficulty, find_disagreements
from viz.services.explanations import explain_pair, explain_solutions
from viz.services.inspector import select_solutions


class ErrorAnalysisViewSet(BaseViewSet):
    @extend_schema(
        parameters=[EvidenceQuerySerializer], responses=describe_evidence_responses(EvidenceSerializer)
    )
    @action(detail=True, url_path="evidence", url_name="evidence")
    def get_evidence(self, request: Request, id: UUID) -> Response:
        """Return the similarity of `source` and `target` under each signal."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(EvidenceQuerySerializer)
        source = dataset.get_identity("source", params["source"])
        target = dataset.get_identity("target", params["target"])
        return Response(explain_pair(dataset, source, target))

    @extend_schema(
        parameters=[SlicesQuerySerializer], responses=describe_evidence_responses(ReasonsSerializer)
    )
    @action(detail=True, url_path="why", url_name="why")
    def get_slices(self, request: Request, id: UUID) -> Response:
        """Return the performance of one or two solutions on each slice of the test sources."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(SlicesQuerySerializer)
        selection = select_solutions(
            dataset, params.get("solution"), params.get("versus"), params.get("split")
        )
        return Response(explain_solutions(selection, hide_values=params["printable"]))

    @extend_schema(
        parameters=[SplitQuerySerializer], responses=describe_evidence_responses(DifficultySerializer)
    )
    @action(detail=True, url_path="difficulty", url_name="difficulty")
    def get_difficulty(self, request: Request, id: UUID) -> Response:
        """Count the test sources of `split` by how difficult they are to link."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        split = resolve_common_split(dataset, [], self.validate_query(SplitQuerySerializer).get("split"))
        return Response(compute_difficulty(dataset, split, get_evaluation_set(dataset, split)))


class DisagreementViewSet(BaseViewSet):
    @extend_schema(parameters=[SplitQuerySerializer], responses=DisagreementSerializer(many=True))
    def list(self, request: Request, id: UUID) -> Response:
        """List the confident predictions that contradict the truth. The page adds the `proposed` count."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        split = resolve_common_split(dataset, [], self.validate_query(SplitQuerySerializer).get("split"))
        pairs = find_disagreements(dataset, split, get_evaluation_set(dataset, split))
        response = self.build_page_response(
            pairs, DisagreementSerializer, partial(attach_disagreement_identities, dataset)
        )
        response.data["proposed"] = pairs["is_proposed"].sum() if pairs.height else 0
        return response

    @extend_schema(request=SplitQuerySerializer, responses={200: ChangedSerializer})
    def create(self, request: Request, id: UUID) -> Response:
        """Propose all disagreements for the truth, so that curators can review them."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        split = resolve_common_split(dataset, [], self.validate_body(SplitQuerySerializer).get("split"))
        return Response(ChangedSerializer(propose_disagreements(self.researcher, dataset, split)).data)
