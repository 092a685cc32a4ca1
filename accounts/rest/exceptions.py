"""Conversion of exceptions to the API's error format: `{"code", "detail", "fields"}`."""

from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from accounts.rest.serializers import Serializer
from linkage.exceptions import InputError

NOT_FOUND_MESSAGE = (
    "This resource does not exist, or it belongs to a workspace of which you are not a member."
)


class ErrorSerializer(Serializer):
    code = serializers.CharField(
        help_text="A machine-readable code, such as `invalid`, `not_found` or `over_quota`."
    )
    detail = serializers.CharField(help_text="A human-readable message.")

    def get_fields(self) -> dict[str, Any]:
        # `fields` cannot be declared as a class attribute, because `Serializer` has a property of that name.
        field_errors = serializers.DictField(
            child=serializers.CharField(), help_text="The error message of each invalid field."
        )
        return {**super().get_fields(), "fields": field_errors}


def build_error_body(code: str, detail: str, fields: dict[str, str] | None = None) -> dict[str, Any]:
    """Return the JSON body of an error response. `fields` maps field names to messages."""
    field_errors = {name: _replace_surrogates(message) for name, message in (fields or {}).items()}
    return {"code": code, "detail": _replace_surrogates(detail), "fields": field_errors}


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return the response for `error`, or None if it is unexpected and Django should handle it."""
    if isinstance(error, InputError):
        body = build_error_body(getattr(error, "code", "invalid"), str(error))
        return Response(body, status=getattr(error, "status", 400))
    # A row or a file can be deleted between the permission check and its use.
    if isinstance(error, Http404 | ObjectDoesNotExist):
        return Response(build_error_body("not_found", NOT_FOUND_MESSAGE), status=404)
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        response.data = _build_validation_error_body(error)
    else:
        response.data = build_error_body(response.data["detail"].code, str(response.data["detail"]))
    return response


def _build_validation_error_body(error: exceptions.ValidationError) -> dict[str, Any]:
    errors = error.detail if isinstance(error.detail, dict) else {"non_field_errors": error.detail}
    fields = {str(name): _flatten_errors(messages) for name, messages in errors.items()}
    non_field_message = fields.pop("non_field_errors", "")
    return build_error_body("invalid", f"{non_field_message} {_flatten_errors(fields)}".strip(), fields)


def _flatten_errors(errors: object) -> str:
    """Join DRF's nested dictionaries and lists of messages into one string."""
    if isinstance(errors, dict):
        return " ".join(f"{name}: {_flatten_errors(nested)}" for name, nested in errors.items())
    if isinstance(errors, list):
        return " ".join(_flatten_errors(nested) for nested in errors if nested)
    return str(errors)


def _replace_surrogates(message: str) -> str:
    """Make `message` encodable as UTF-8. It may quote JSON input that contains a lone surrogate."""
    return message.encode(errors="replace").decode()
