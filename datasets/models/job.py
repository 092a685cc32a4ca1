"""The job queue's table."""

from typing import Any

from django.db import models

from accounts.models import BaseModel, Researcher, Workspace
from accounts.permissions import RestrictedQuerySet
from datasets.models.dataset import Dataset

# The keys of `Job.arguments` that describe an uploaded file.
_UPLOAD_ARGUMENTS = ("file", "corrections", "options")


class Job(BaseModel):
    """A unit of background work. `kind` names its JobType."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="jobs")
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="jobs")
    created_by = models.ForeignKey(Researcher, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    # Whether it is a system job (see JobType.is_system).
    is_upkeep = models.BooleanField(default=False)
    title = models.CharField(max_length=300)
    # The dataset or solution that the job creates.
    subject_id = models.UUIDField(null=True, db_index=True)
    arguments = models.JSONField(default=dict)
    upload_bytes = models.BigIntegerField(default=0)
    # Identifies a retried request, which has the same Idempotency-Key and content.
    request_digest = models.CharField(max_length=64, blank=True, db_index=True)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    activity = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    outcome = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # The numbers of attempts whose process was lost, and after which the job was postponed until `due`.
    crashes = models.PositiveSmallIntegerField(default=0)
    postponements = models.PositiveSmallIntegerField(default=0)
    due = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(null=True)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    # Whether its upload and any partial results have been deleted.
    tidied = models.BooleanField(default=False)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "workspace"

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.title

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def upload_name(self) -> str:
        """The storage name of the file that was uploaded for this job."""
        return f"uploads/{self.pk}"

    def get_retained_arguments(self) -> dict[str, Any]:
        """Return the arguments that an ended job retains. An upload's file names may name an identity."""
        return {name: value for name, value in self.arguments.items() if name not in _UPLOAD_ARGUMENTS}
