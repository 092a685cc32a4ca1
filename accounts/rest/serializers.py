"""The base class of serializers that have no model."""

from typing import Any

from rest_framework import serializers

Serializer = serializers.Serializer[Any]
