"""Serializers for links at a target precision, their audits, the review queue and the rounds of review."""

from rest_framework import serializers

from accounts.rest.fields import FiniteFloatField
from accounts.rest.serializers import Serializer
from datasets.api.serializers.downloads import FormatQuerySerializer
from datasets.api.serializers.identities import IdentitySerializer
from datasets.api.serializers.truth import PairSerializer
from linkage import InputError
from linkage.dataset import PROPOSED, UNSURE
from linkage.results.links import DEFAULT_PRECISION, validate_precision

MAX_BATCH_SIZE = 10_000


class PrecisionSerializer(Serializer):
    precision = FiniteFloatField(
        default=DEFAULT_PRECISION, help_text="The target precision of the predicted links, between 0 and 1."
    )

    def validate_precision(self, precision: float) -> float:
        try:
            validate_precision(precision)
        except InputError as error:
            raise serializers.ValidationError(str(error)) from None
        return precision


class LinksDownloadQuerySerializer(PrecisionSerializer):
    form = serializers.ChoiceField(
        # A TREC file has no columns for the usernames and the status.
        [name for name in FormatQuerySerializer().fields["form"].choices if name != "trec"],  # type: ignore[attr-defined]
        default="csv",
    )


class LinksSerializer(Serializer):
    known = serializers.IntegerField(help_text="Confirmed pairs that were imported or added by a curator.")
    reviewed = serializers.IntegerField(help_text="Confirmed pairs that Linky proposed.")
    predicted = serializers.IntegerField()
    expected_precision = serializers.FloatField(allow_null=True, help_text="Of the predicted links.")
    expected_wrong = serializers.FloatField()
    expected_missed = serializers.FloatField()
    calibration_pairs = serializers.IntegerField(
        allow_null=True, help_text="The held-out pairs used for calibration. Null for a calibrated solution."
    )


class BatchSerializer(Serializer):
    size = serializers.IntegerField(
        min_value=1, max_value=MAX_BATCH_SIZE, default=100, help_text="The number of pairs."
    )


class NewPrecisionAuditSerializer(PrecisionSerializer, BatchSerializer):
    pass


class PrecisionAuditSerializer(Serializer):
    id = serializers.UUIDField()
    created = serializers.DateTimeField()
    truth_version = serializers.IntegerField(
        help_text="The version at which the audited links were selected."
    )
    target_precision = serializers.FloatField()
    expected_precision = serializers.FloatField()
    link_count = serializers.IntegerField()
    sample_size = serializers.IntegerField()
    pending = serializers.IntegerField()
    confirmed = serializers.IntegerField()
    rejected = serializers.IntegerField()
    unsure = serializers.IntegerField()
    measured_precision = serializers.FloatField(allow_null=True)
    interval = serializers.ListField(child=serializers.FloatField(), help_text="The 95% interval.")
    reviews_to_halve = serializers.IntegerField(
        allow_null=True, help_text="The further reviews that would halve the interval, or null if none would."
    )


class RoundSerializer(Serializer):
    round = serializers.IntegerField()
    solution = serializers.UUIDField()
    name = serializers.CharField()
    truth_version = serializers.IntegerField()
    reviews = serializers.IntegerField(help_text="The sources reviewed before this round was trained.")
    training_pairs = serializers.IntegerField()
    held_out_precision_at_1 = serializers.FloatField(allow_null=True)
    links = LinksSerializer(allow_null=True, help_text="Null if the scores cannot be calibrated.")


class QueueQuerySerializer(Serializer):
    status = serializers.ChoiceField([PROPOSED, UNSURE], default=PROPOSED)
    position = serializers.IntegerField(min_value=1, default=1)
    audit = serializers.UUIDField(required=False, help_text="Only the sample of this precision audit.")


class QueueCandidateSerializer(Serializer):
    target = IdentitySerializer()
    score = serializers.FloatField()


class QueueItemSerializer(Serializer):
    truth_version = serializers.IntegerField()
    count = serializers.IntegerField()
    position = serializers.IntegerField()
    pair = PairSerializer(allow_null=True)
    is_audit = serializers.BooleanField(
        help_text="The pair is in an audit's sample, so no score is returned."
    )
    solution = serializers.UUIDField(allow_null=True)
    unit = serializers.CharField(allow_null=True)
    candidates = QueueCandidateSerializer(many=True, help_text="The pair's target, and then its competitors.")
