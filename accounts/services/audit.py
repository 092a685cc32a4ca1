"""The audit log. An entry never contains an identity's data, so an erasure need not change the log."""

from collections.abc import Iterable
from uuid import UUID

from accounts.models import AuditEntry, BaseModel, Researcher


def record_event(
    workspace_id: UUID,
    actor: Researcher | None,
    action: str,
    subject: BaseModel | None = None,
    detail: str = "",
) -> None:
    """Log that `actor` performed `action` on `subject`. `actor` is None for the system itself."""
    AuditEntry.objects.create(
        workspace_id=workspace_id,
        actor=actor.username if actor else "",
        token=actor.acting_token.name if actor and actor.acting_token else "",
        action=action,
        subject=str(subject or "")[:200],
        subject_id=subject.pk if subject else None,
        detail=detail[:300],
    )


def redact_subjects(subject_ids: Iterable[UUID]) -> None:
    """Clear the subject's name in every entry about `subject_ids`, leaving only its id."""
    AuditEntry.objects.filter(subject_id__in=subject_ids).update(subject="")
