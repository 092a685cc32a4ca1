"""Serializers for ground-truth pairs and their versions."""

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.api.serializers.identities import IdentitySerializer
from datasets.fields import IdentityIdField
from datasets.models import Pair, TruthVersion
from datasets.models.truth import STATUSES
from linkage.dataset import CONFIRMED


class PairSerializer(serializers.ModelSerializer[Pair]):
    source = serializers.CharField(source="source.id")  # type: ignore[assignment]
    target = serializers.CharField(source="target.id")
    source_profile = IdentitySerializer(source="source")
    target_profile = IdentitySerializer(source="target")
    in_conflict = serializers.BooleanField(help_text="Whether one of its identities is also in another pair.")

    class Meta:
        model = Pair
        fields = [
            "source", "target", "status", "origin", "origin_id", "reason", "decided_by", "version",
            "in_conflict", "source_profile", "target_profile",
        ]  # fmt: skip


class TruthQuerySerializer(Serializer):
    status = serializers.ChoiceField(STATUSES, required=False)
    conflicts = serializers.BooleanField(default=False, help_text="List only pairs that share an identity.")


class DecisionSerializer(Serializer):
    source = IdentityIdField()  # type: ignore[assignment]
    target = IdentityIdField()
    status = serializers.ChoiceField(
        STATUSES, default=CONFIRMED, allow_null=True, help_text="Null removes the pair."
    )
    reason = serializers.CharField(max_length=2000, required=False, allow_blank=True)


class BaseVersionSerializer(Serializer):
    base_version = serializers.IntegerField(
        min_value=1,
        required=False,
        help_text="The last truth version seen. A pair that changed after it causes 409 `stale_edit`.",
    )


class DecisionsSerializer(BaseVersionSerializer):
    pairs = serializers.ListField(child=DecisionSerializer(), min_length=1, max_length=1000)


class ChangedSerializer(Serializer):
    truth_version = serializers.IntegerField()
    changed = serializers.IntegerField()


class TruthUploadSerializer(Serializer):
    file = serializers.FileField(
        help_text="A table with the columns source and target, and optionally status, origin and reason."
    )
    replace = serializers.BooleanField(default=False, help_text="Remove the pairs that are not in the table.")


class VersionQuerySerializer(Serializer):
    version = serializers.IntegerField(
        min_value=1, required=False, help_text="Defaults to the latest version."
    )


class VersionSerializer(serializers.ModelSerializer[TruthVersion]):
    class Meta:
        model = TruthVersion
        fields = ["number", "created", "author", "summary", "changes"]


class DifferenceSerializer(Serializer):
    source = serializers.CharField(source="source.id")  # type: ignore[assignment]
    target = serializers.CharField(source="target.id")
    status_before = serializers.CharField(allow_null=True)
    status = serializers.CharField(allow_null=True)
    reason_before = serializers.CharField(allow_null=True)
    reason = serializers.CharField(allow_null=True)
