"""Serializers for the pair inspector."""

from typing import Any

from rest_framework import serializers

from accounts.rest.serializers import Serializer
from datasets.api.serializers.identities import IdentitySerializer
from datasets.fields import IdentityIdField
from linkage.methods.method import CONTRIBUTIONS
from viz.services.outcomes import OUTCOME_LIST_NAMES


class SolutionQuerySerializer(Serializer):
    solution = serializers.UUIDField(required=False, help_text="If absent, only the truth is shown.")
    versus = serializers.UUIDField(required=False, help_text="A solution to compare with.")
    split = serializers.CharField(required=False)


class PairQuerySerializer(SolutionQuerySerializer):
    source = IdentityIdField()  # type: ignore[assignment]
    candidate = IdentityIdField(
        required=False, help_text="The id of any target. Defaults to the best candidate."
    )
    links = serializers.ChoiceField(
        ["truth", "solution"], default="truth", help_text="Where the links between neighbours come from."
    )
    printable = serializers.BooleanField(default=False, help_text="Show only non-identifying words.")
    top = serializers.IntegerField(
        min_value=1, max_value=1000, default=3, help_text="The number of candidates to list."
    )


class OutcomesQuerySerializer(SolutionQuerySerializer):
    slice = serializers.CharField(
        required=False, help_text="TRAIT:NUMBER from `why/`, or a slice from `difficulty/`."
    )
    list = serializers.ChoiceField(OUTCOME_LIST_NAMES, required=False)
    source = IdentityIdField(required=False, help_text="The source whose `position` in the list is returned.")  # type: ignore[assignment]


class RankersQuerySerializer(SolutionQuerySerializer):
    target = IdentityIdField()


class PairProposalSerializer(Serializer):
    source = IdentityIdField()  # type: ignore[assignment]
    target = IdentityIdField()
    solution = serializers.UUIDField(required=False, help_text="The solution in which the pair was seen.")


class RankedSerializer(Serializer):
    identity = IdentitySerializer()
    score = serializers.FloatField(allow_null=True, help_text="The original score, distance or rank.")
    rank = serializers.IntegerField(allow_null=True, help_text="Null if the solution does not list the pair.")
    tied = serializers.IntegerField(
        allow_null=True, help_text="The number of candidates with this rank, including this candidate."
    )
    status = serializers.CharField(allow_null=True, help_text="The pair's status in the truth.")
    contributions = serializers.SerializerMethodField(
        help_text="The contributions of profile, content and network to the score, if known."
    )

    def get_contributions(self, row: dict[str, Any]) -> dict[str, float]:
        return {name: row[name] for name in CONTRIBUTIONS if row.get(name) is not None}


class WordSerializer(Serializer):
    word = serializers.CharField()
    count = serializers.IntegerField()


class NeighbourSerializer(Serializer):
    identity = IdentitySerializer()
    community = serializers.IntegerField()
    degree = serializers.IntegerField()
    is_linked = serializers.BooleanField(help_text="Whether it is linked to a neighbour on the other side.")
    twins = serializers.ListField(child=serializers.CharField())


class PanelSerializer(Serializer):
    identity = IdentitySerializer()
    posts = serializers.IntegerField()
    posts_read = serializers.IntegerField()
    words = WordSerializer(many=True)
    neighbours = NeighbourSerializer(many=True)
    edges = serializers.ListField(help_text="Pairs of indices into `neighbours`.")
    linked = serializers.IntegerField(help_text="The number of linked neighbours, including omitted ones.")
    left_out = serializers.IntegerField(help_text="The number of neighbours omitted from `neighbours`.")


class StandingSerializer(Serializer):
    outcome = serializers.CharField(required=False, help_text="`right`, `tied` or `wrong`.")
    rank = serializers.IntegerField(allow_null=True, help_text="The rank of the true match.")
    versus_outcome = serializers.CharField(required=False)
    versus_rank = serializers.IntegerField(allow_null=True)


class PairViewSerializer(Serializer):
    split = serializers.CharField()
    truth_version = serializers.IntegerField()
    role = serializers.CharField(
        help_text="The source's role in the split: `test`, `training` or `untested`."
    )
    standing = StandingSerializer(allow_null=True, help_text="Null unless the source is a test source.")
    listed = serializers.IntegerField(help_text="The length of the source's candidate list.")
    candidates = RankedSerializer(many=True)
    true_matches = RankedSerializer(many=True)
    shown = RankedSerializer(allow_null=True)
    source = PanelSerializer()  # type: ignore[assignment]
    target = PanelSerializer(allow_null=True)


class OutcomeSerializer(StandingSerializer):
    source = IdentitySerializer()  # type: ignore[assignment]
