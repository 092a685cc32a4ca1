"""Serializers for uploads, and for the options that control how they are parsed."""

import json
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.rest.serializers import Serializer
from linkage.io.datasets.parts import PARTS
from linkage.io.options import CORRECTION_CHOICES, ROLES

MAX_MAPPING_LENGTH = 50_000


@extend_schema_field(OpenApiTypes.OBJECT)
class StringMappingField(serializers.JSONField):
    """Accept a JSON object of bounded size whose keys and values are printable strings."""

    def to_internal_value(self, data: Any) -> Any:
        mapping = super().to_internal_value(data)
        is_valid = isinstance(mapping, dict) and all(
            isinstance(text, str) and text.isprintable() for item in mapping.items() for text in item
        )
        if not is_valid:
            raise serializers.ValidationError(
                'Must be a JSON object of printable strings, such as {"author": "user.id"}.'
            )
        length = len(json.dumps(mapping))
        if length > MAX_MAPPING_LENGTH:
            raise serializers.ValidationError(
                f"Must be at most {MAX_MAPPING_LENGTH:,} characters of JSON, got {length:,}."
            )
        return mapping


class ColumnsSerializer(Serializer):
    columns = StringMappingField(
        required=False,
        help_text="Maps Linky's COLUMN or FILE:COLUMN to a header, dotted path or column number in the file.",
    )


class TableOptionsSerializer(ColumnsSerializer):
    roles = StringMappingField(
        required=False,
        help_text=f"Maps a file or variable to [NETWORK/]ROLE. The roles are {', '.join(ROLES)}.",
    )
    dates = serializers.ChoiceField(
        CORRECTION_CHOICES["dates"], required=False, help_text="How to parse a date such as 01/02/2024."
    )
    encoding = serializers.ChoiceField(
        CORRECTION_CHOICES["encoding"],
        required=False,
        help_text="The encoding of text files that are not UTF-8.",
    )


class CorrectionsSerializer(TableOptionsSerializer):
    # `Field.source` has the same name, but DRF moves declared fields out of the class namespace.
    source = serializers.CharField(max_length=100, required=False, help_text="The network to link from.")  # type: ignore[assignment]
    target = serializers.CharField(max_length=100, required=False, help_text="The network to link to.")
    pairs_by = serializers.ChoiceField(
        CORRECTION_CHOICES["pairs_by"], required=False, help_text="How the true pairs refer to identities."
    )
    count_from = serializers.IntegerField(
        min_value=0, max_value=1, required=False, help_text="The number of a matrix's first node."
    )


class UploadSerializer(CorrectionsSerializer):
    name = serializers.CharField(max_length=200)
    file = serializers.FileField(help_text="A zip file or a single file, in any supported layout.")
    preview = serializers.BooleanField(
        default=False, help_text="Only parse the upload. A request to `import/` then imports it."
    )
    workspace = serializers.UUIDField(
        required=False, help_text="Defaults to the token's workspace, or else to your private one."
    )


class PartsSerializer(TableOptionsSerializer):
    file = serializers.FileField(help_text="A zip file in the folder format, or a single table.")
    part = serializers.ChoiceField(
        PARTS, required=False, help_text="What a single table contains. A split is named after its file."
    )
