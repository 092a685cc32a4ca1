"""Build the tables of an experiment from its results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from math import ceil

from linkage.experiments.config import Experiment
from linkage.experiments.inputs import NO_NOISE
from linkage.experiments.runner import RunResult
from linkage.results import runs
from linkage.results.runs import COST_LABELS, RunGroup, get_value_label
from linkage.results.table_formats import Cell, ResultTable

# The number of columns with standard deviations that fit the text width of a paper.
MAX_LATEX_COLUMNS = 5


@dataclass(frozen=True)
class Panel:
    """The grouped runs of one dataset and split group, by noise type and level."""

    title: str
    groups: dict[tuple[str, float], list[RunGroup]]

    @property
    def clean_groups(self) -> list[RunGroup]:
        """The groups of the runs without noise."""
        return self.groups[NO_NOISE, 0]

    def select_noise(self, noise: str) -> dict[float, list[RunGroup]]:
        """Return the groups at each level of `noise`, starting with level 0."""
        return {level: groups for (name, level), groups in self.groups.items() if name in (NO_NOISE, noise)}


@dataclass(frozen=True)
class Summary:
    """The results of an experiment, from which its tables and plots are derived."""

    experiment: Experiment
    results: Sequence[RunResult]

    @cached_property
    def panels(self) -> list[Panel]:
        """One panel for each dataset and split group."""
        records = defaultdict(list)
        for result in self.results:
            records[result.run.condition.noise, result.run.condition.noise_level].append(result.to_record())
        panels: dict[tuple[str, float, str], Panel] = {}
        for noise_setting, members in records.items():
            for group in runs.group_runs(members):
                new_panel = Panel(f"{group.dataset}, {group.family}", defaultdict(list))
                panel = panels.setdefault((group.dataset, group.share, group.family), new_panel)
                panel.groups[noise_setting].append(group)
        return list(panels.values())

    @cached_property
    def columns(self) -> dict[str, dict[str, dict[str, Cell]]]:
        """The cells of the runs without noise, by metric or cost, panel title and row label."""
        return {
            key: {panel.title: runs.compute_column(panel.clean_groups, key) for panel in self.panels}
            for key in (*self.experiment.metrics, *COST_LABELS)
        }

    def build_tables(self) -> dict[str, list[ResultTable]]:
        """Return the tables by file name: a summary, one for each metric and cost, and one for each noise."""
        tables = {"summary": [self._build_summary_table(panel) for panel in self.panels]}
        clean_groups = [group for panel in self.panels for group in panel.clean_groups]
        for key, columns in self.columns.items():
            subject = f"{get_value_label(key)} by dataset and training fraction"
            tables[key.replace("@", "-at-")] = [self._build_table(subject, clean_groups, columns)]
        for noise in self.experiment.noise:
            tables[f"noise-{noise}"] = [self._build_noise_table(panel, noise) for panel in self.panels]
        return tables

    def _build_summary_table(self, panel: Panel) -> ResultTable:
        columns = {get_value_label(key): cells[panel.title] for key, cells in self.columns.items()}
        return self._build_table(panel.title, panel.clean_groups, columns)

    def _build_noise_table(self, panel: Panel, noise: str) -> ResultTable:
        metric = self.experiment.metrics[0]
        columns = {
            f"{level * 100:g}%": runs.compute_column(groups, metric)
            if level
            else self.columns[metric][panel.title]
            for level, groups in panel.select_noise(noise).items()
        }
        subject = f"{get_value_label(metric)} on {panel.title}, by the noise in {noise.replace('_', ' ')}"
        return self._build_table(subject, panel.clean_groups, columns)

    def _build_table(
        self, subject: str, groups: list[RunGroup], columns: dict[str, dict[str, Cell]]
    ) -> ResultTable:
        conventions = "; ".join(self.experiment.evaluation.labels).capitalize()
        caveats = dict.fromkeys(caveat for result in self.results for caveat in result.caveats)
        caption = " ".join([f"{subject}: {runs.describe_runs(groups)} {conventions}.", *caveats])
        return runs.build_table(caption, columns)


def _divide_columns(count: int) -> Iterable[tuple[int, ...]]:
    return batched(range(count), ceil(count / ceil(count / MAX_LATEX_COLUMNS)), strict=False)


def split_wide_tables(tables: Iterable[ResultTable]) -> list[ResultTable]:
    """Return `tables`, with each that is too wide for a page divided into several."""
    return [
        replace(
            table,
            column_names=[table.column_names[0], *(table.column_names[index + 1] for index in indices)],
            rows=[(label, [cells[index] for index in indices]) for label, cells in table.rows],
        )
        for table in tables
        for indices in _divide_columns(len(table.column_names) - 1)
    ]
