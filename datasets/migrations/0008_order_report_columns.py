"""Record the order of the columns of each stored preview, which its sample rows are displayed under."""

from typing import Any

from django.db import migrations


def order_report_columns(apps: Any, schema_editor: Any) -> None:
    """Add `column_order` to the reports that have sample rows, or preview again where the order is lost."""
    for dataset in apps.get_model("datasets", "Dataset").objects.filter(state__in=["waiting", "importing"]):
        is_order_lost = False
        for file in dataset.report.get("files", []):
            if "column_order" in file:
                continue
            columns = list(file["columns"])
            file["column_order"] = columns
            # jsonb sorts keys by length and then by bytes, so any other order is the original one.
            if len(columns) > 1 and columns == sorted(
                columns, key=lambda key: (len(key.encode()), key.encode())
            ):
                file["first_rows"] = []
                is_order_lost = True
        dataset.save(update_fields=["report"])
        if is_order_lost and not dataset.jobs.filter(state__in=["queued", "running"]).exists():
            dataset.jobs.create(
                kind="preview",
                workspace_id=dataset.workspace_id,
                title=f"Preview {dataset.name}",
                arguments={"file": dataset.report["file"], "corrections": dataset.report["corrections"]},
            )


class Migration(migrations.Migration):
    dependencies = [("datasets", "0007_one_hot_widths")]

    operations = [migrations.RunPython(order_report_columns, migrations.RunPython.noop)]
