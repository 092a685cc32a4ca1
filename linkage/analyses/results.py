"""The result of an analysis, from which its page and its files are rendered.

The field names of `AnalysisTable` and `Chart` are keys of the stored `report.json`.
"""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import polars as pl

from linkage.dataset import Dataset

# The report includes the rows of a table up to this size, unless the table refers to identities or images.
MAX_REPORT_ROWS = 200


@dataclass(frozen=True)
class AnalysisTable:
    """A data frame and the metadata for displaying it."""

    title: str
    # The caption.
    about: str
    frame: pl.DataFrame
    # Maps each column of identity keys to its side.
    identities: dict[str, str] = field(default_factory=dict)
    # The columns that hold lists of image names from the analysed network.
    pictures: tuple[str, ...] = ()
    # If true, the page displays the first rows. If false, it only offers a download.
    is_shown: bool = True
    # The name of a detail table. Each value in the first column links to the matching rows of that table.
    opens: str = ""


@dataclass(frozen=True)
class Chart:
    """The specification of a chart of the table named `table`."""

    kind: Literal["lines", "bars", "points", "heat"]
    table: str
    title: str
    # The caption, which explains how to interpret the chart.
    reading: str
    # Column names. A heat map displays one `series` at a time and is coloured by `shade`.
    x: str
    y: str
    series: str
    shade: str = ""


@dataclass(frozen=True)
class Findings:
    """The result of `analyse`.

    Parameters
    ----------
    figures : dict
        The headline metrics, by label.
    tables : dict of str to AnalysisTable
        The tables, by name. They refer to identities by key.
    charts : list of Chart
        The charts of those tables.
    notes : list of str
        Remarks on the run, such as sampling or truncation.
    analysis : str
        The name of the analysis. `analyse` sets it.
    parameters : dict
        The value of every parameter, including defaults. `analyse` sets it.
    """

    figures: dict[str, Any]
    tables: dict[str, AnalysisTable]
    charts: list[Chart]
    notes: list[str]
    analysis: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)

    def report(self) -> dict[str, Any]:
        """Return the content of `report.json`.

        Returns
        -------
        dict
            JSON-serializable values that refer to no identity. Non-finite numbers become None.
        """
        return {
            "analysis": self.analysis,
            "parameters": self.parameters,
            "figures": {name: _to_json_scalar(value) for name, value in self.figures.items()},
            "notes": self.notes,
            "tables": {name: _describe_table(table) for name, table in self.tables.items()},
            "charts": [asdict(chart) for chart in self.charts],
        }

    def with_ids(self, name: str, dataset: Dataset) -> pl.DataFrame:
        """Return a table with identity ids instead of keys.

        Parameters
        ----------
        name : str
            A key of `tables`.
        dataset : Dataset
            The dataset that was analysed.

        Returns
        -------
        polars.DataFrame
            The table's rows, with the same columns.

        Raises
        ------
        KeyError
            If there is no table `name`.
        """
        table = self.tables[name]
        return table.frame.with_columns(
            dataset.networks[side].identities["id"].gather(table.frame[column]).alias(column)
            for column, side in table.identities.items()
        )


def join_list_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` with each list of strings joined by "|", because CSV has no list type."""
    return frame.with_columns(pl.col(pl.List(pl.String)).list.join("|"))


def _to_json_scalar(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _describe_table(table: AnalysisTable) -> dict[str, Any]:
    description = {name: value for name, value in vars(table).items() if name != "frame"}
    description |= {"columns": table.frame.columns, "count": table.frame.height}
    if not table.identities and not table.pictures and table.frame.height <= MAX_REPORT_ROWS:
        description["rows"] = table.frame.fill_nan(None).to_dicts()
    return description
