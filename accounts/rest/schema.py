"""Customization of the OpenAPI schema."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from accounts.rest.exceptions import ErrorSerializer


class Schema(AutoSchema):
    """Add the common error response to every operation."""

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self._get_response_for_code(ErrorSerializer, "4XX", ["application/json"], direction)
        return {**super()._get_response_bodies(direction), "4XX": {**error, "description": "A client error."}}
