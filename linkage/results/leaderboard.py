"""The table that compares solutions on one dataset and split."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from linkage.results.metrics import get_metric_label
from linkage.results.significance import TEST_DESCRIPTION, Difference, find_significantly_worse
from linkage.results.table_formats import Cell, ResultTable


def format_row_letter(index: int) -> str:
    """Return the label of row `index`: a to z, then a1 to z1, and so on."""
    cycle, letter_index = divmod(index, len(ascii_lowercase))
    return ascii_lowercase[letter_index] + (str(cycle) if cycle else "")


def build_leaderboard(
    dataset: str,
    names: Sequence[str],
    evaluations: Sequence[Mapping[str, Any]],
    differences: Sequence[Difference],
    with_intervals: bool = False,
) -> ResultTable:
    """Build a table with one row per solution and one column per metric.

    Parameters
    ----------
    dataset : str
        The name of the dataset, for the caption.
    names : sequence of str
        The name of each solution.
    evaluations : sequence of mapping
        The `Evaluation.basis` of each solution, with the additional keys `metrics`, `intervals` and `split`.
    differences : sequence of Difference
        The result of `significance.compare`. Significant differences are marked with row letters.
    with_intervals : bool
        Whether to show confidence intervals.

    Returns
    -------
    ResultTable
        The table, which `render` formats as LaTeX, Markdown or CSV.
    """
    metrics = list(evaluations[0]["metrics"])
    rows = []
    for index, (name, evaluation) in enumerate(zip(names, evaluations, strict=True)):
        cells: list[Cell | None] = [
            Cell(
                evaluation["metrics"][metric],
                interval=evaluation["intervals"][metric] if with_intervals else None,
                marks=",".join(map(format_row_letter, find_significantly_worse(differences, index, metric))),
                is_lower_bound=metric in evaluation["lower_bounds"],
            )
            for metric in metrics
        ]
        rows.append((f"({format_row_letter(index)}) {name}" if differences else name, cells))
    sentences = [describe_basis(dataset, evaluations[0])]
    if with_intervals:
        sentences.append("Ranges are 95% intervals.")
    if differences:
        sentences.append(f"Raised letters name the rows that a figure beats ({TEST_DESCRIPTION}).")
    if any(evaluation["lower_bounds"] for evaluation in evaluations):
        sentences.append("≥ marks a lower bound: some lists end before that place.")
    depths = [str(evaluation["depth"]) for evaluation in evaluations]
    sentences.append(f"Median list length: {', '.join(depths) if len(set(depths)) > 1 else depths[0]}.")
    sentences += dict.fromkeys(caveat for evaluation in evaluations for caveat in evaluation["caveats"])
    return ResultTable(" ".join(sentences), ["Solution", *map(get_metric_label, metrics)], rows)


def describe_basis(dataset: str, evaluation: Mapping[str, Any]) -> str:
    """Return a sentence with the split, truth version, test pair count and options of `evaluation`."""
    version = evaluation.get("truth_version")
    truth = f"truth version {version}" if version else "truth as in its files"
    basis = f"{dataset}: split {evaluation['split']}, {truth}, {evaluation['test_pairs']:,} test pairs"
    return f"{basis}; {'; '.join(evaluation['conventions'])}."
