"""Serializers for training and test splits."""

from rest_framework import serializers

from accounts.rest.fields import CommaSeparatedListField, FiniteFloatField
from accounts.rest.serializers import Serializer
from datasets.models import Split
from linkage.splitting import MAX_SPLITS


class SplitSerializer(serializers.ModelSerializer[Split]):
    class Meta:
        model = Split
        fields = ["id", "name", "share", "training_pairs", "listed_test_pairs"]


class DrawSerializer(Serializer):
    shares = CommaSeparatedListField(
        child=FiniteFloatField(),
        required=False,
        max_length=MAX_SPLITS,
        help_text="Fractions of the true pairs to train on, such as 0.2.",
    )
    folds = serializers.IntegerField(
        min_value=2,
        max_value=MAX_SPLITS,
        required=False,
        help_text="The number of folds, instead of `shares`.",
    )
    repeats = serializers.IntegerField(min_value=1, max_value=MAX_SPLITS, default=1)
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    validation_of = serializers.CharField(
        required=False,
        help_text="Instead of `shares` or `folds`: a split NAME. Adds NAME-valid, which tests on its "
        "validation pairs and trains on its other training pairs.",
    )


class DrawnSerializer(Serializer):
    splits = SplitSerializer(many=True)


class SplitDeletionQuerySerializer(Serializer):
    with_solutions = serializers.BooleanField(
        default=False, help_text="Also delete the solutions that trained on the split."
    )
