"""The base class of the API's viewsets."""

from collections.abc import Callable
from typing import Any

import polars as pl
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from accounts.models import Researcher
from accounts.pagination import DataFrameSequence
from accounts.rest.pagination import DefaultPagination
from accounts.rest.serializers import Serializer
from accounts.selectors import get_researcher


class FirstRendererNegotiation(DefaultContentNegotiation):
    """Ignore the `Accept` header, so that a client that requests a download as text/csv gets no 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


# Each action loads its object with a permission check, validates its input, and calls a service.
# A docstring here would become the schema's description of every operation that has none.
class BaseViewSet(GenericViewSet[Any]):
    pagination_class = DefaultPagination
    content_negotiation_class = FirstRendererNegotiation
    # The OpenAPI schema describes the endpoints, so OPTIONS is disabled.
    metadata_class = None
    lookup_url_kwarg = "id"
    lookup_value_converter = "uuid"
    # The URL name of the route for `list` and `create`.
    list_url_name = "{basename}s"

    @property
    def researcher(self) -> Researcher:
        return get_researcher(self.request)

    def validate_body(self, serializer_class: type[Serializer], *, partial: bool = False) -> dict[str, Any]:
        """Return the request body as validated by `serializer_class`."""
        try:
            return _validate_data(serializer_class(data=self.request.data, partial=partial))
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None

    def validate_query(self, serializer_class: type[Serializer]) -> dict[str, Any]:
        """Return the query parameters as validated by `serializer_class`. Empty ones count as absent."""
        fields = serializer_class().fields
        data: dict[str, Any] = {}
        for name, all_values in self.request.query_params.lists():
            if not (values := list(filter(None, all_values))):
                continue
            is_list = isinstance(fields.get(name), serializers.ListField)
            if not is_list and name in fields and len(set(values)) > 1:
                raise serializers.ValidationError({name: f"Expected one value, got {len(values)}."})
            data[name] = values if is_list else values[-1]
        return _validate_data(serializer_class(data=data))

    def get_page(self, items: Any) -> list[Any]:
        """Return the requested page of `items`, which is a queryset, a sequence or a data frame."""
        sequence: Any = DataFrameSequence(items) if isinstance(items, pl.DataFrame) else items
        return list(self.paginate_queryset(sequence) or ())

    def build_page_response(
        self,
        items: Any,
        serializer_class: type[Serializer],
        prepare_page: Callable[[list[Any]], Any] = list,
    ) -> Response:
        """Return the requested page of `items`, serialized by `serializer_class`.

        `prepare_page` transforms that page only, for work that would be too expensive on all items.
        """
        page = prepare_page(self.get_page(items))
        serializer = serializer_class(page, many=True, context={"request": self.request})
        return self.get_paginated_response(serializer.data)


def _validate_data(serializer: Serializer) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
