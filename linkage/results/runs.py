"""Aggregation of a method's runs over seeds and splits, which Series and experiments share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan
from statistics import fmean, stdev
from typing import Any, NamedTuple

import polars as pl

from linkage.results.metrics import get_metric_label
from linkage.results.significance import SIGNIFICANCE_LEVEL, apply_holm_correction, run_sign_flip_tests
from linkage.results.table_formats import DIGITS, Cell, ResultTable
from linkage.splitting import get_split_group

MAX_LISTED_SPLITS = 6
SECONDS = "seconds"
PEAK_MB = "peak_mb"
COST_LABELS = {SECONDS: "Seconds", PEAK_MB: "Peak MB"}
BYTES_PER_MB = 10**6
_COST_DIGITS = {SECONDS: 2, PEAK_MB: 0}
_MARK_DESCRIPTIONS = {
    "*": "is significantly below the best of its column (paired randomisation test on each source's mean "
    f"over the runs, Holm-corrected, p < {SIGNIFICANCE_LEVEL}).",
    "†": "lacks a run under a split that another row has.",
    "‡": "averages several runs of one split and seed.",
    "§": "omits runs that have no value.",
}


class RunRecord(NamedTuple):
    """The metrics of one solution. `label` names its method and variant, `share` is its training fraction."""

    label: str
    dataset: str
    split: str
    share: float
    seed: int | None
    metrics: Mapping[str, float]
    # The keys of the metrics that are only lower bounds.
    lower_bounds: Collection[str] = ()
    # The known values among the keys of `COST_LABELS`.
    costs: Mapping[str, float] = {}
    # Why the run has no metrics, such as "failed".
    failure: str = ""
    # The key of each test `source` and its value of each metric. Significance tests require it.
    ranks: pl.DataFrame | None = None


@dataclass(frozen=True)
class RunGroup:
    """The runs that are averaged in one table cell."""

    label: str
    dataset: str
    share: float
    # The label of the split group, from `get_split_group`.
    family: str
    runs: list[RunRecord]
    # The splits of this dataset and split group that only other methods have been run on.
    missing: list[str]

    @property
    def has_repeats(self) -> bool:
        """Whether two runs have the same split and seed, as after uploading a corrected solution."""
        return len({(run.split, run.seed) for run in self.runs}) < len(self.runs)

    def compute_cell(self, metric: str) -> Cell:
        """Return the mean of a metric or a cost, weighting splits equally, and its standard deviation."""
        values_by_split = defaultdict(list)
        for run in self.runs:
            if (value := {**run.metrics, **run.costs}.get(metric)) is not None:
                values_by_split[run.split].append(value)
        values = [value for split_values in values_by_split.values() for value in split_values]
        if not values:
            return Cell(nan, placeholder=self.runs[0].failure or "not reported")
        marks = {"†": bool(self.missing), "‡": self.has_repeats, "§": len(values) < len(self.runs)}
        return Cell(
            fmean(map(fmean, values_by_split.values())),
            spread=stdev(values) if len(values) > 1 else None,
            marks="".join(mark for mark, applies in marks.items() if applies),
            is_lower_bound=any(metric in run.lower_bounds for run in self.runs),
            digits=_COST_DIGITS.get(metric, DIGITS),
            is_cost=metric in COST_LABELS,
        )


def get_value_label(key: str) -> str:
    """Return the column header of the metric or cost `key`."""
    return COST_LABELS.get(key) or get_metric_label(key)


def get_costs(run: Mapping[str, Any]) -> dict[str, float]:
    """Return the costs that are known from the `seconds` and `peak_bytes` in the record of a run."""
    fields = {SECONDS: ("seconds", 1), PEAK_MB: ("peak_bytes", BYTES_PER_MB)}
    return {key: run[name] / unit for key, (name, unit) in fields.items() if name in run}


def format_run_label(method: str, variant: str) -> str:
    """Return the name of the table row for the runs of `method` with `variant`."""
    return f"{method} ({variant})" if variant else method


def group_runs(runs: Iterable[RunRecord]) -> list[RunGroup]:
    """Group runs that differ only in their seed, or in their split within one split group.

    Parameters
    ----------
    runs : iterable of RunRecord
        The runs of any methods and datasets.

    Returns
    -------
    list of RunGroup
        The groups, in order of first appearance.
    """
    runs_by_cell = defaultdict(list)
    splits_by_column = defaultdict(set)
    for run in runs:
        column = (run.dataset, *get_split_group(run.split, run.share))
        runs_by_cell[run.label, column].append(run)
        splits_by_column[column].add(run.split)
    return [
        RunGroup(label, *column, members, sorted(splits_by_column[column] - {run.split for run in members}))
        for (label, column), members in runs_by_cell.items()
    ]


def compute_column(groups: Sequence[RunGroup], metric: str) -> dict[str, Cell]:
    """Return the cell of each of `groups` by label, with "*" on those significantly below the best.

    The groups must share their dataset and split group. Only those with ranks for every run are tested.
    """
    cells = {group.label: group.compute_cell(metric) for group in groups}
    scored_labels = [label for label, cell in cells.items() if cell.is_score]
    source_means = {}
    for group in groups:
        frames = [run.ranks for run in group.runs if run.ranks is not None]
        if group.label in scored_labels and len(frames) == len(group.runs) and not group.missing:
            source_means[group.label] = pl.concat(frames).group_by("source").mean().sort("source")[metric]
    best_label = max(scored_labels, key=lambda label: cells[label].value, default=None)
    if best_label not in source_means:
        return cells
    best_means = source_means.pop(best_label)
    differences = [(best_means - means).to_numpy() for means in source_means.values()]
    p_values = apply_holm_correction(run_sign_flip_tests(differences)) if differences else []
    for label, values, p_value in zip(source_means, differences, p_values, strict=True):
        if p_value < SIGNIFICANCE_LEVEL and values.sum() > 0:
            cells[label] = replace(cells[label], marks="*" + cells[label].marks)
    return cells


def build_table(caption: str, columns: Mapping[str, Mapping[str, Cell]]) -> ResultTable:
    """Build a table from the cells by column name and row label, and explain their marks in the caption."""
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [(label, [cells.get(label) for cells in columns.values()]) for label in labels]
    all_cells = [cell for cells in columns.values() for cell in cells.values()]
    sentences = [caption]
    if any(cell.is_lower_bound for cell in all_cells):
        sentences.append("≥ marks a lower bound: some lists are shorter than the metric's cutoff.")
    sentences += [
        f"{mark} {description}"
        for mark, description in _MARK_DESCRIPTIONS.items()
        if any(mark in cell.marks for cell in all_cells)
    ]
    return ResultTable(" ".join(sentences), ["Method", *columns], rows)


def build_runs_table(groups: Sequence[RunGroup], metric: str, description: str) -> ResultTable:
    """Build a table with one row per method, and one column per dataset and split group.

    Parameters
    ----------
    groups : sequence of RunGroup
        The result of `group_runs`.
    metric : str
        The key of the metric to show, or "seconds" or "peak_mb".
    description : str
        A sentence to add to the caption.

    Returns
    -------
    ResultTable
        The table, which `render` formats as LaTeX, Markdown or CSV.
    """
    groups_by_column = defaultdict(list)
    for group in groups:
        groups_by_column[group.dataset, group.share, group.family].append(group)
    has_several_datasets = len({group.dataset for group in groups}) > 1
    columns: dict[str, dict[str, Cell]] = {}
    for (dataset, share, family), members in sorted(groups_by_column.items(), key=lambda item: item[0]):
        name = f"{dataset}, {family}" if has_several_datasets else family
        # Two fractions can have the same rounded label.
        columns[f"{name} ({share:g})" if name in columns else name] = compute_column(members, metric)
    table = build_table(
        f"{get_value_label(metric)} by training share: {describe_runs(groups)} {description}", columns
    )
    row_order = list(dict.fromkeys(group.label for group in groups))
    return replace(table, rows=sorted(table.rows, key=lambda row: row_order.index(row[0])))


def describe_runs(groups: Sequence[RunGroup]) -> str:
    """Return the part of a caption that states the number of runs and the splits of `groups`."""
    run_counts = sorted({len(group.runs) for group in groups}) or [0]
    if len(run_counts) > 1:
        runs_text = f"{run_counts[0]} to {run_counts[-1]} runs"
    else:
        runs_text = "1 run" if run_counts[0] == 1 else f"{run_counts[0]} runs"
    splits = sorted({run.split for group in groups for run in group.runs})
    if len(splits) <= MAX_LISTED_SPLITS:
        splits_text = ", ".join(splits)
    else:
        splits_text = f"{len(splits)}, from {splits[0]} to {splits[-1]}"
    return f"mean ± standard deviation over {runs_text}. Splits: {splits_text}."
