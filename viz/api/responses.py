"""Descriptions of responses for the OpenAPI schema."""

from drf_spectacular.utils import OpenApiResponse

from accounts.rest.exceptions import ErrorSerializer


def describe_evidence_responses(serializer: object) -> dict[int, object]:
    """Return the responses of an action that yields `serializer` once the dataset's evidence is computed."""
    pending = OpenApiResponse(
        ErrorSerializer, "A job is computing the dataset's evidence (code `measuring`). Retry later."
    )
    return {200: serializer, 202: pending}
