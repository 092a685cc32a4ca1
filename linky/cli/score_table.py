"""Format scores as plain text, for `linky score` and `linky push`."""

from typing import Any

from linkage.results.metrics import get_metric_label
from linkage.results.options import DEFAULT_OPTIONS
from linkage.results.significance import TEST_DESCRIPTION, Difference

# A solution's name, split, metrics and intervals, with the keys of its `Evaluation.basis`.
ScoreResult = dict[str, Any]

_EXCLUSION_LABELS = {
    "overlapping": "Pairs left out for sharing an identity with a training pair",
    "suggested": "Pairs left out because a solution suggested them",
    "rejected_training": "Training pairs that the truth rejects",
}


def format_score_table(results: list[ScoreResult], with_intervals: bool = False) -> list[str]:
    """Return the lines of a table with one row for each of `results`, which share an evaluation set."""
    first = results[0]
    lines = [f"Split: {first['split']}. Test pairs: {first['test_pairs']:,}."]
    if first["conventions"] != DEFAULT_OPTIONS.labels:
        lines.append(f"Conventions: {'; '.join(first['conventions'])}.")
    lines += [f"{label}: {first[key]:,}." for key, label in _EXCLUSION_LABELS.items() if first[key]]
    rows = [["Solution", *map(get_metric_label, first["metrics"]), "Depth", "Coverage"]]
    rows += [_format_row(result, with_intervals) for result in results]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines.append("")
    for name, *cells in rows:
        lines.append("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]))
    if any(result["lower_bounds"] for result in results):
        lines += ["", ">= marks a lower bound: without the training targets, some lists are shorter than k."]
    return [*lines, *dict.fromkeys(caveat for result in results for caveat in result["caveats"])]


def _format_row(result: ScoreResult, with_intervals: bool) -> list[str]:
    cells = [_format_metric(result, metric, with_intervals) for metric in result["metrics"]]
    coverage = f"{result['answered']:,} of {result['total']:,} answered"
    return [result["solution"], *cells, f"{result['depth']:,}", coverage]


def _format_metric(result: ScoreResult, metric: str, with_intervals: bool) -> str:
    prefix = ">=" if metric in result["lower_bounds"] else ""
    text = f"{prefix}{result['metrics'][metric]:.4f}"
    if not with_intervals:
        return text
    low, high = result["intervals"][metric]
    return f"{text} [{low:.3f}, {high:.3f}]"


def format_significant_differences(results: list[ScoreResult], differences: list[Difference]) -> list[str]:
    """Return the lines that list the significant `differences` among `results`, if any were tested."""
    if not differences:
        return []
    lines = []
    for difference in differences:
        if difference.is_real:
            better, worse = (results[index]["solution"] for index in difference.order)
            label = get_metric_label(difference.metric)
            lines.append(f"  {better} beats {worse} on {label} (p = {difference.p_holm:.2g})")
    return ["", f"Real differences ({TEST_DESCRIPTION}):", *(lines or ["  none"])]
