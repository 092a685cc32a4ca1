"""The response for a rendered results table, and its description for the OpenAPI schema."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes

from datasets.api.responses import CSV_RESPONSES
from linkage.results.table_formats import ResultTable

RESULT_TABLE_RESPONSES = {(200, "text/plain"): OpenApiTypes.STR, **CSV_RESPONSES}


def build_table_response(table: ResultTable, table_format: str) -> HttpResponse:
    """Return `table` in `table_format`: CSV as an attachment, and the other formats as plain text."""
    content = table.render(table_format)
    if table_format == "csv":
        headers = {"Content-Disposition": 'attachment; filename="results.csv"'}
        return HttpResponse(content, "text/csv; charset=utf-8", headers=headers)
    return HttpResponse(content, "text/plain; charset=utf-8")
