"""Conversion of stored analysis results to the context of templates and charts."""

from typing import Any

import polars as pl
from django.urls import reverse

from datasets.models import Identity
from viz.glossary import find_definitions, get_display_label
from viz.models import Analysis
from viz.services.analysis_results import AnalysisTable

MAX_CHART_POINTS = 4000
# A table with more columns takes the full width of the page.
MAX_NARROW_COLUMNS = 6


def format_value(value: Any) -> str:
    """Return `value` as the text of a statistic or a table cell."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:,.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return str(value)


def present_table(table: AnalysisTable, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the metadata of `table`, with `rows` as formatted cells."""
    schema = table.frame.collect_schema()
    has_wide_cells = bool(table.metadata["pictures"] or table.metadata["opens"])
    return {
        **table.metadata,
        "name": table.name,
        "headers": [(column, _capitalize_label(get_display_label(column))) for column in schema],
        "numeric_columns": [
            column
            for column, dtype in schema.items()
            if dtype.is_numeric() and column not in table.identity_columns
        ],
        "definitions": find_definitions(schema),
        "is_wide": len(schema) > MAX_NARROW_COLUMNS or has_wide_cells,
        "rows": [
            [_present_cell(table, column, value) for column, value in row.items()]
            for row in table.resolve_references(rows)
        ],
    }


def present_chart(analysis: Analysis, chart: dict[str, Any]) -> dict[str, Any]:
    """Return `chart` with its points, each a tuple of x, y, series and optionally shade."""
    columns = [chart[channel] for channel in ("x", "y", "series", "shade") if chart[channel]]
    points = AnalysisTable(analysis, chart["table"]).frame.select(columns).drop_nulls().collect()
    if chart["kind"] == "points":
        points = points.gather_every(1 + points.height // MAX_CHART_POINTS)
    categories = [value for column in points.select(pl.col(pl.String)) for value in column.unique()]
    labels = [chart["title"], *columns, *(categories if chart["kind"] == "bars" else [])]
    axis_labels = {axis: get_display_label(chart[axis]) for axis in ("x", "y")}
    return {**chart, **axis_labels, "points": points.rows(), "definitions": find_definitions(labels)}


def _capitalize_label(label: str) -> str:
    """Capitalise `label`, unless it is a symbol such as "k" or an abbreviation such as "aNCCG"."""
    return label.capitalize() if label.islower() and len(label) > 1 else label


def _present_cell(table: AnalysisTable, column: str, value: Any) -> dict[str, Any]:
    """Return the text or the images of one cell, and the URL that it links to, if any."""
    if isinstance(value, Identity):
        url = reverse("inspector", args=[table.dataset.pk], query={value.side: value.id})
        return {"column": column, "text": value.username or value.name or value.id, "url": url}
    if column in table.metadata["pictures"]:
        return {"column": column, "image_urls": value}
    cell = {"column": column, "text": format_value(value)}
    detail_table = table.metadata["opens"]
    if detail_table and column == table.metadata["columns"][0]:
        query = {"where": f"{column}={value}"}
        cell["url"] = reverse("analysis-table", args=[table.analysis.pk, detail_table], query=query)
    return cell
