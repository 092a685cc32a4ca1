"""Serializers for analyses, their types and their tables."""

from typing import Any

from rest_framework import serializers

from accounts.rest.fields import ParametersField
from accounts.rest.serializers import Serializer
from datasets.models import Identity
from linkage.analyses import ANALYSES
from viz.models import Analysis


class AnalysisKindSerializer(Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    uses_links = serializers.BooleanField()
    parameters = serializers.ListField(child=serializers.DictField())


class NewAnalysisSerializer(Serializer):
    kind = serializers.ChoiceField(list(ANALYSES))
    parameters = ParametersField(
        required=False, help_text="Any of the parameters that `analysis-kinds/` lists."
    )
    solution = serializers.UUIDField(
        required=False, allow_null=True, help_text="A solution whose links are used instead of the truth."
    )


class AnalysisSerializer(serializers.ModelSerializer[Analysis]):
    class Meta:
        model = Analysis
        fields = [
            "id",
            "dataset",
            "kind",
            "parameters",
            "solution",
            "is_ready",
            "is_stale",
            "rerun_count",
            "rerun_reason",
            "truth_version",
            "created",
        ]


class ReportSerializer(AnalysisSerializer):
    report = serializers.DictField(
        allow_null=True, help_text="Figures, notes, tables and charts. Null until the analysis is ready."
    )

    class Meta(AnalysisSerializer.Meta):
        fields = [*AnalysisSerializer.Meta.fields, "report"]


class AnalysisRowSerializer(Serializer):
    """A row of an analysis table. It has one further field for each of the table's columns."""

    id = serializers.CharField(required=False)

    def to_representation(self, row: dict[str, Any]) -> dict[str, Any]:
        return {column: cell.id if isinstance(cell, Identity) else cell for column, cell in row.items()}
