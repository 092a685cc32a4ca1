"""Call Linky's REST API, retrying on connection errors and transient HTTP statuses."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
from requests_toolbelt import MultipartEncoder, MultipartEncoderMonitor

from linkage.exceptions import InputError
from linkage.utils.progress import ProgressCallback, ignore_progress

RETRY_DELAYS = (0.5, 1, 2, 4, 8)
_PAGE_SIZE = 1000
_TRANSIENT_STATUSES = (429, 502, 503, 504)
_CONNECTION_ERRORS = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class _TransientError(InputError):
    """An error response that a retry may resolve."""


class Client:
    """A client of the API at `server_url`, authenticated by `token`. Routes are relative to /api/v1/."""

    def __init__(self, server_url: str, token: str) -> None:
        self.server = server_url.rstrip("/")
        self._session = requests.Session()
        # A .netrc entry would override a plain Authorization header, but does not override `auth`.
        self._session.auth = lambda request: _add_bearer_token(request, token)

    def get(self, route: str, **query: Any) -> Any:
        """Return the JSON response to a GET of `route` with the parameters `query`."""
        return self._call_with_retries(lambda: self._request_json("GET", route, params=query))

    def post(self, route: str, **body: Any) -> Any:
        """Return the JSON response to a POST of `body` to `route`. Retries share one idempotency key."""
        return self.post_once(route, body, uuid.uuid4().hex)

    def post_once(self, route: str, body: dict[str, Any], idempotency_key: str) -> Any:
        """POST `body` to `route`. The server starts one job per `idempotency_key` and `body`."""
        headers = {"Idempotency-Key": idempotency_key}
        return self._call_with_retries(lambda: self._request_json("POST", route, json=body, headers=headers))

    def list_all(self, route: str) -> list[dict[str, Any]]:
        """Return the results of every page of the paginated `route`."""
        pages = [self.get(route, page_size=_PAGE_SIZE)]
        while pages[-1]["next"]:
            pages.append(self.get(route, page_size=_PAGE_SIZE, page=len(pages) + 1))
        return [item for page in pages for item in page["results"]]

    def upload_file(
        self,
        route: str,
        fields: dict[str, Any],
        path: Path,
        idempotency_key: str,
        progress: ProgressCallback = ignore_progress,
    ) -> Any:
        """Stream `fields` and the file at `path` to `route`, and return the JSON response.

        A field whose value is a Path is sent as another file.
        Repeating the call is safe: the server creates one object per `idempotency_key` and content.
        """
        encoded_fields = {
            name: (value.name, value.read_bytes()) if isinstance(value, Path) else str(value)
            for name, value in fields.items()
            if value is not None
        }

        def send_upload() -> Any:
            with path.open("rb") as stream:
                encoder = MultipartEncoder({**encoded_fields, "file": (path.name, stream)})
                total_bytes = encoder.len
                body = MultipartEncoderMonitor(
                    encoder, lambda monitor: progress(monitor.bytes_read / total_bytes, "Uploading")
                )
                headers = {"Idempotency-Key": idempotency_key, "Content-Type": encoder.content_type}
                return self._request_json("POST", route, data=body, headers=headers)

        return self._call_with_retries(send_upload)

    def download_file(
        self, route: str, path: Path, progress: ProgressCallback = ignore_progress, **query: Any
    ) -> None:
        """Stream the response to a GET of `route` with the parameters `query` into `path`."""

        def stream_to_file() -> None:
            with (
                self._send_request("GET", route, params=query, stream=True) as response,
                path.open("wb") as stream,
            ):
                total_bytes = int(response.headers.get("Content-Length", 0))
                for chunk in response.iter_content(2**20):
                    stream.write(chunk)
                    progress(stream.tell() / total_bytes if total_bytes else 0, "Downloading")

        self._call_with_retries(stream_to_file)

    def wait_for_job(self, job_id: str, progress: ProgressCallback) -> dict[str, Any]:
        """Poll the job `job_id` until it ends, and return it. Raise InputError unless it succeeded."""
        interval = 0.05
        while (job := self.get(f"jobs/{job_id}/"))["state"] in ("queued", "running"):
            progress(job["progress"], job["activity"] or "Waiting for a worker")
            interval = min(interval * 1.2, 1)
            time.sleep(interval)
        if job["state"] != "done":
            raise InputError(job["error"] or f"Job {job_id} was cancelled.")
        return dict(job)

    def _call_with_retries(self, operation: Callable[[], Any]) -> Any:
        # urllib3's Retry cannot rewind a streamed upload, and does not retry a failed read of the body.
        for delay in RETRY_DELAYS:
            with suppress(_TransientError, *_CONNECTION_ERRORS):
                return operation()
            time.sleep(delay)
        try:
            return operation()
        except _CONNECTION_ERRORS:
            raise InputError(
                f"Cannot connect to {self.server} after {len(RETRY_DELAYS) + 1} attempts."
            ) from None

    def _request_json(self, method: str, route: str, **options: Any) -> Any:
        response = self._send_request(method, route, **options)
        try:
            return response.json()
        except ValueError:
            raise InputError(self._describe_unexpected_response(response)) from None

    def _send_request(self, method: str, route: str, **options: Any) -> requests.Response:
        url = f"{self.server}/api/v1/{route}"
        try:
            response = self._session.request(method, url, timeout=(10, 600), allow_redirects=False, **options)
        except _CONNECTION_ERRORS:
            raise
        except requests.RequestException:
            raise InputError(
                f"The server must be a URL such as https://linky.example, got {self.server!r}."
            ) from None
        if response.status_code < 300:
            return response
        try:
            message = response.json()["detail"]
        except ValueError, KeyError, TypeError:
            message = self._describe_unexpected_response(response)
        if response.status_code in _TRANSIENT_STATUSES:
            raise _TransientError(message)
        raise InputError(message)

    def _describe_unexpected_response(self, response: requests.Response) -> str:
        return (
            f"{self.server} returned status {response.status_code} "
            "with a body that is not a Linky API response."
        )


def _add_bearer_token(request: requests.PreparedRequest, token: str) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Bearer {token}"
    return request
