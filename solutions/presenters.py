"""Conversion of comparisons and grouped runs to the context of templates and charts."""

from dataclasses import replace
from typing import Any

from linkage.dataset import VALIDATION_SUFFIX
from linkage.results.leaderboard import format_row_letter
from linkage.results.options import DEFAULT_OPTIONS, OPTION_CHOICES, EvaluationOptions
from linkage.results.runs import COST_LABELS, RunGroup, build_runs_table, get_value_label
from linkage.splitting import describe_split_group
from solutions.services.comparison import Comparison


def present_comparison(comparison: Comparison) -> list[dict[str, Any]]:
    """Return one leaderboard row for each solution of `comparison`."""
    if not comparison.solutions:
        return []
    table = comparison.build_table(with_intervals=True)
    return [
        {
            **comparison.summaries[index],
            "solution": comparison.solutions[index],
            "letter": format_row_letter(index) if comparison.differences else "",
            "cells": [(cell, table.is_best(column, cell)) for column, cell in enumerate(cells)],
        }
        for index, (_, cells) in enumerate(table.rows)
    ]


def present_options(options: EvaluationOptions) -> dict[str, Any]:
    """Return the context of the form fields that select `options`."""
    return {
        "options": options,
        "has_default_options": options == DEFAULT_OPTIONS,
        "option_fields": [
            (name, getattr(options, name), choices.items()) for name, choices in OPTION_CHOICES.items()
        ],
    }


def present_run_groups(
    groups: list[RunGroup], description: str, metric: str, options: EvaluationOptions
) -> dict[str, Any]:
    """Return the table and the training-fraction curve of `metric` over `groups`."""
    renamed_groups = [replace(group, family=describe_split_group(group.family)) for group in groups]
    table = build_runs_table(renamed_groups, metric, description)
    cells = [(group, group.compute_cell(metric)) for group in groups]
    return {
        "metric": metric,
        "metrics": [(key, get_value_label(key)) for key in (*options.metrics, *COST_LABELS)],
        "table": table,
        "table_rows": [
            (label, [(cell, table.is_best(column, cell)) for column, cell in enumerate(cells)])
            for label, cells in table.rows
        ],
        "incomplete_groups": [group for group in groups if group.missing],
        "curve": {
            "caption": table.caption,
            "points": [
                {"label": group.label, "share": group.share, **vars(cell)}
                for group, cell in cells
                if not (cell.placeholder or group.runs[0].split.endswith(VALIDATION_SUFFIX))
            ],
        },
    }
