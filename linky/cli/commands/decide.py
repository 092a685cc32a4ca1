"""`linky decide`: select a solution's links at a target precision, and write their table."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage.io.formats.writers import write_guarded_csv
from linkage.io.solutions.reader import read_solution
from linkage.results.links import DEFAULT_PRECISION, LinkSelection, decide_links, validate_precision
from linky.cli.arguments import add_dataset_options, add_solution_options, get_dataset_and_solution_options
from linky.cli.files import load_dataset, open_atomic
from linky.cli.output import print_notes, show_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder, a zip or a file")
    parser.add_argument("solution", metavar="SOLUTION", help="a table, a TREC run, a matrix or embeddings")
    parser.add_argument(
        "--precision",
        type=float,
        default=DEFAULT_PRECISION,
        metavar="P",
        help="the expected precision that the predicted links must reach (default: %(default)s)",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the CSV file to write")
    parser.add_argument(
        "--split",
        metavar="NAME",
        help="the split that a solution without a training record trained on, or none",
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_dataset_options(parser)
    add_solution_options(parser)


def run_command(arguments: Namespace) -> None:
    # Validate the target before the slow read of the dataset.
    validate_precision(arguments.precision)
    dataset_options, solution_options = get_dataset_and_solution_options(arguments)
    with open_atomic(arguments.out) as file:
        dataset = load_dataset(arguments.dataset, profiles_only=True, **dataset_options)
        with show_progress("Selecting the links"):
            solution = read_solution(arguments.solution, dataset, **solution_options)
            selection = decide_links(dataset, solution, arguments.precision, arguments.split)
        print_notes(solution.notes)
        write_guarded_csv(selection.build_table(dataset), file)
    print(json.dumps(selection.build_summary()) if arguments.json else _format_summary(selection))


def _format_summary(selection: LinkSelection) -> str:
    summary = selection.build_summary()
    lines = ["Links: {known:,} known, {reviewed:,} reviewed, {predicted:,} predicted."]
    if selection.expected_precision is None:
        lines.append("No predicted link reaches the target precision.")
    else:
        lines.append("Expected precision of the predicted links: {expected_precision:.3f}.")
    lines.append("Expected errors: {expected_wrong:,.0f} wrong links, {expected_missed:,.0f} missed links.")
    if selection.calibration_pairs:
        lines.append("The scores were calibrated on {calibration_pairs:,} held-out pairs.")
    return "\n".join(lines).format_map(summary)
