"""Viewsets for a dataset's identities and their images."""

from uuid import UUID

from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets import search
from datasets.api.responses import (
    build_accepted_response,
)
from datasets.api.serializers.identities import ErasureSerializer, IdentitySerializer, SearchQuerySerializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.selectors import get_ready_dataset
from datasets.services.erasure import erase_identities
from datasets.services.truth_edits import resolve_identity
from datasets.storage import files, networks
from linkage.io.formats import images

SHA256_HEX_LENGTH = 64


class IdentityViewSet(BaseViewSet):
    serializer_class = IdentitySerializer
    list_url_name = "identities"

    @extend_schema(parameters=[SearchQuerySerializer])
    def list(self, request: Request, id: UUID) -> Response:
        """Search the identities of both networks or, without `q`, list them."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        params = self.validate_query(SearchQuerySerializer)
        query = params.get("q")
        side = params.get("side")
        identities = search.find_identities(dataset, query, side) if query else dataset.get_identities(side)
        return self.build_page_response(identities, IdentitySerializer)

    @extend_schema(request=ErasureSerializer, responses={202: AcceptedSerializer})
    @action(detail=False, methods=["post"], url_path="erase", url_name="erase")
    def erase_identities(self, request: Request, id: UUID) -> Response:
        """Permanently remove identities from every store, with their edges, posts, pairs and ranks."""
        dataset = get_ready_dataset(self.researcher, Action.CHANGE, id)
        references = self.validate_body(ErasureSerializer)["identities"]
        identities = {resolve_identity(dataset, **reference) for reference in references}
        return build_accepted_response(erase_identities(self.researcher, dataset, list(identities)))


class ImageViewSet(BaseViewSet):
    lookup_url_kwarg = "digest"
    lookup_value_converter = "slug"

    @extend_schema(responses={(200, "image/webp"): OpenApiTypes.BINARY})
    def retrieve(self, request: Request, id: UUID, digest: str) -> HttpResponse:
        """Return a WebP thumbnail of the picture with this SHA-256 digest."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        path = files.get_local_path(networks.get_image_name(dataset, digest[:SHA256_HEX_LENGTH]))
        try:
            thumbnail = images.create_thumbnail(path)
        except images.DECODE_ERRORS:
            raise Http404 from None
        return HttpResponse(thumbnail, content_type="image/webp")
