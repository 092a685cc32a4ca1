"""General-purpose serializer fields."""

import json
import math
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

MAX_PARAMETERS_BYTES = 20_000


class CommaSeparatedListField(serializers.ListField):
    """Accept a list, or its items as comma-separated strings, as a query or a form sends them."""

    def to_internal_value(self, data: Any) -> list[Any]:
        items = [data] if isinstance(data, str) else data
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            items = [part.strip() for item in items for part in item.split(",") if part.strip()]
        return super().to_internal_value(items)


class FiniteFloatField(serializers.FloatField):
    """Accept any float except NaN and the infinities."""

    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value


@extend_schema_field(OpenApiTypes.OBJECT)
class ParametersField(serializers.JSONField):
    """Accept a JSON object of bounded size that both SQLite and PostgreSQL can store."""

    def to_internal_value(self, data: Any) -> Any:
        value = super().to_internal_value(data or {})
        if not isinstance(value, dict):
            raise serializers.ValidationError(
                f'Must be a JSON object such as {{"epochs": 10}}, got {type(value).__name__}.'
            )
        try:
            encoded = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except ValueError:
            raise serializers.ValidationError("Must not contain NaN, Infinity or a lone surrogate.") from None
        if len(encoded) > MAX_PARAMETERS_BYTES:
            raise serializers.ValidationError(
                f"Must be at most {MAX_PARAMETERS_BYTES:,} bytes of JSON, got {len(encoded):,}."
            )
        if b"\\u0000" in encoded:
            raise serializers.ValidationError("Must not contain a NUL character.")
        return value
