"""Serializers for pair evidence, performance slices, dataset difficulty and disagreements."""

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.api.serializers.identities import IdentitySerializer
from datasets.fields import IdentityIdField
from viz.api.serializers.inspector import SolutionQuerySerializer


class EvidenceQuerySerializer(Serializer):
    source = IdentityIdField()  # type: ignore[assignment]
    target = IdentityIdField()


class SplitQuerySerializer(Serializer):
    split = serializers.CharField(required=False)


class SlicesQuerySerializer(SolutionQuerySerializer):
    printable = serializers.BooleanField(default=False, help_text="Replace attribute values with numbers.")


class SignalSerializer(Serializer):
    signal = serializers.CharField()
    title = serializers.CharField()
    meaning = serializers.CharField()
    similarity = serializers.FloatField(
        allow_null=True, help_text="Null if either identity lacks the signal."
    )
    percentile = serializers.FloatField(
        allow_null=True, help_text="The fraction of non-matching pairs with a lower similarity."
    )


class EvidenceSerializer(Serializer):
    signals = SignalSerializer(many=True)
    bio_words = serializers.ListField(child=serializers.CharField(), help_text="Words that both bios use.")


class ReasonsSerializer(Serializer):
    about = serializers.CharField()
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="The number of test sources in each outcome list."
    )
    p = serializers.FloatField(
        required=False, help_text="The p-value of the difference in Prec@1, uncorrected."
    )
    test = serializers.CharField(required=False, help_text="The name of the test that gave `p`.")
    precisions = serializers.ListField(child=serializers.FloatField(), help_text="Each solution's Prec@1.")
    agreement = serializers.ListField(
        required=False,
        help_text="Counts by outcome (right, tied, wrong): `solution` in rows, `versus` in columns.",
    )
    slices = serializers.ListField(child=serializers.DictField())
    differing = serializers.ListField(child=serializers.DictField(), required=False)
    associations = serializers.ListField(child=serializers.DictField())


class DifficultySerializer(Serializer):
    total = serializers.IntegerField()
    kinds = serializers.ListField(child=serializers.DictField())
    ceiling = serializers.FloatField(allow_null=True)


class DisagreementSerializer(Serializer):
    source = IdentitySerializer()  # type: ignore[assignment]
    target = IdentitySerializer()
    true_target = IdentitySerializer()
    solutions = serializers.IntegerField(help_text="The number of solutions that are confident of the pair.")
    is_proposed = serializers.BooleanField(help_text="Whether the pair awaits a curator's review.")
    origin_id = serializers.UUIDField(help_text="The id of the first of those solutions.")
