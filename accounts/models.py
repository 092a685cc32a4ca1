"""Models for researchers, workspaces, memberships, invitations, tokens and the audit log."""

import uuid
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.utils import timezone

from accounts.permissions import RestrictedQuerySet, Role


class BaseModel(models.Model):
    """Provide a creation time and a random primary key, which reveals nothing about other workspaces."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Researcher(AbstractUser):
    """A user account. Saving a new one also creates its private workspace."""

    is_operator = models.BooleanField(default=False, help_text="Manages researchers and quotas.")

    # The token that authenticated the current request. Its scope narrows the researcher's permissions.
    acting_token: Token | None = None

    class Meta:
        ordering = ["username"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic():
            is_new = self._state.adding
            super().save(*args, **kwargs)
            if is_new:
                workspace = Workspace.objects.create(name=f"{self.username[:80]}'s workspace")
                self.memberships.create(workspace=workspace, role=Role.OWNER)


def default_storage_gb() -> float:
    return settings.LINKY_STORAGE_GB


def default_running_jobs() -> int:
    return settings.LINKY_RUNNING_JOBS


class Workspace(BaseModel):
    """A tenant: the unit of ownership, access control and quotas."""

    name = models.CharField(max_length=100)
    storage_gb = models.FloatField("storage quota in GB", default=default_storage_gb)
    running_jobs = models.PositiveSmallIntegerField("jobs that may run at once", default=default_running_jobs)
    # When a job of this workspace last started. The scheduler picks the least recently served workspace.
    last_served = models.DateTimeField(default=timezone.now, editable=False)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "pk"

    class Meta:
        ordering = ["created"]

    def __str__(self) -> str:
        return self.name

    def lock(self) -> Workspace:
        """Lock the row until the transaction ends, and return a freshly loaded instance."""
        return Workspace.objects.select_for_update(no_key=True).get(pk=self.pk)


class Membership(BaseModel):
    """A researcher's role in a workspace."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    researcher = models.ForeignKey(Researcher, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "workspace"

    class Meta:
        ordering = ["created"]
        constraints = [models.UniqueConstraint(fields=["workspace", "researcher"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.researcher} as {self.role}"


class Invitation(BaseModel):
    """A single-use link to join a workspace. `digest` is the hash of its secret."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()
    created_by = models.ForeignKey(Researcher, models.CASCADE, related_name="+")
    # Revocation cascades, so that a leaked token cannot leave a way into the workspace.
    made_with = models.ForeignKey("Token", models.CASCADE, null=True, blank=True, related_name="invitations")

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "workspace"

    class Meta:
        ordering = ["created"]

    def __str__(self) -> str:
        return f"Invitation as {self.role}"


class Token(BaseModel):
    """An API token, optionally read-only or limited to a workspace. `digest` is the hash of its secret."""

    researcher = models.ForeignKey(Researcher, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, blank=True, related_name="tokens")
    read_only = models.BooleanField(default=False)
    # Revocation cascades, so that a leaked token cannot be used to create one that outlives it.
    made_with = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    expires = models.DateTimeField()
    last_used = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_expired(self) -> bool:
        return self.expires <= timezone.now()


class AuditEntry(BaseModel):
    """An audit log event. Names are copied as text, so the entry outlives its actor and its subject."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="audit_entries")
    actor = models.CharField(max_length=150)
    token = models.CharField(max_length=100, blank=True)
    action = models.CharField(max_length=40)
    subject = models.CharField(max_length=200, blank=True)
    subject_id = models.UUIDField(null=True, blank=True, db_index=True)
    detail = models.CharField(max_length=300, blank=True)

    objects = RestrictedQuerySet.as_manager()
    workspace_path = "workspace"

    class Meta:
        ordering = ["-created"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action}"
