"""Serializers for datasets."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.api.serializers.splits import SplitSerializer
from datasets.models import Dataset
from datasets.selectors import get_dataset_counts, get_truth_coverage


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    counts = serializers.SerializerMethodField(
        help_text="The numbers of identities, edges and posts on each side, and of true pairs."
    )
    splits = SplitSerializer(many=True, read_only=True)

    class Meta:
        model = Dataset
        fields = [
            "id", "name", "workspace", "state", "synthetic", "counts", "splits", "truth_version", "created",
        ]  # fmt: skip
        read_only_fields = ["workspace", "state", "synthetic", "truth_version"]

    @extend_schema_field(OpenApiTypes.OBJECT)
    def get_counts(self, dataset: Dataset) -> dict[str, Any]:
        return get_dataset_counts(dataset)


class DatasetDetailSerializer(DatasetSerializer):
    networks = serializers.DictField(
        read_only=True, help_text="The signals, attributes and degree distribution of each side."
    )
    truth = serializers.SerializerMethodField(
        help_text="The number of pairs with each status, and of the identities that they cover."
    )
    notes = serializers.ListField(child=serializers.CharField(), read_only=True)
    report = serializers.DictField(
        read_only=True, help_text="How the files were parsed, and what was skipped."
    )

    class Meta(DatasetSerializer.Meta):
        fields = [
            *DatasetSerializer.Meta.fields,
            "networks", "truth", "notes", "report", "revision", "stored_bytes",
        ]  # fmt: skip
        read_only_fields = [*DatasetSerializer.Meta.read_only_fields, "revision", "stored_bytes"]

    @extend_schema_field(OpenApiTypes.OBJECT)
    def get_truth(self, dataset: Dataset) -> dict[str, Any]:
        return get_truth_coverage(dataset)


class DatasetQuerySerializer(Serializer):
    workspace = serializers.UUIDField(required=False)
