"""The model of an analysis run."""

from django.db import models
from django.urls import reverse

from accounts.models import BaseModel, Researcher
from accounts.permissions import RestrictedQuerySet
from datasets.models import Dataset
from datasets.signals import RevisionReason
from linkage.analyses import ANALYSES


class Analysis(BaseModel):
    """An analysis with its settings. Its results can quote users' text, so they are files of a revision."""

    class RerunReason(models.TextChoices):
        ERASURE = "erasure", "an erasure"
        PARTS_ADDED = "parts", "parts were added"
        REQUEST = "request", "a request"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="analyses")
    created_by = models.ForeignKey(Researcher, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    parameters = models.JSONField(default=dict)
    # The solution whose links replace the truth. Not a foreign key: the results outlive the solution.
    solution = models.UUIDField(null=True)

    is_ready = models.BooleanField(default=False)
    # Null until the first run is published.
    truth_version = models.PositiveIntegerField(null=True)
    # The number of published reruns, and the change to the dataset that caused the latest or pending one.
    rerun_count = models.PositiveIntegerField(default=0)
    rerun_reason = models.CharField(max_length=10, choices=RerunReason, blank=True, default="")
    # Whether the dataset has changed since the last published run.
    is_stale = models.BooleanField(default=False)
    stored_bytes = models.BigIntegerField(default=0)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        ordering = ["-created"]
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return ANALYSES[self.kind].title

    def get_absolute_url(self) -> str:
        return reverse("analysis", args=[self.pk])

    @property
    def storage_prefix(self) -> str:
        """Return the prefix of all files of this analysis in the dataset's current revision."""
        return f"{self.dataset.revision_prefix}/analyses/{self.pk}"

    @property
    def results_prefix(self) -> str:
        """Return the prefix of the report and the tables. Files are immutable, so each rerun has one."""
        return f"{self.storage_prefix}/rerun-{self.rerun_count}" if self.rerun_count else self.storage_prefix

    @property
    def links_name(self) -> str:
        """Return the storage name of the solution's links, which a rerun needs if the solution is deleted."""
        return f"{self.storage_prefix}/inputs/links.parquet"

    @property
    def cache_prefix(self) -> str:
        """Return the prefix of the image embeddings that this run computed."""
        return f"{self.storage_prefix}/cache"

    @property
    def variant(self) -> str:
        """Return the parameters that differ from their defaults, with the labels of their form fields."""
        parameter_class = ANALYSES[self.kind].parameters
        defaults = vars(parameter_class())
        overrides = (
            f"{name}={value}" for name, value in self.parameters.items() if value != defaults.get(name)
        )
        return parameter_class.label_assignments(", ".join(overrides))

    def invalidate_results(self, reason: RevisionReason) -> None:
        """Mark the results as stale or, after an erasure, as unavailable. This does not save the row."""
        self.is_stale = True
        self.rerun_reason = self.RerunReason[reason.name]
        if reason == RevisionReason.ERASURE:
            self.is_ready = False
