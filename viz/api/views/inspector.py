"""The viewset of the pair inspector."""

from functools import partial
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.serializers.identities import IdentitySerializer
from datasets.api.serializers.truth import ChangedSerializer
from datasets.selectors import get_ready_dataset
from datasets.storage.identities import attach_identities
from solutions.selectors import get_dataset_solution
from solutions.services.evaluation import get_evaluation_set
from viz.api.responses import describe_evidence_responses
from viz.api.serializers.inspector import (
    OutcomeSerializer,
    OutcomesQuerySerializer,
    PairProposalSerializer,
    PairQuerySerializer,
    PairViewSerializer,
    RankedSerializer,
    RankersQuerySerializer,
)
from viz.services.candidates import get_ranking_sources
from viz.services.inspector import (
    attach_side_identities,
    build_pair_view,
    propose_inspected_pair,
    select_outcome_list,
    select_solutions,
)


class InspectorViewSet(BaseViewSet):
    @extend_schema(
        parameters=[PairQuerySerializer], responses=describe_evidence_responses(PairViewSerializer)
    )
    @action(detail=True, url_path="pair", url_name="pair")
    def get_pair(self, request: Request, id: UUID) -> Response:
        """Return the ranks, profiles, words and ego networks of a source and one candidate."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(PairQuerySerializer)
        selection = select_solutions(
            dataset, params.get("solution"), params.get("versus"), params.get("split")
        )
        pair_view = build_pair_view(
            selection,
            params["source"],
            params.get("candidate"),
            max_candidates=params["top"],
            use_solution_links=params["links"] == "solution",
            safe_words_only=params["printable"],
        )
        return Response(PairViewSerializer(pair_view).data)

    @extend_schema(request=PairProposalSerializer, responses=ChangedSerializer)
    @action(detail=True, methods=["post"], url_path="pair/propose", url_name="pair-propose")
    def propose_pair(self, request: Request, id: UUID) -> Response:
        """Propose a pair for the truth. With `solution`, the pair counts as suggested by that solution."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(PairProposalSerializer)
        solution = get_dataset_solution(dataset, data.get("solution"))
        result = propose_inspected_pair(self.researcher, dataset, data["source"], data["target"], solution)
        return Response(ChangedSerializer(result).data)

    @extend_schema(
        parameters=[OutcomesQuerySerializer],
        responses=describe_evidence_responses(OutcomeSerializer(many=True)),
    )
    @action(detail=True, url_path="outcomes", url_name="outcomes")
    def list_outcomes(self, request: Request, id: UUID) -> Response:
        """List test sources by outcome. The page adds `list`, `slice`, `split`, `counts` and `position`."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(OutcomesQuerySerializer)
        selection = select_solutions(
            dataset, params.get("solution"), params.get("versus"), params.get("split")
        )
        outcomes = select_outcome_list(selection, params.get("list"), params.get("slice"))
        response = self.build_page_response(
            outcomes.rows, OutcomeSerializer, partial(attach_identities, dataset)
        )
        source = dataset.get_identity("source", params["source"]) if "source" in params else None
        response.data |= {
            "list": outcomes.name,
            "slice": outcomes.slice_description,
            "split": selection.split,
            "counts": outcomes.counts,
            "position": outcomes.rows["source"].index_of(source.key) if source else None,
        }
        return response

    @extend_schema(parameters=[RankersQuerySerializer], responses=RankedSerializer(many=True))
    @action(detail=True, url_path="rankers", url_name="rankers")
    def list_ranking_sources(self, request: Request, id: UUID) -> Response:
        """List the sources that rank `target`, best first, then those that only the truth pairs with it."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(RankersQuerySerializer)
        selection = select_solutions(
            dataset, params.get("solution"), params.get("versus"), params.get("split")
        )
        target = dataset.get_identity("target", params["target"])
        evaluation_set = get_evaluation_set(dataset, selection.split)
        rows = get_ranking_sources(dataset, selection.solution, evaluation_set, target.key)
        response = self.build_page_response(
            rows, RankedSerializer, partial(attach_side_identities, dataset, "source")
        )
        response.data["target"] = IdentitySerializer(target).data
        return response
