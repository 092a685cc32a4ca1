"""Serve the health check, the favicon, the API documentation and the error responses."""

import sys
from contextlib import suppress

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.csrf import csrf_exempt

from accounts.rest.exceptions import NOT_FOUND_MESSAGE, build_error_body
from datasets.infrastructure_errors import InfrastructureFailure, classify_error
from linky.server.chunked import UploadTooLargeError


@login_not_required
def check_health(request: HttpRequest) -> HttpResponse:
    """Return status 200 if the database accepts a query."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


@login_not_required
def redirect_to_icon(request: HttpRequest) -> HttpResponse:
    """Serve /favicon.ico, which a browser requests for non-HTML responses."""
    return redirect(static("linky/icon.svg"))


@login_not_required
@csrf_exempt
def render_api_docs(request: HttpRequest) -> HttpResponse:
    if request.method not in ("GET", "HEAD"):
        message = f"The method must be GET or HEAD, got {request.method}."
        return render_error_response(request, 405, "method_not_allowed", message)
    return render(request, "linky/api_docs.html")


def render_error_response(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    """Return an error response with `status` and `message`: JSON with `code` under /api/, else a page."""
    if request.path.startswith("/api/"):
        return JsonResponse(build_error_body(code, message), status=status)
    return render_error_page(request, status, message)


def render_error_page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """Return the error page with `status` and `message`, and links from which the user can continue."""
    has_filters = status in (400, 404) and bool(request.META.get("QUERY_STRING")) and request.resolver_match
    context = {
        "status": status,
        "message": message,
        "previous_url": get_previous_url(request),
        "can_reset": has_filters and not request.path.startswith("/api/"),
    }
    return HttpResponse(render_to_string("error.html", context), status=status)


def get_previous_url(request: HttpRequest) -> str | None:
    """Return the URL of the page that linked to `request`, if it is on this site."""
    referrer = request.headers.get("Referer")
    return referrer if url_has_allowed_host_and_scheme(referrer, request.headers.get("Host")) else None


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, UploadTooLargeError):
        _delete_partial_upload(request)
        return render_error_response(request, 413, "too_large", str(exception))
    if isinstance(exception, RequestDataTooBig):
        return render_error_response(
            request, 413, "too_large", "The request body is too large. Upload a long table as a file."
        )
    return render_error_response(request, 400, "invalid", "The request is malformed.")


def handle_permission_denied(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_response(
        request, 403, "permission_denied", str(exception) or "You do not have permission to do this."
    )


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_response(request, 404, "not_found", NOT_FOUND_MESSAGE)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    _delete_partial_upload(request)
    # Django calls this view inside its `except` block, so `sys.exception()` is the unhandled error.
    if failure := classify_error(sys.exception()):
        status = 507 if failure == InfrastructureFailure.FULL_DISK else 503
        return render_error_response(request, status, failure.name.lower(), failure.message_with_hint)
    return render_error_response(
        request, 500, "server_error", "An internal error occurred. See the server's log for details."
    )


def _delete_partial_upload(request: HttpRequest) -> None:
    # After an exception Django does not delete a partially received upload, and the disk may be full.
    for handler in request.upload_handlers:
        with suppress(OSError):
            handler.upload_interrupted()
