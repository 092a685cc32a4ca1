"""Query parameters that select the format of a download."""

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from linkage.io.formats.registry import DATASET_FORMATS, WRITERS


class FormatQuerySerializer(Serializer):
    form = serializers.ChoiceField(
        list(WRITERS), default="csv", help_text="The file format. xlsx stores long ids as text."
    )


class DatasetFormatQuerySerializer(Serializer):
    form = serializers.ChoiceField(
        DATASET_FORMATS, default="csv", help_text="The format of the tables in the zip file."
    )
