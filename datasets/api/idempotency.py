"""Support for the `Idempotency-Key` header of requests that start a job."""

import hashlib
import json
from typing import Any

from django.core.files import File
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="Any text. A request repeated with this key returns the first response and starts no job.",
)


def compute_request_digest(request: Request, data: dict[str, Any]) -> str:
    """Return a hash of the idempotency key of `request` and its validated `data`, or "" without a key.

    The hash covers the uploaded file too, so that reusing a key for different content loses no upload.
    """
    key = request.headers.get(IDEMPOTENCY_KEY.name)
    if not key:
        return ""
    fields = {name: value for name, value in data.items() if not isinstance(value, File)}
    serialized = json.dumps([key, request.user.pk, request.path, fields], sort_keys=True, default=str)
    digest = hashlib.sha256(serialized.encode())
    if file := data.get("file"):
        for chunk in file.chunks():
            digest.update(chunk)
    return digest.hexdigest()
