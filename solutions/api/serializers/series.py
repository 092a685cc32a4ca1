"""Serializers for series of runs and their aggregated metrics."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from accounts.rest.fields import CommaSeparatedListField, ParametersField
from accounts.rest.serializers import Serializer
from datasets.api.serializers.jobs import AcceptedSerializer
from datasets.api.serializers.splits import DrawSerializer
from linkage import METHODS
from linkage.results.runs import COST_LABELS, RunGroup
from linkage.splitting import MAX_SPLITS


class SeriesSerializer(DrawSerializer):
    method = serializers.ChoiceField(list(METHODS))
    parameters = ParametersField(required=False)
    grid = ParametersField(
        required=False, help_text="A list of values by parameter name. The method runs with each combination."
    )
    splits = serializers.ListField(child=serializers.CharField(), required=False, max_length=MAX_SPLITS)
    method_seeds = CommaSeparatedListField(
        child=serializers.IntegerField(),
        required=False,
        max_length=100,
        help_text="The method runs once with each seed on each split.",
    )


class SeriesAcceptedSerializer(Serializer):
    detail = serializers.CharField(help_text="A sentence that states how many runs were started.")
    runs = AcceptedSerializer(many=True, help_text="The new runs. Runs that already exist are skipped.")


class GroupSerializer(Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    dataset = serializers.CharField()
    share = serializers.FloatField()
    family = serializers.CharField(help_text="The group of splits, such as `20%`, `5 folds` or `given 20%`.")
    runs = serializers.ListField(child=serializers.DictField())
    missing = serializers.ListField(
        child=serializers.CharField(), help_text="The splits on which only other groups have runs."
    )
    mean = serializers.DictField(child=serializers.FloatField())
    spread = serializers.DictField(child=serializers.FloatField(allow_null=True))
    lower_bounds = serializers.ListField(
        child=serializers.CharField(), help_text="The metrics whose mean is only a lower bound."
    )
    costs = serializers.DictField(
        child=serializers.DictField(child=serializers.FloatField(allow_null=True)),
        help_text="The `mean` and `spread` of `seconds` and of `peak_mb`, if a run reports them.",
    )

    def to_representation(self, group: RunGroup) -> dict[str, Any]:
        cells = {metric: group.compute_cell(metric) for metric in self.context["metrics"]}
        costs = {key: group.compute_cell(key) for key in COST_LABELS}
        return {
            **asdict(group),
            "runs": [
                {"split": run.split, "seed": run.seed, "metrics": run.metrics, **run.costs}
                for run in group.runs
            ],
            "mean": {metric: cell.value for metric, cell in cells.items()},
            "spread": {metric: cell.spread for metric, cell in cells.items()},
            "lower_bounds": [metric for metric, cell in cells.items() if cell.is_lower_bound],
            "costs": {
                key: {"mean": cell.value, "spread": cell.spread}
                for key, cell in costs.items()
                if not cell.placeholder
            },
        }


class GroupsSerializer(Serializer):
    groups = GroupSerializer(many=True)
    about = serializers.CharField()
