"""Accept request bodies with `Transfer-Encoding: chunked`. Django reads only `Content-Length` bytes."""

import io
from collections.abc import Iterable
from typing import IO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.exceptions import RequestDataTooBig

from linkage import limits


class UploadTooLargeError(RequestDataTooBig):
    """A chunked upload has reached `limits.UPLOAD_BYTES`."""


class _LimitedInput:
    """Reads from `stream`, and raises UploadTooLargeError where Django would truncate the body."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._byte_count = 0

    def read(self, size: int = -1) -> bytes:
        return self._count_bytes(self._stream.read(size))

    def readline(self, size: int = -1) -> bytes:
        return self._count_bytes(self._stream.readline(size))

    def _count_bytes(self, content: bytes) -> bytes:
        self._byte_count += len(content)
        if self._byte_count >= limits.UPLOAD_BYTES:
            raise UploadTooLargeError(
                f"An upload may be at most {limits.UPLOAD_BYTES // limits.GIGABYTE} GB."
            )
        return content


def accept_chunked_bodies(application: WSGIApplication) -> WSGIApplication:
    """Wrap `application`, and give each chunked request a CONTENT_LENGTH. gunicorn decodes the chunks."""

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower():
            stream = environ["wsgi.input"]
            if environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data"):
                # The multipart parser streams files to disk, and stops at the end of the body.
                environ |= {"wsgi.input": _LimitedInput(stream), "CONTENT_LENGTH": str(limits.UPLOAD_BYTES)}
            else:
                # One byte above the limit makes Django reject the request as too large.
                body = stream.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
                environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return application(environ, start_response)

    return handle_request
