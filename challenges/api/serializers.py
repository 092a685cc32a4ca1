"""Serializers for challenges. Only `OrganizerChallengeSerializer` names anything of the workspace."""

import re
from dataclasses import fields
from typing import Any

from rest_framework import serializers

from accounts.rest.fields import FiniteFloatField
from accounts.rest.serializers import Serializer
from accounts.services.workspaces import DEFAULT_INVITATION_DAYS, MAX_INVITATION_DAYS
from challenges.labels import PRIVATE, PUBLIC
from challenges.models import Challenge, Participant, Submission
from challenges.selectors import get_allowance
from linkage.exceptions import quote_value
from linkage.io.options import SolutionOptions
from linkage.results.options import MAX_K, OPTION_CHOICES
from solutions.api.serializers.solutions import NewSolutionSerializer

MAX_INVITATION_USES = 1000
_METRIC_PATTERN = re.compile(r"prec@1|mrr|auc|(?:hits|hit-precision)@([1-9][0-9]{0,5})")
# With best-case ties, a submission that gives every pair the same score would be perfect.
CONVENTION_CHOICES = OPTION_CHOICES | {
    "ties": {name: label for name, label in OPTION_CHOICES["ties"].items() if name != "best"}
}


class ChallengeSettingsSerializer(serializers.ModelSerializer[Challenge]):
    class Meta:
        model = Challenge
        fields = ["name", "description", "opens", "closes", "daily_limit", "total_limit"]


class ChallengeUpdateSerializer(ChallengeSettingsSerializer):
    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        fixed_names = NewChallengeSerializer().fields.keys() - self.fields.keys()
        if errors := dict.fromkeys(sorted(fixed_names & self.initial_data.keys()), "This field is fixed."):
            raise serializers.ValidationError(errors)
        return data


class NewChallengeSerializer(ChallengeSettingsSerializer):
    split = serializers.CharField(required=False, help_text="Defaults to the dataset's only split.")
    metric = serializers.CharField(required=False, help_text="prec@1, mrr, hits@K, hit-precision@K or auc.")
    direction = serializers.ChoiceField(list(CONVENTION_CHOICES["direction"].items()), required=False)
    candidates = serializers.ChoiceField(list(CONVENTION_CHOICES["candidates"].items()), required=False)
    ties = serializers.ChoiceField(list(CONVENTION_CHOICES["ties"].items()), required=False)
    public_fraction = FiniteFloatField(
        min_value=0.05, max_value=0.95, required=False, help_text="The fraction of public test sources."
    )

    class Meta(ChallengeSettingsSerializer.Meta):
        fields = [
            *ChallengeSettingsSerializer.Meta.fields,
            "split", "metric", "direction", "candidates", "ties", "with_suggested", "public_fraction",
        ]  # fmt: skip

    def validate_metric(self, metric: str) -> str:
        match = _METRIC_PATTERN.fullmatch(metric)
        if not match or int(match[1] or 1) > MAX_K:
            raise serializers.ValidationError(
                f"Must be prec@1, mrr, auc, hits@K or hit-precision@K with K in [1, {MAX_K}], "
                f"got {quote_value(metric)}."
            )
        return metric


class ChallengeSerializer(serializers.ModelSerializer[Challenge]):
    state = serializers.ChoiceField(Challenge.State.choices)
    conventions = serializers.ListField(child=serializers.CharField(), source="options.labels")

    class Meta:
        model = Challenge
        fields = [
            "id", *ChallengeSettingsSerializer.Meta.fields,
            "state", "metric", "conventions", "public_fraction", "data_changed", "created",
        ]  # fmt: skip


class OrganizerChallengeSerializer(ChallengeSerializer):
    """A challenge. Participants do not receive `dataset`, `split`, `truth_version` and `key_columns`."""

    dataset = serializers.UUIDField(source="dataset_id", required=False)
    split = serializers.CharField(required=False)
    truth_version = serializers.IntegerField(required=False)
    key_columns = serializers.DictField(required=False, help_text="The withheld attributes, by side.")

    class Meta(ChallengeSerializer.Meta):
        fields = [*ChallengeSerializer.Meta.fields, "dataset", "split", "truth_version", "key_columns"]


class ChallengeInvitationSerializer(Serializer):
    id = serializers.UUIDField(source="pk", read_only=True)
    days = serializers.IntegerField(
        min_value=1, max_value=MAX_INVITATION_DAYS, default=DEFAULT_INVITATION_DAYS, write_only=True
    )
    uses = serializers.IntegerField(
        min_value=1,
        max_value=MAX_INVITATION_USES,
        default=1,
        write_only=True,
        help_text="The number of participants that the link admits.",
    )
    remaining_uses = serializers.IntegerField(read_only=True)
    expires = serializers.DateTimeField(source="invitation.expires", read_only=True)


class NewChallengeInvitationSerializer(ChallengeInvitationSerializer):
    url = serializers.CharField(help_text="The link, which only this response contains.")


class TeamSerializer(serializers.ModelSerializer[Participant]):
    selected_submission = serializers.UUIDField(
        source="selected_submission_id",
        allow_null=True,
        help_text="The submission to rank. If null, it is the one with the best public score.",
    )

    class Meta:
        model = Participant
        fields = ["team", "selected_submission"]


class ParticipantSerializer(TeamSerializer):
    researcher = serializers.CharField()
    remaining_submissions = serializers.SerializerMethodField()

    class Meta(TeamSerializer.Meta):
        fields = ["id", "researcher", *TeamSerializer.Meta.fields, "remaining_submissions", "created"]

    def get_remaining_submissions(self, participant: Participant) -> dict[str, int]:
        return get_allowance(participant)._asdict()


class NewSubmissionSerializer(NewSolutionSerializer):
    file = serializers.FileField(
        help_text="A solution in any format, with the ids of the challenge's download."
    )

    def get_fields(self) -> dict[str, Any]:
        names = {"name", "file", "description", "link", *(field.name for field in fields(SolutionOptions))}
        return {name: field for name, field in super().get_fields().items() if name in names}


class SubmissionSerializer(serializers.ModelSerializer[Submission]):
    team = serializers.CharField(source="participant.team")
    researcher = serializers.CharField(source="participant.researcher")
    state = serializers.ChoiceField(Submission.State.choices)
    public_score = serializers.FloatField(allow_null=True)
    error = serializers.CharField(allow_blank=True)

    class Meta:
        model = Submission
        fields = ["id", "name", "team", "researcher", "state", "public_score", "error", "job", "created"]


class LeaderboardRowSerializer(Serializer):
    rank = serializers.IntegerField()
    team = serializers.CharField(source="entry.participant.team")
    score = serializers.FloatField()
    interval = serializers.ListField(child=serializers.FloatField(), help_text="The 95% confidence interval.")
    better_than = serializers.ListField(
        child=serializers.CharField(), help_text="The teams whose score is significantly lower."
    )
    submitted = serializers.DateTimeField(source="entry.created")


class LeaderboardSerializer(Serializer):
    part = serializers.ChoiceField([PUBLIC, PRIVATE], help_text="`private` once the challenge has closed.")
    metric = serializers.CharField()
    results = LeaderboardRowSerializer(many=True, source="rows")
