"""Solutions, their stored evaluations and their precision audits."""

from typing import Any

import polars as pl
from django.db import models
from django.urls import reverse

from accounts.models import BaseModel, Researcher
from accounts.permissions import RestrictedQuerySet
from datasets.models import Dataset
from datasets.truth.splits import parse_confirmed_version
from linkage import METHODS
from linkage.dataset import NO_SPLIT, PAIRS_SCHEMA


class Solution(BaseModel):
    """Ranked target candidates for the sources of a dataset. The rankings are stored as Parquet."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="solutions")
    created_by = models.ForeignKey(Researcher, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True, max_length=5000)
    link = models.URLField(blank=True, max_length=500)
    parameters = models.JSONField(default=dict, blank=True)
    # Empty if the solution was uploaded.
    method = models.CharField(max_length=40, blank=True)
    # Solutions with equal method_name and variant are repeated runs, whose metrics are averaged.
    method_name = models.CharField(max_length=200, blank=True)
    variant = models.CharField(max_length=200, blank=True)
    seed = models.BigIntegerField(null=True)
    trained_on = models.CharField(max_length=255, default=NO_SPLIT)
    # The solution that this one retrains.
    previous_round = models.ForeignKey("self", models.SET_NULL, null=True, related_name="next_rounds")

    is_ready = models.BooleanField(default=False)
    # The type of the uploaded values: "score", "distance" or "rank".
    measure = models.CharField(max_length=10, default="score")
    rows = models.BigIntegerField(default=0)
    stored_bytes = models.BigIntegerField(default=0)
    # For a computed solution: the method's version, seconds, peak_bytes and details.
    # For an upload: has_training_record, if its training pairs were verified.
    run = models.JSONField(default=dict)
    # For an uploaded solution: the parse report of its file, with ids and names redacted.
    report = models.JSONField(default=dict)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        ordering = ["created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("solution", args=[self.pk])

    @property
    def label(self) -> str:
        """Return the method name and variant by which runs are grouped."""
        name = self.method_name or self.name
        return f"{name} ({self.variant})" if self.variant else name

    @property
    def display_variant(self) -> str:
        """Return `variant`, with a method's parameters under the labels of their form fields."""
        method = METHODS.get(self.method)
        return method.parameters.label_assignments(self.variant) if method else self.variant

    @property
    def display_label(self) -> str:
        """Return `label`, with `display_variant` as the variant."""
        name = self.method_name or self.name
        return f"{name} ({self.display_variant})" if self.variant else name

    @property
    def is_calibrated(self) -> bool | None:
        """Return whether the scores are probabilities, or None if the method has no calibration."""
        return self.run.get("details", {}).get("calibrated")

    @property
    def is_trained_on_all(self) -> bool:
        """Return whether the solution trained on all confirmed pairs, and so has no test score."""
        return parse_confirmed_version(self.trained_on) is not None

    @property
    def held_out_estimate(self) -> dict[str, Any]:
        """Return the run's `precision_at_1` on `pairs` held-out training pairs. Both are None if unknown."""
        details = self.run.get("details", {})
        return {"precision_at_1": details.get("held-out prec@1"), "pairs": details.get("held-out pairs")}

    @property
    def unit(self) -> str:
        """Return the label of the solution's values in the inspector."""
        return "probability" if self.is_calibrated else self.measure

    def get_storage_prefix(self, dataset: Dataset | None = None) -> str:
        """Return the prefix of the solution's files in the revision of `dataset`, by default its own."""
        return f"{(dataset or self.dataset).revision_prefix}/solutions/{self.pk}"

    def get_rankings_key(self, dataset: Dataset | None = None) -> str:
        """Return the storage key of the rankings in the revision of `dataset`, by default its own."""
        return f"{self.get_storage_prefix(dataset)}/rankings.parquet"


class Evaluation(models.Model):
    """The metrics of a solution under one split, computed with the default options."""

    solution = models.ForeignKey(Solution, models.CASCADE, related_name="evaluations")
    split = models.CharField(max_length=255)
    truth_version = models.PositiveIntegerField()
    revision = models.PositiveIntegerField()
    # Empty if there are no test pairs.
    metrics = models.JSONField()
    # Evaluation metadata: see linkage.results.scoring.Evaluation.basis.
    basis = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["solution", "split"], name="one_evaluation_a_split")]

    def __str__(self) -> str:
        return f"{self.solution} under {self.split}"

    def is_stale(self, dataset: Dataset) -> bool:
        """Return whether the truth version or the revision of `dataset` differs from the evaluated one."""
        return (self.truth_version, self.revision) != (dataset.truth_version, dataset.revision)


class PrecisionAudit(BaseModel):
    """A random sample of the links that a solution predicts. The curators' answers are in the truth."""

    solution = models.ForeignKey(Solution, models.CASCADE, related_name="audits")
    # These two fields determine the audited links.
    target_precision = models.FloatField()
    truth_version = models.PositiveIntegerField()
    expected_precision = models.FloatField()
    link_count = models.PositiveIntegerField()
    # The [source key, target key] of each sampled link, in random order.
    sample = models.JSONField(default=list)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "solution__dataset__workspace"

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"Audit of {self.solution}"

    def get_sample_pairs(self) -> pl.DataFrame:
        """Return `sample` as a frame of keys."""
        return pl.DataFrame(self.sample, PAIRS_SCHEMA, orient="row")
