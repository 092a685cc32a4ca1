"""Responses that several viewsets return, and their descriptions for the OpenAPI schema."""

from typing import IO

from django.http import FileResponse
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from rest_framework.response import Response

from datasets.models import Job

CSV_RESPONSES = {(200, "text/csv"): OpenApiTypes.BINARY}
TABLE_RESPONSES = {**CSV_RESPONSES, (200, "application/octet-stream"): OpenApiTypes.BINARY}
# The media types that `mimetypes` guesses for these suffixes differ between hosts.
BINARY_SUFFIXES = (".parquet", ".xlsx", ".trec")


def build_accepted_response(job: Job) -> Response:
    """Return the 202 response that `AcceptedSerializer` describes for `job`."""
    return Response({"id": job.subject_id or job.dataset_id, "job": job.pk}, status=202)


def build_download_response(file: IO[bytes], name: str, suffix: str) -> FileResponse:
    """Return `file` as an attachment whose file name is the slug of `name` followed by `suffix`."""
    return FileResponse(
        file,
        content_type="application/octet-stream" if suffix in BINARY_SUFFIXES else None,
        as_attachment=True,
        filename=(slugify(name, allow_unicode=True) or "linky") + suffix,
    )
