from typing import Any

from django.db import migrations, models


def mark_pending_reruns(apps: Any, schema_editor: Any) -> None:
    """Mark the analyses whose results have been deleted, and whose rerun is queued, as stale."""
    analyses = apps.get_model("viz", "Analysis").objects.filter(is_ready=False).exclude(truth_version=None)
    analyses.update(is_stale=True, rerun_reason="erasure")


class Migration(migrations.Migration):
    dependencies = [
        ("viz", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="is_stale",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="analysis",
            name="rerun_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="analysis",
            name="rerun_reason",
            field=models.CharField(
                blank=True,
                choices=[("erasure", "an erasure"), ("parts", "parts were added"), ("request", "a request")],
                default="",
                max_length=10,
            ),
        ),
        migrations.RunPython(mark_pending_reruns, migrations.RunPython.noop),
    ]
