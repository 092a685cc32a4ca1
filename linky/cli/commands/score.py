"""`linky score`: score solutions on a dataset."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from linkage.exceptions import InputError
from linkage.io.solutions.reader import read_solution
from linkage.io.solutions.training import read_sidecar
from linkage.results import significance
from linkage.results.leaderboard import build_leaderboard
from linkage.results.options import DEFAULT_OPTIONS, OPTION_CHOICES, EvaluationOptions
from linkage.results.scoring import score
from linkage.results.table_formats import RENDERERS
from linkage.results.training_checks import TrainingOverlapError, get_training_by_split, select_split
from linky.cli.arguments import (
    StoreOnceAction,
    add_dataset_options,
    add_solution_options,
    get_dataset_and_solution_options,
)
from linky.cli.files import load_dataset
from linky.cli.output import print_notes, show_progress
from linky.cli.score_table import ScoreResult, format_score_table, format_significant_differences


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder, a zip or a file")
    parser.add_argument(
        "solutions", nargs="+", metavar="SOLUTION", help="a table, a TREC run, a matrix or embeddings"
    )
    parser.add_argument(
        "--split",
        action=StoreOnceAction,
        metavar="NAME",
        help="the split that the solutions trained on, or none; NAME-valid scores on validation pairs",
    )
    parser.add_argument("--intervals", action="store_true", help="add 95%% intervals")
    format_group = parser.add_mutually_exclusive_group()
    formats = {"json": "one line for each solution", **dict.fromkeys(RENDERERS, "a table")}
    for name, description in formats.items():
        format_group.add_argument(
            f"--{name}", dest="output_format", action="store_const", const=name, help=f"print {description}"
        )
    option_group = parser.add_argument_group("conventions")
    for name, choices in OPTION_CHOICES.items():
        help_text = "; ".join(f"{choice}: {label}" for choice, label in choices.items())
        option_group.add_argument(
            f"--{name}",
            action=StoreOnceAction,
            choices=choices,
            default=getattr(DEFAULT_OPTIONS, name),
            help=help_text,
        )
    option_group.add_argument("--k", action=StoreOnceAction, type=int, help="add Hits@K and hit-precision@K")
    option_group.add_argument("--auc", action="store_true", help="add AUC")
    option_group.add_argument(
        "--with-suggested", action="store_true", help="test on pairs that a solution suggested"
    )
    add_dataset_options(parser)
    add_solution_options(parser)


def run_command(arguments: Namespace) -> None:
    evaluation_options = {field.name: getattr(arguments, field.name) for field in fields(EvaluationOptions)}
    # Validate the options before the slow read of the dataset.
    EvaluationOptions(**evaluation_options)
    dataset_options, solution_options = get_dataset_and_solution_options(arguments)
    dataset = load_dataset(arguments.dataset, profiles_only=True, **dataset_options)
    splits = get_training_by_split(dataset, arguments.split)
    split = arguments.split
    # All solutions share one split, which the sidecar of a later one may determine.
    records = [read_sidecar(Path(path)) for path in arguments.solutions]
    results = []
    ranks = []
    for path in arguments.solutions:
        with show_progress(f"Scoring {path}"):
            solution = read_solution(path, dataset, **solution_options)
            split = select_split([solution.training, *records], splits, split)
            try:
                evaluation = score(dataset, solution, split, **evaluation_options)
            except TrainingOverlapError as error:
                raise InputError(str(error), path) from None
        print_notes(solution.notes)
        scores = {"metrics": evaluation.metrics, "intervals": evaluation.intervals, **evaluation.basis}
        results.append({"solution": path, "split": split, **scores})
        ranks.append(evaluation.ranks)

    if arguments.output_format == "json":
        print("\n".join(json.dumps(_flatten_result(result, arguments.intervals)) for result in results))
        return
    with show_progress("Testing the differences"):
        differences = significance.compare(ranks)
    if arguments.output_format:
        title = arguments.dataset.resolve().name.removesuffix(".zip")
        names = _get_display_names(arguments.solutions)
        with_intervals = arguments.intervals or arguments.output_format == "csv"
        table = build_leaderboard(title, names, results, differences, with_intervals)
        print(table.render(arguments.output_format), end="")
    else:
        lines = format_score_table(results, arguments.intervals)
        lines += format_significant_differences(results, differences)
        print("\n".join(lines))


def _get_display_names(paths: list[str]) -> list[str]:
    """Return the stems of `paths` if they are unique, and otherwise the full paths."""
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _flatten_result(result: ScoreResult, with_intervals: bool) -> ScoreResult:
    """Return `result` with each metric, and optionally its interval, as a top-level key."""
    intervals = result["intervals"] if with_intervals else {}
    interval_fields = {f"{metric}_interval": bounds for metric, bounds in intervals.items()}
    metadata = {name: value for name, value in result.items() if name not in ("metrics", "intervals")}
    return {"solution": result["solution"], **result["metrics"], **interval_fields, **metadata}
