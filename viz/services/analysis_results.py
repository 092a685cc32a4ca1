"""Storage of analysis results: a JSON report, and Parquet tables that reference identities by key."""

import json
from typing import IO, Any

import polars as pl
from django.db.models import Q
from django.http import Http404
from django.urls import reverse

from accounts.models import Researcher
from accounts.services import audit
from datasets.services.exports import export_table
from datasets.storage import files, networks
from datasets.storage.identities import KeyMapping, get_identities_by_key, read_ids
from linkage.analyses.results import Findings, join_list_columns
from viz.models import Analysis


def save_analysis_results(analysis: Analysis, findings: Findings, keys: KeyMapping) -> None:
    """Write the report and the tables of `findings`, with positions converted to stored `keys`."""
    for name, table in findings.tables.items():
        frame = table.frame.fill_nan(None).with_columns(
            keys.by_side[side].gather(table.frame[column]).alias(column)
            for column, side in table.identities.items()
        )
        files.write_frame(f"{analysis.results_prefix}/{name}.parquet", frame)
    with files.write_atomic(f"{analysis.results_prefix}/report.json") as temp_path:
        temp_path.write_text(json.dumps(findings.report(), allow_nan=False))


def load_report(analysis: Analysis) -> dict[str, Any]:
    """Return the stored report.json of `analysis`."""
    return json.loads(files.get_local_path(f"{analysis.results_prefix}/report.json").read_text())


class AnalysisTable:
    """Reads the stored table `name` of `analysis`. An unknown name raises Http404."""

    def __init__(self, analysis: Analysis, name: str) -> None:
        self.analysis = analysis
        self.dataset = analysis.dataset
        self.name = name
        self.metadata = load_report(analysis)["tables"].get(name)
        if not self.metadata:
            raise Http404
        # Maps each column that holds identity keys to the side of those identities.
        self.identity_columns: dict[str, str] = self.metadata["identities"]
        self.frame = files.scan_frame(f"{analysis.results_prefix}/{name}.parquet")

    def filter_rows(self, identity: str = "", where: str = "", name: str = "") -> pl.DataFrame:
        """Return the rows whose `id` column is `identity`, that satisfy `where` (COLUMN=VALUE), and in which
        some identity has `name`.
        """
        rows = self.frame
        if identity:
            side = self.identity_columns.get("id")
            match = self.dataset.get_identities(side).filter(id=identity).first() if side else None
            rows = rows.filter(pl.col("id") == match.key) if match else rows.clear()
        if where:
            column, _, value = where.partition("=")
            reference_columns = {*self.identity_columns, *self.metadata["pictures"]}
            is_filterable = column in self.metadata["columns"] and column not in reference_columns
            rows = rows.filter(pl.col(column).cast(pl.String) == value) if is_filterable else rows.clear()
        if name:
            has_name = Q(username__iexact=name) | Q(name__iexact=name) | Q(id=name)
            matches = (
                pl.col(column).is_in([row.key for row in self.dataset.get_identities(side).filter(has_name)])
                for column, side in self.identity_columns.items()
            )
            rows = rows.filter(pl.any_horizontal(pl.lit(False), *matches))
        return rows.collect()

    def resolve_references(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return `rows` with keys replaced by identities, and image names by URLs."""
        for column, side in self.identity_columns.items():
            identities = get_identities_by_key(self.dataset, side, {row[column] for row in rows} - {None})
            rows = [{**row, column: identities.get(row[column])} for row in rows]
        if image_columns := self.metadata["pictures"]:
            names = {name for row in rows for column in image_columns for name in row[column]}
            urls = self._get_image_urls(names)
            for row in rows:
                for column in image_columns:
                    row[column] = [urls[name] for name in row[column] if name in urls]
        return rows

    def _get_image_urls(self, names: set[str]) -> dict[str, str]:
        images = networks.scan_table(self.dataset, self.analysis.parameters["side"], "pictures")
        is_requested = pl.col("image").is_in(pl.Series(list(names), dtype=pl.String).implode())
        return {
            name: reverse("api:picture", args=[self.dataset.pk, digest])
            for name, digest in images.filter(is_requested).collect().rows()
        }

    def export_csv(self, researcher: Researcher, **filters: str) -> IO[bytes]:
        """Return the rows that match `filters` as CSV with ids in place of keys, and audit the download."""
        frame = self.filter_rows(**filters)
        if self.identity_columns:
            ids, keys = read_ids(self.dataset)
            frame = frame.with_columns(
                frame[column].replace_strict(keys.by_side[side], ids[side], return_dtype=pl.String)
                for column, side in self.identity_columns.items()
            )
        audit.record_event(
            self.dataset.workspace_id, researcher, "analysis.downloaded", self.analysis, self.name
        )
        return export_table(join_list_columns(frame))
