"""Query parameters that the result pages share with the API."""

from dataclasses import asdict, fields
from typing import Any

from rest_framework import serializers

from accounts.rest.fields import CommaSeparatedListField
from accounts.rest.serializers import Serializer
from datasets.models import Dataset
from linkage.exceptions import quote_value
from linkage.results.metrics import PRECISION_AT_1
from linkage.results.options import DEFAULT_OPTIONS, MAX_K, OPTION_CHOICES, EvaluationOptions
from linkage.results.runs import COST_LABELS
from linkage.results.table_formats import RENDERERS
from solutions.services.comparison import Comparison, compare_solutions


class ConventionsQuerySerializer(Serializer):
    direction = serializers.ChoiceField(list(OPTION_CHOICES["direction"].items()), required=False)
    candidates = serializers.ChoiceField(list(OPTION_CHOICES["candidates"].items()), required=False)
    ties = serializers.ChoiceField(list(OPTION_CHOICES["ties"].items()), required=False)
    k = serializers.IntegerField(
        min_value=1, max_value=MAX_K, required=False, help_text="Adds hits and hit-precision at this cutoff."
    )
    auc = serializers.BooleanField(default=False)
    with_suggested = serializers.BooleanField(
        default=False,
        help_text="Count pairs that a solution suggested as test pairs. This inflates its metrics.",
    )


class MetricsQuerySerializer(ConventionsQuerySerializer):
    split = serializers.CharField(required=False, help_text="The split to evaluate on, or `none`.")
    truth_version = serializers.IntegerField(
        min_value=1, required=False, help_text="Defaults to the latest version."
    )


class ComparisonQuerySerializer(MetricsQuerySerializer):
    solutions = CommaSeparatedListField(
        child=serializers.UUIDField(), required=False, max_length=100, help_text="Defaults to all solutions."
    )


class DefaultOptionsQuerySerializer(Serializer):
    """The query of a route that supports only some evaluation options, and rejects the others."""

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        defaults = asdict(DEFAULT_OPTIONS)
        for name in ComparisonQuerySerializer().fields.keys() - self.fields.keys():
            value = self.initial_data.get(name)
            if value and value.lower() != str(defaults.get(name) or "false"):
                message = f"This route supports only the default of this option, got {quote_value(value)}."
                raise serializers.ValidationError({name: message})
        return data


class RunsQuerySerializer(ConventionsQuerySerializer, DefaultOptionsQuerySerializer):
    """The query of aggregated runs, which cover every split at the latest truth version."""


class RunsTableQuerySerializer(RunsQuerySerializer):
    metric = serializers.CharField(
        default=PRECISION_AT_1, help_text="A metric that the options enable, `seconds` or `peak_mb`."
    )
    form = serializers.ChoiceField(list(RENDERERS), default="latex")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        choices = [*build_evaluation_options(data).metrics, *COST_LABELS]
        if data["metric"] not in choices:
            message = f"Must be one of {', '.join(choices)}, got {quote_value(data['metric'])}."
            raise serializers.ValidationError({"metric": message})
        return super().validate(data)


def build_evaluation_options(params: dict[str, Any]) -> EvaluationOptions:
    """Return the evaluation options in `params`, the validated data of a `MetricsQuerySerializer`."""
    names = [field.name for field in fields(EvaluationOptions)]
    return EvaluationOptions(**{name: params[name] for name in names if name in params})


def compare_from_params(dataset: Dataset, params: dict[str, Any]) -> Comparison:
    """Compare the solutions selected by `params`, the validated data of a `ComparisonQuerySerializer`."""
    return compare_solutions(
        dataset,
        params.get("split"),
        params.get("solutions", []),
        params.get("truth_version"),
        build_evaluation_options(params),
    )
