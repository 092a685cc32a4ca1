"""The viewset for a dataset's splits."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.api.serializers.splits import (
    DrawnSerializer,
    DrawSerializer,
    SplitDeletionQuerySerializer,
    SplitSerializer,
)
from datasets.selectors import get_ready_dataset
from datasets.services.splits import add_splits, delete_split


class SplitViewSet(BaseViewSet):
    lookup_url_kwarg = "split"

    @extend_schema(request=DrawSerializer, responses={201: DrawnSerializer})
    def create(self, request: Request, id: UUID) -> Response:
        """Generate seeded splits. An existing split of the same name is left unchanged."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        splits = add_splits(dataset, **self.validate_body(DrawSerializer))
        return Response({"splits": SplitSerializer(splits, many=True).data}, status=201)

    @extend_schema(parameters=[SplitDeletionQuerySerializer], responses={204: None})
    def destroy(self, request: Request, id: UUID, split: UUID) -> Response:
        """Delete the split. This fails with 409 while a job is running on the dataset."""
        instance = get_ready_dataset(self.researcher, Action.CHANGE, id).splits.get(pk=split)
        delete_split(self.researcher, instance, **self.validate_query(SplitDeletionQuerySerializer))
        return Response(status=204)
