"""The viewset for previewing and confirming an upload, and for adding parts to a dataset."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.idempotency import IDEMPOTENCY_KEY, compute_request_digest
from datasets.api.responses import (
    build_accepted_response,
)
from datasets.api.serializers.imports import CorrectionsSerializer, PartsSerializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_dataset_or_404, get_ready_dataset
from datasets.services.parts import upload_parts
from datasets.services.previews import confirm_import, repeat_preview


class ImportViewSet(BaseViewSet):
    serializer_class = AcceptedSerializer

    @extend_schema(request=CorrectionsSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="preview", url_name="dataset-preview")
    def preview_upload(self, request: Request, id: UUID) -> Response:
        """Parse a waiting upload again with these corrections. The result is the dataset's `report`."""
        dataset = get_dataset_or_404(self.researcher, Action.CHANGE, id)
        corrections = self.validate_body(CorrectionsSerializer)
        return build_accepted_response(repeat_preview(self.researcher, dataset, corrections))

    @extend_schema(request=CorrectionsSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], url_path="import", url_name="dataset-import")
    def import_upload(self, request: Request, id: UUID) -> Response:
        """Import a waiting upload. Without corrections, those of its last preview apply."""
        dataset = get_dataset_or_404(self.researcher, Action.CHANGE, id)
        corrections = self.validate_body(CorrectionsSerializer)
        return build_accepted_response(confirm_import(self.researcher, dataset, corrections))

    @extend_schema(
        request={"multipart/form-data": PartsSerializer},
        responses={202: AcceptedSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    @action(detail=True, methods=["post"], url_path="parts", url_name="dataset-parts")
    def add_parts(self, request: Request, id: UUID) -> Response:
        """Add edges, posts, vectors, pictures or splits to the dataset."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        data = self.validate_body(PartsSerializer)
        digest = compute_request_digest(request, data)
        return build_accepted_response(upload_parts(self.researcher, dataset, request_digest=digest, **data))
