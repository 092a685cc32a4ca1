"""The viewset of the alias finder."""

from functools import partial
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.permissions import Action
from accounts.rest.viewsets import BaseViewSet
from datasets.selectors import get_ready_dataset
from viz.api.serializers.aliases import AliasSerializer
from viz.query_params import AliasQuerySerializer
from viz.services.aliases import attach_identities, find_aliases


class AliasViewSet(BaseViewSet):
    list_url_name = "aliases"

    @extend_schema(parameters=[AliasQuerySerializer], responses=AliasSerializer(many=True))
    def list(self, request: Request, id: UUID) -> Response:
        """List the identities of both networks whose username or name is similar to `name`, best first."""
        dataset = get_ready_dataset(self.researcher, Action.READ, id)
        matches = find_aliases(dataset, **self.validate_query(AliasQuerySerializer))
        return self.build_page_response(matches, AliasSerializer, partial(attach_identities, dataset))
