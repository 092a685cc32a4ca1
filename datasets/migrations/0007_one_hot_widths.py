"""Rewrite the category numbers of one-hot matrices, such as "435", as sparse cells, such as "435 of 538"."""

import re
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import QuerySet

BATCH_SIZE = 1000
# The width of the matrix was not stored. An attribute is taken as one-hot if its values cover this fraction
# of the range from 1 to their maximum, which a count or a measurement rarely does.
MIN_COVERAGE = 0.9


def get_attributes(identity: Any) -> dict[str, str | None]:
    return (identity.extra or {}).get("attributes") or {}


def find_one_hot_widths(identities: QuerySet[Any]) -> dict[str, int]:
    """Return the largest category number of each attribute that holds category numbers."""
    cells_by_name: dict[str, list[str]] = {}
    for identity in identities.iterator():
        for name, cell in get_attributes(identity).items():
            # An attribute such as "x 3" is one column of a matrix that was not one-hot.
            if cell is not None and not re.fullmatch(r".+ [0-9]+", name):
                cells_by_name.setdefault(name, []).append(cell[:8])
    widths = {}
    for name, cells in cells_by_name.items():
        values = set(cells)
        if all(re.fullmatch(r"[1-9][0-9]{0,5}", value) for value in values):
            width = max(map(int, values))
            if width > 1 and MIN_COVERAGE * width <= len(values) < len(cells) / 2:
                widths[name] = width
    return widths


def add_one_hot_widths(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Append the width to the one-hot attributes of every dataset that was read from matrices."""
    database = schema_editor.connection.alias
    identity_manager = apps.get_model("datasets", "Identity").objects.using(database)
    for dataset in (
        apps.get_model("datasets", "Dataset").objects.using(database).filter(report__layout="matrices")
    ):
        identities = identity_manager.filter(dataset=dataset).only("extra")
        if not (widths := find_one_hot_widths(identities)):
            continue
        rows = list(identities)
        for attributes in map(get_attributes, rows):
            for name, width in widths.items():
                if cell := attributes.get(name):
                    attributes[name] = f"{cell} of {width}"
        identity_manager.bulk_update(rows, ["extra"], BATCH_SIZE)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0006_allow_unsure")]

    operations = [migrations.RunPython(add_one_hot_widths, migrations.RunPython.noop, elidable=True)]
