"""Serializers for background jobs."""

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.models import Job


class JobSerializer(serializers.ModelSerializer[Job]):
    progress = serializers.FloatField(help_text="The completed fraction, from 0 to 1.")
    workspace = serializers.UUIDField(source="workspace_id", allow_null=True, help_text="Null for a guest.")

    class Meta:
        model = Job
        fields = [
            "id", "kind", "title", "state", "progress", "activity", "error", "outcome",
            "workspace", "dataset", "subject_id", "created", "started", "finished",
        ]  # fmt: skip


class JobQuerySerializer(Serializer):
    workspace = serializers.UUIDField(required=False)
    dataset = serializers.UUIDField(required=False)
    state = serializers.ChoiceField(Job.State.choices, required=False)


class JobScopeSerializer(Serializer):
    series = serializers.BooleanField(default=False, help_text="Apply this to the job's whole series.")


class AcceptedSerializer(Serializer):
    id = serializers.UUIDField(help_text="The object that the job creates, or else the job's dataset.")
    job = serializers.UUIDField()
