"""Build the controls of the preview page from an upload's stored parse report."""

from typing import Any

from datasets.services.previews import MAX_LISTED_FILES
from linkage.io.options import CORRECTION_CHOICES, ROLES
from linkage.io.tables import schemas
from linkage.io.tables.raw import select_overrides

_CHOICE_LABELS = {
    "pairs_by": ("Pairs contain", "The true pairs refer to identities by this field."),
    "count_from": ("First node number", "The nodes of an array are numbered from this value."),
    "dates": ("Date order", "A date such as 01/02/2024 is read in this order."),
    "encoding": ("Encoding", "Text files that are not UTF-8 are decoded in this encoding."),
}
_COLUMN_GROUPS = {
    "Identities": schemas.IDENTITIES.columns,
    "Edges": schemas.EDGES.columns,
    "Posts": schemas.POSTS.columns,
    "Vectors": ["vector"],
    "Pairs": schemas.TRUTH.columns,
}
_COLUMN_ROLES = {column for columns in _COLUMN_GROUPS.values() for column in columns}


def build_preview_context(report: dict[str, Any]) -> dict[str, Any]:
    """Return the tables of `report`, and the choices and current values of the corrections form."""
    corrections = report.get("corrections", {})
    roles = corrections.get("roles", {})
    files = report.get("files", [])[:MAX_LISTED_FILES]
    # The variables of an array file take a role in the same way as files.
    input_names = dict.fromkeys([*(file["file"] for file in files), *report.get("offered", []), *roles])
    return {
        "tables": [_build_table(file, corrections.get("columns", {})) for file in files],
        "column_groups": _list_column_groups(),
        "corrections": corrections,
        "network_names": [side["name"] for side in report.get("outline", {}).get("sides", [])],
        "file_roles": [(name, *roles.get(name, "").rpartition("/")[::2]) for name in input_names],
        "role_choices": ROLES,
        "choice_fields": [
            (name, *_CHOICE_LABELS[name], choices, corrections.get(name))
            for name, choices in CORRECTION_CHOICES.items()
        ],
    }


def _list_column_groups() -> list[tuple[str, list[str]]]:
    """Return the roles of a column by type of table, with each role in its first group only."""
    listed: set[str] = set()
    groups = []
    for label, columns in _COLUMN_GROUPS.items():
        groups.append((label, [column for column in columns if column not in listed]))
        listed.update(columns)
    return groups


def _build_table(file: dict[str, Any], overrides: dict[str, str]) -> dict[str, Any]:
    """Return the columns and sample rows of `file`, with the role that each column has or was given."""
    overrides = select_overrides(overrides, file["file"])
    roles_by_name = {name: column for column, name in overrides.items() if name}
    order = file.get("column_order") or list(file["columns"])
    columns = []
    for column, name in [
        *((column, file["columns"][column]) for column in order),
        *(("", name) for name in file["unread"]),
    ]:
        is_detected = column in _COLUMN_ROLES and overrides.get(column, name) in (
            name,
            *filter(str.isdecimal, overrides.values()),
        )
        role = roles_by_name.get(name, column if is_detected else "")
        columns.append({"name": name or column, "role": role, "is_selectable": bool(name)})
    read_rows = file["first_rows"]
    unread_rows = file.get("unread_rows", [])
    rows = [
        [
            *(read_rows[index] if index < len(read_rows) else [""] * len(order)),
            *(unread_rows[index] if index < len(unread_rows) else ()),
        ]
        for index in range(max(len(read_rows), len(unread_rows)))
    ]
    return {**file, "columns": columns, "sample": rows}
