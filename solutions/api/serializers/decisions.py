"""Serializers for a solution's link decisions at a threshold."""

from rest_framework import serializers

from accounts.rest.fields import FiniteFloatField
from accounts.rest.serializers import Serializer
from linkage.results.decisions import DECISION_RULES
from solutions.query_params import DefaultOptionsQuerySerializer


class DecisionQuerySerializer(DefaultOptionsQuerySerializer):
    split = serializers.CharField(required=False)
    rule = serializers.ChoiceField(list(DECISION_RULES.items()), default="best")
    threshold = FiniteFloatField(
        required=False,
        help_text="Without it, the metrics are those of the best F1, and the download has no threshold.",
    )


class PointSerializer(Serializer):
    threshold = serializers.FloatField()
    true = serializers.IntegerField()
    false = serializers.IntegerField()
    unknown = serializers.IntegerField(
        help_text="Linked pairs that the truth neither confirms nor contradicts."
    )
    precision = serializers.FloatField(allow_null=True)
    recall = serializers.FloatField()
    f1 = serializers.FloatField()


class DecisionsSerializer(Serializer):
    rule = serializers.CharField()
    split = serializers.CharField()
    truth_version = serializers.IntegerField()
    test_pairs = serializers.IntegerField()
    curve = PointSerializer(many=True)
    best = PointSerializer(allow_null=True)
    chosen = PointSerializer(allow_null=True)
    linked = serializers.IntegerField(help_text="The number of rows of the download at the chosen threshold.")
    rejected = serializers.IntegerField(
        help_text="The false positives that are rejected, and so not downloaded."
    )
    calibration = serializers.DictField(allow_null=True, help_text="Null unless all scores are in [0, 1].")
