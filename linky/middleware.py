"""Validate requests, disable caching, show API errors as pages, and retry reads that race with an erasure."""

import json
from collections.abc import Callable

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from linkage import limits
from linky.views import get_previous_url, render_error_page, render_error_response

Handler = Callable[[HttpRequest], HttpResponse]


def disable_caching(get_response: Handler) -> Handler:
    """Mark every response private and no-store, so that no cached copy outlives a membership or erasure."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_cache_control(response, private=True, no_store=True)
        return response

    return handle_request


def reject_invalid_requests(get_response: Handler) -> Handler:
    """Reject a request whose body exceeds the upload limit, or whose URL contains a NUL character."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        content_length = request.headers.get("Content-Length", "")
        if content_length.isdecimal() and int(content_length) > limits.UPLOAD_BYTES:
            max_gigabytes = limits.UPLOAD_BYTES // limits.GIGABYTE
            message = f"An upload may be at most {max_gigabytes} GB, got {int(content_length):,} bytes."
            return render_error_response(request, 413, "too_large", message)
        if "%00" in request.META.get("QUERY_STRING", "") or "\0" in request.path:
            return render_error_response(request, 400, "invalid", "The URL must not contain a NUL character.")
        return get_response(request)

    return handle_request


class RetryMissingFileMiddleware(MiddlewareMixin):
    """Retries a GET once if an erasure deleted the files that it read. The retry reads the new revision."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        match = request.resolver_match
        if match and request.method == "GET" and isinstance(exception, FileNotFoundError):
            response: HttpResponse = match.func(request, *match.args, **match.kwargs)
            return response
        return None


def render_api_errors_as_pages(get_response: Handler) -> Handler:
    """Return a page in place of a JSON error if a browser navigated to the API, as a download link does."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Browsers send this header only when they navigate. Some HTTP libraries also accept text/html.
        is_navigation = request.method == "GET" and "Upgrade-Insecure-Requests" in request.headers
        if not (
            is_navigation
            and response.status_code >= 400
            and response.get("Content-Type") == "application/json"
        ):
            return response
        error = json.loads(response.content)
        if error["code"] == "not_authenticated":
            return redirect_to_login(get_previous_url(request) or request.get_full_path())
        return render_error_page(request, response.status_code, error["detail"])

    return handle_request
