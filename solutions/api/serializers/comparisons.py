"""Serializers for comparing and combining solutions."""

from typing import Any

from rest_framework import serializers

from accounts.rest.fields import CommaSeparatedListField
from accounts.rest.serializers import Serializer
from linkage.results.table_formats import RENDERERS
from solutions.api.serializers.solutions import ScoredSolutionSerializer, serialize_scored_solutions
from solutions.query_params import ComparisonQuerySerializer
from solutions.services.comparison import Comparison


class ComparisonTableQuerySerializer(ComparisonQuerySerializer):
    form = serializers.ChoiceField(list(RENDERERS), default="latex")
    intervals = serializers.BooleanField(default=False)


class PairedTestSerializer(Serializer):
    one = serializers.UUIDField()
    other = serializers.UUIDField()
    metric = serializers.CharField()
    difference = serializers.FloatField()
    p = serializers.FloatField()
    p_holm = serializers.FloatField(help_text="Holm-corrected over all pairs of solutions, for this metric.")
    is_real = serializers.BooleanField()


class ComparisonSerializer(Serializer):
    solutions = ScoredSolutionSerializer(many=True)
    differences = PairedTestSerializer(many=True)
    ceiling = serializers.FloatField(
        allow_null=True, help_text="The prec@1 of an oracle that picks the best solution for each source."
    )

    def to_representation(self, comparison: Comparison) -> dict[str, Any]:
        solution_ids = [solution.pk for solution in comparison.solutions]
        differences = [
            {
                **difference._asdict(),
                "one": solution_ids[difference.one],
                "other": solution_ids[difference.other],
                "is_real": difference.is_real,
            }
            for difference in comparison.differences
        ]
        return {
            "solutions": serialize_scored_solutions(comparison.solutions, comparison.summaries),
            "differences": differences,
            "ceiling": comparison.oracle_precision,
        }


class CombinationSerializer(Serializer):
    solutions = CommaSeparatedListField(child=serializers.UUIDField(), max_length=20, default=list)
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
