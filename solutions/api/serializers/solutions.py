"""Serializers for solutions and for the built-in methods."""

from typing import Any

from django.core.files import File
from django.core.validators import URLValidator
from rest_framework import serializers

from accounts.rest.fields import FiniteFloatField, ParametersField
from accounts.rest.serializers import Serializer
from datasets.api.serializers.downloads import FormatQuerySerializer
from datasets.api.serializers.imports import ColumnsSerializer
from linkage import METHODS
from linkage.io.options import SOLUTION_CHOICES
from linkage.io.solutions.training import MAX_SIDECAR_BYTES, parse_training_record
from linkage.results.runs import BYTES_PER_MB
from linkage.training_record import TrainingRecord
from solutions.models import Solution
from solutions.query_params import MetricsQuerySerializer


class DescriptionSerializer(Serializer):
    name = serializers.CharField(max_length=200)
    description = serializers.CharField(max_length=5000, required=False, allow_blank=True)
    link = serializers.CharField(
        max_length=500, required=False, allow_blank=True, validators=[URLValidator(["http", "https"])]
    )
    method_name = serializers.CharField(
        max_length=200,
        required=False,
        allow_blank=True,
        help_text="Runs with the same method name and variant are averaged.",
    )
    variant = serializers.CharField(max_length=200, required=False, allow_blank=True)
    seed = serializers.IntegerField(min_value=-(2**53), max_value=2**53, required=False, allow_null=True)


class NewSolutionSerializer(DescriptionSerializer, ColumnsSerializer):
    file = serializers.FileField(
        required=False, help_text="A table, a TREC run, a score matrix or two embeddings."
    )
    training = serializers.FileField(
        required=False, help_text="The FILE.training.json that `linky link` wrote beside `file`."
    )
    method = serializers.ChoiceField(
        list(METHODS), required=False, help_text="The method to run, instead of uploading `file`."
    )
    split = serializers.CharField(
        required=False,
        help_text="The split that the solution trained on, `none`, or `all-confirmed`. "
        "Defaults to the split with the pairs in `training`, or else to the dataset's only split.",
    )
    parameters = ParametersField(
        required=False, help_text="The parameters of `method`. With `file`, they are only recorded."
    )
    lower_is_better = serializers.BooleanField(default=False, help_text="The file's scores are distances.")
    order = serializers.ChoiceField(list(SOLUTION_CHOICES["order"].items()), required=False)
    rows = serializers.ChoiceField(list(SOLUTION_CHOICES["rows"].items()), required=False)
    cells = serializers.ChoiceField(list(SOLUTION_CHOICES["cells"].items()), required=False)
    similarity = serializers.ChoiceField(list(SOLUTION_CHOICES["similarity"].items()), required=False)
    variable = serializers.CharField(
        max_length=200, required=False, help_text="The name of the score matrix or of the source embedding."
    )
    seconds = FiniteFloatField(
        min_value=0, max_value=1e9, required=False, help_text="With `file`: the duration of the run."
    )
    peak_mb = FiniteFloatField(
        min_value=0, max_value=1e9, required=False, help_text="With `file`: its peak memory, in megabytes."
    )

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        run = {}
        if "seconds" in data:
            run["seconds"] = data.pop("seconds")
        if "peak_mb" in data:
            run["peak_bytes"] = round(data.pop("peak_mb") * BYTES_PER_MB)
        if run and data.get("method"):
            raise serializers.ValidationError("seconds and peak_mb require file. A method's are measured.")
        return super().validate(data | {"run": run} if run else data)

    def validate_training(self, file: File[Any]) -> TrainingRecord:
        return parse_training_record(file.read(MAX_SIDECAR_BYTES + 1), str(file.name))


class SolutionDownloadQuerySerializer(FormatQuerySerializer):
    with_training = serializers.BooleanField(
        default=False, help_text="Return a zip that also has the record of the solution's training pairs."
    )


class ResultsQuerySerializer(FormatQuerySerializer, MetricsQuerySerializer):
    pass


class SolutionSerializer(serializers.ModelSerializer[Solution]):
    class Meta:
        model = Solution
        fields = [
            "id", "dataset", "name", "description", "link", "method", "parameters", "trained_on",
            "is_trained_on_all", "held_out_estimate",
            "method_name", "variant", "seed", "is_ready", "measure", "rows", "run", "report", "created",
        ]  # fmt: skip


class ScoredSolutionSerializer(SolutionSerializer):
    """A solution with its evaluation. Until it is ready, `metrics` is empty and later fields are absent."""

    metrics = serializers.DictField(
        child=serializers.FloatField(), help_text="prec@1, mrr, hits@3, hits@5 and hits@10."
    )
    split = serializers.CharField(required=False)
    truth_version = serializers.IntegerField(required=False)
    stale = serializers.BooleanField(required=False, help_text="The truth has changed, and rescoring is due.")
    with_suggested = serializers.BooleanField(required=False)
    intervals = serializers.DictField(required=False, help_text="The 95% confidence interval of each metric.")
    conventions = serializers.ListField(child=serializers.CharField(), required=False)
    caveats = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Notes on metrics that are not exact."
    )
    total = serializers.IntegerField(required=False, help_text="The number of test sources.")
    answered = serializers.IntegerField(
        required=False, help_text="The number of test sources with a candidate."
    )
    test_pairs = serializers.IntegerField(required=False)
    depth = serializers.IntegerField(required=False, help_text="The median length of the candidate lists.")
    lower_bounds = serializers.ListField(child=serializers.CharField(), required=False)
    overlapping = serializers.IntegerField(
        required=False, help_text="Pairs excluded because they share an identity with a training pair."
    )
    suggested = serializers.IntegerField(
        required=False, help_text="Pairs excluded because a solution suggested them."
    )
    rejected_training = serializers.IntegerField(
        required=False, help_text="Training pairs that have since been rejected."
    )

    class Meta(SolutionSerializer.Meta):
        fields = [
            *SolutionSerializer.Meta.fields, "metrics", "split", "truth_version", "stale", "with_suggested",
            "total", "answered", "test_pairs", "depth", "lower_bounds", "overlapping", "suggested",
            "rejected_training", "intervals", "conventions", "caveats",
        ]  # fmt: skip


class ProposalSerializer(Serializer):
    most = serializers.IntegerField(min_value=1, max_value=10_000, default=100)


class MethodSerializer(Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    needs = serializers.ListField(child=serializers.CharField())
    parameters = serializers.ListField(child=serializers.DictField())


def serialize_scored_solutions(
    solutions: list[Solution], summaries: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Merge each of `solutions` with its metric summary, in the form of `ScoredSolutionSerializer`."""
    return [
        {**SolutionSerializer(solution).data, **summary}
        for solution, summary in zip(solutions, summaries, strict=True)
    ]
