"""Viewsets for a dataset's ground truth and its versions."""

from functools import partial
from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.responses import (
    TABLE_RESPONSES,
    build_accepted_response,
    build_download_response,
)
from datasets.api.serializers.downloads import FormatQuerySerializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.api.serializers.truth import (
    BaseVersionSerializer,
    ChangedSerializer,
    DecisionsSerializer,
    DifferenceSerializer,
    PairSerializer,
    TruthQuerySerializer,
    TruthUploadSerializer,
    VersionQuerySerializer,
    VersionSerializer,
)
from datasets.selectors import get_ready_dataset
from datasets.services.exports import export_truth
from datasets.services.proposals import propose_from_bios
from datasets.services.truth_edits import EditResult, decide_pairs_by_id
from datasets.services.truth_import import upload_truth
from datasets.storage.identities import attach_identities
from datasets.truth import history
from datasets.truth.changes import revert_version
from linkage.dataset import SIDES


class TruthViewSet(BaseViewSet):
    serializer_class = PairSerializer
    list_url_name = "truth"

    @extend_schema(parameters=[TruthQuerySerializer])
    def list(self, request: Request, id: UUID) -> Response:
        """List the pairs of the latest truth version."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(TruthQuerySerializer)
        pairs = dataset.pairs.select_related(*SIDES).order_by(*SIDES)
        if params.pop("conflicts"):
            pairs = pairs.filter(history.build_conflict_filter())
        annotated_pairs = pairs.filter(**params).annotate(in_conflict=history.build_conflict_filter())
        return self.build_page_response(annotated_pairs, PairSerializer)

    @extend_schema(request=DecisionsSerializer, responses=ChangedSerializer)
    def create(self, request: Request, id: UUID) -> Response:
        """Add, confirm, reject or remove pairs as one new version. If any id is unknown, nothing changes."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(DecisionsSerializer)
        return Response(ChangedSerializer(decide_pairs_by_id(self.researcher, dataset, **data)).data)

    @extend_schema(
        request={"multipart/form-data": TruthUploadSerializer}, responses={202: AcceptedSerializer}
    )
    @action(detail=False, methods=["post"], url_path="upload", url_name="truth-upload")
    def upload_truth(self, request: Request, id: UUID) -> Response:
        """Upload a table of pairs, and start the job that imports it as one new version."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(TruthUploadSerializer)
        return build_accepted_response(upload_truth(self.researcher, dataset, **data))

    @extend_schema(parameters=[VersionQuerySerializer, FormatQuerySerializer], responses=TABLE_RESPONSES)
    @action(detail=False, url_path="download", url_name="truth-download")
    def download_truth(self, request: Request, id: UUID) -> FileResponse:
        """Download the pairs of a truth version."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        file_format = self.validate_query(FormatQuerySerializer)["form"]
        version = self.validate_query(VersionQuerySerializer).get("version", dataset.truth_version)
        file = export_truth(self.researcher, dataset, version, file_format)
        return build_download_response(file, f"{dataset} truth {version}", f".{file_format}")

    @extend_schema(request=None, responses={202: AcceptedSerializer})
    @action(detail=False, methods=["post"], url_path="propose-from-bios", url_name="propose-from-bios")
    def propose_from_bios(self, request: Request, id: UUID) -> Response:
        """Propose the pairs in which one profile mentions the other by URL or handle."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        return build_accepted_response(propose_from_bios(self.researcher, dataset))


class TruthVersionViewSet(BaseViewSet):
    serializer_class = VersionSerializer
    lookup_url_kwarg = "number"
    lookup_value_converter = "int"

    def list(self, request: Request, id: UUID) -> Response:
        """List the truth versions, newest first."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        return self.build_page_response(dataset.truth_versions.order_by("-number"), VersionSerializer)

    @extend_schema(operation_id="datasets_truth_versions_diff", responses=DifferenceSerializer(many=True))
    def retrieve(self, request: Request, id: UUID, number: int) -> Response:
        """List the pairs that this version changed."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        version = dataset.truth_versions.get(number=number)
        changes = history.get_version_diff(dataset, version.number)
        return self.build_page_response(changes, DifferenceSerializer, partial(attach_identities, dataset))

    @extend_schema(request=BaseVersionSerializer, responses=ChangedSerializer)
    @action(detail=True, methods=["post"], url_path="revert", url_name="truth-revert")
    def revert_version(self, request: Request, id: UUID, number: int) -> Response:
        """Create a new version that restores the pairs changed by this version to their previous state."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        version = dataset.truth_versions.get(number=number)
        new_version = revert_version(self.researcher, version, **self.validate_body(BaseVersionSerializer))
        return Response(ChangedSerializer(EditResult.from_version(dataset, new_version)).data)
