"""The viewset for datasets."""

from uuid import UUID

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Workspace
from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from accounts.selectors import get_default_workspace_id
from datasets.api.idempotency import IDEMPOTENCY_KEY, compute_request_digest
from datasets.api.responses import (
    build_accepted_response,
    build_download_response,
)
from datasets.api.serializers.datasets import (
    DatasetDetailSerializer,
    DatasetQuerySerializer,
    DatasetSerializer,
)
from datasets.api.serializers.downloads import DatasetFormatQuerySerializer
from datasets.api.serializers.imports import UploadSerializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.models import Dataset
from datasets.selectors import get_dataset_or_404, get_ready_dataset
from datasets.services.deletion import delete_dataset
from datasets.services.exports import export_dataset
from datasets.services.imports import upload_dataset
from datasets.services.previews import upload_for_preview


class DatasetViewSet(BaseViewSet):
    serializer_class = DatasetDetailSerializer

    @extend_schema(parameters=[DatasetQuerySerializer], responses=DatasetSerializer(many=True))
    def list(self, request: Request) -> Response:
        """List the imported datasets of your workspaces."""
        params = self.validate_query(DatasetQuerySerializer)
        queryset = Dataset.objects.restrict(self.researcher, Action.READ).filter(
            state=Dataset.State.READY, **params
        )
        return self.build_page_response(queryset.prefetch_related("splits"), DatasetSerializer)

    @extend_schema(
        request={"multipart/form-data": UploadSerializer},
        responses={202: AcceptedSerializer},
        parameters=[IDEMPOTENCY_KEY],
    )
    def create(self, request: Request) -> Response:
        """Upload a dataset, and start the job that imports or previews it."""
        data = self.validate_body(UploadSerializer)
        workspace_id = data.get("workspace") or get_default_workspace_id(self.researcher)
        workspace = Workspace.objects.get_or_404(self.researcher, Action.CHANGE, pk=workspace_id)
        digest = compute_request_digest(request, data)
        data.pop("workspace", None)
        submit_upload = upload_for_preview if data.pop("preview") else upload_dataset
        return build_accepted_response(
            submit_upload(self.researcher, workspace, request_digest=digest, **data)
        )

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Return the dataset, with its statistics and its import report."""
        return Response(DatasetDetailSerializer(get_dataset_or_404(self.researcher, Action.READ, id)).data)

    def partial_update(self, request: Request, id: UUID) -> Response:
        """Rename the dataset."""
        dataset = get_dataset_or_404(self.researcher, Action.CHANGE, id)
        Dataset.objects.filter(pk=dataset.pk).update(**self.validate_body(DatasetSerializer, partial=True))
        return self.retrieve(request, id)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Delete the dataset, with its truth and solutions."""
        delete_dataset(self.researcher, get_dataset_or_404(self.researcher, Action.CHANGE, id))
        return Response(status=204)

    @extend_schema(
        parameters=[DatasetFormatQuerySerializer], responses={(200, "application/zip"): OpenApiTypes.BINARY}
    )
    @action(detail=True, url_path="download", url_name="dataset-download")
    def download_dataset(self, request: Request, id: UUID) -> FileResponse:
        """Download the dataset as a zip file in the folder format."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(DatasetFormatQuerySerializer)
        file = export_dataset(self.researcher, dataset, params["form"])
        return build_download_response(file, dataset.name, ".zip")
