"""The ground truth: its current pairs, its versions and its log of changes."""

import uuid

from django.db import models

from accounts.models import BaseModel
from accounts.permissions import RestrictedQuerySet
from datasets.models.dataset import Dataset, Identity
from linkage.dataset import CONFIRMED, PROPOSED, REJECTED, UNSURE

STATUSES = [(status, status) for status in (PROPOSED, CONFIRMED, REJECTED, UNSURE)]


class Decision(models.Model):
    """The provenance fields that Pair and PairChange share."""

    # The pair's first source: import, curator, bio, solution, inspector, or a value from an imported file.
    origin = models.TextField(blank=True)
    # The id of the solution that suggested the pair, if any.
    origin_id = models.CharField(max_length=40, blank=True)
    reason = models.TextField(blank=True)
    decided_by = models.CharField(max_length=150, blank=True)

    class Meta:
        abstract = True


class Pair(Decision):
    """A pair of the current truth. `datasets.truth.changes` derives these rows from the log."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="pairs", db_index=False)
    source = models.ForeignKey(Identity, models.DO_NOTHING, related_name="+", db_index=False)
    target = models.ForeignKey(Identity, models.DO_NOTHING, related_name="+")
    status = models.CharField(max_length=10, choices=STATUSES, default=CONFIRMED)
    version = models.PositiveIntegerField("changed in version", editable=False)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "target"], name="one_row_a_pair")]
        indexes = [models.Index(fields=["dataset", "source", "target"], name="pairs_in_order")]

    def __str__(self) -> str:
        return f"{self.source.label} and {self.target.label}"


class TruthVersion(BaseModel):
    """The author and the summary of one set of changes to the truth."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="truth_versions")
    number = models.PositiveIntegerField()
    author = models.CharField(max_length=150, blank=True)
    summary = models.CharField(max_length=200)
    changes = models.PositiveIntegerField("pairs changed")

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        ordering = ["-created"]
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="one_version_a_number")]

    def __str__(self) -> str:
        return f"Version {self.number}"


class PairChange(Decision):
    """An entry of the log. The truth at a version consists of each pair's last change up to that version."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="pair_changes", db_index=False)
    version = models.PositiveIntegerField()
    source = models.BigIntegerField("source key")
    target = models.BigIntegerField("target key")
    # Empty where the pair was removed.
    status = models.CharField(max_length=10, choices=STATUSES, blank=True)

    class Meta:
        indexes = [models.Index(fields=["dataset", "version"])]

    def __str__(self) -> str:
        return f"{self.status or 'removed'} in version {self.version}"
