"""Challenges, with their invitations, participants and submissions."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import BaseModel, Invitation, Researcher
from accounts.permissions import RestrictedQuerySet
from datasets.models import Dataset, Job
from linkage.results.metrics import PRECISION_AT_1, get_metric_label
from linkage.results.options import DEFAULT_OPTIONS, EvaluationOptions
from solutions.models import Solution

MAX_SUBMISSION_LIMIT = 10_000
_LIMIT_VALIDATORS = [MinValueValidator(1), MaxValueValidator(MAX_SUBMISSION_LIMIT)]


class Challenge(BaseModel):
    """A competition on one split of a dataset, whose test labels the participants cannot read."""

    class State(models.TextChoices):
        SCHEDULED = "scheduled"
        OPEN = "open"
        CLOSED = "closed"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="challenges")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True, max_length=10_000)
    opens = models.DateTimeField(null=True, blank=True)
    closes = models.DateTimeField(null=True, blank=True)
    daily_limit = models.PositiveIntegerField(
        default=10, validators=_LIMIT_VALIDATORS, help_text="Submissions per participant and UTC day."
    )
    total_limit = models.PositiveIntegerField(
        default=100, validators=_LIMIT_VALIDATORS, help_text="Submissions per participant."
    )
    # When an erasure or an added part last changed the data that participants download.
    data_changed = models.DateTimeField(null=True, editable=False)

    # The remaining fields are fixed at creation.
    split = models.CharField(max_length=255)
    truth_version = models.PositiveIntegerField()
    metric = models.CharField(max_length=30, default=PRECISION_AT_1)
    direction = models.CharField(max_length=10, default=DEFAULT_OPTIONS.direction)
    candidates = models.CharField(max_length=10, default=DEFAULT_OPTIONS.candidates)
    ties = models.CharField(max_length=10, default=DEFAULT_OPTIONS.ties)
    with_suggested = models.BooleanField(default=False)
    public_fraction = models.FloatField(default=0.3)
    # The hash key of the pseudonyms, and of the division into the public and the private part.
    secret = models.CharField(max_length=64, editable=False)
    # The attributes that participants do not receive, by side.
    key_columns = models.JSONField(default=dict)
    stored_bytes = models.BigIntegerField(default=0)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "dataset__workspace"

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("challenge", args=[self.pk])

    @property
    def state(self) -> State:
        now = timezone.now()
        if self.closes and self.closes <= now:
            return self.State.CLOSED
        return self.State.SCHEDULED if self.opens and now < self.opens else self.State.OPEN

    @property
    def metric_label(self) -> str:
        return get_metric_label(self.metric)

    @property
    def options(self) -> EvaluationOptions:
        """The conventions, with the options that enable `metric`."""
        cutoff = self.metric.partition("@")[2]
        k = int(cutoff) if cutoff else None
        auc = self.metric == "auc"
        return EvaluationOptions(self.direction, self.candidates, self.ties, k, auc, self.with_suggested)


class ChallengeInvitation(models.Model):
    """The challenge to which an invitation with the role `participant` admits."""

    invitation = models.OneToOneField(Invitation, models.CASCADE, primary_key=True, related_name="+")
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="invitations")
    remaining_uses = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Invitation to {self.challenge}"


class Participant(BaseModel):
    """A researcher in a challenge. The row outlives a removal, so that rejoining resets no limit."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="participants")
    researcher = models.ForeignKey(Researcher, models.CASCADE, related_name="participations")
    team = models.CharField(max_length=60)
    # If null, the participant's entry is the submission with the best public score.
    selected_submission = models.ForeignKey("Submission", models.SET_NULL, null=True, related_name="+")
    removed = models.DateTimeField(null=True)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "challenge__dataset__workspace"

    class Meta:
        ordering = ["created"]
        constraints = [models.UniqueConstraint(fields=["challenge", "researcher"], name="unique_participant")]

    def __str__(self) -> str:
        return self.researcher.username


class Submission(BaseModel):
    """An upload of a participant. It has the same id as its solution, and outlives the solution."""

    class State(models.TextChoices):
        PENDING = "pending"
        SCORED = "scored"
        FAILED = "failed"
        DELETED = "deleted"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="submissions")
    # Null once its job has failed, or an owner has deleted it.
    solution = models.OneToOneField(Solution, models.SET_NULL, null=True, related_name="submission")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200)
    # Saved before the solution is published, so it must be read through `public_score`.
    stored_score = models.FloatField(null=True)
    # Whether an owner deleted the solution after it was scored.
    is_deleted = models.BooleanField(default=False)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> State:
        if self.solution:
            return self.State.SCORED if self.solution.is_ready else self.State.PENDING
        return self.State.DELETED if self.is_deleted else self.State.FAILED

    @property
    def public_score(self) -> float | None:
        """The score on the public part. A failed submission has none, because it counts towards no limit."""
        return self.stored_score if self.state == self.State.SCORED else None

    @property
    def error(self) -> str:
        if self.state != self.State.FAILED:
            return ""
        return self.job.error if self.job and self.job.error else "The submission was not scored."
