"""Link each stored invitation to the token that created it, which the audit log names."""

from typing import Any

from django.db import migrations


def link_invitations(apps: Any, schema_editor: Any) -> None:
    """Set `Invitation.made_with`, and delete the invitations whose token has been revoked."""
    entries = apps.get_model("accounts", "AuditEntry").objects.filter(action="invitation.created")
    tokens = apps.get_model("accounts", "Token").objects.order_by("-created")
    for invitation in apps.get_model("accounts", "Invitation").objects.filter(made_with=None):
        entry = entries.filter(subject_id=invitation.pk).exclude(token="").first()
        if not entry:
            continue
        token = tokens.filter(
            researcher=invitation.created_by_id, name=entry.token, created__lte=invitation.created
        ).first()
        if token:
            invitation.made_with = token
            invitation.expires = min(invitation.expires, token.expires)
            invitation.save()
        else:
            invitation.delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_link_invitations")]

    operations = [migrations.RunPython(link_invitations, migrations.RunPython.noop)]
