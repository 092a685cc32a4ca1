"""`linky link`: run a method on a dataset, and write its solution."""

import json
from argparse import ArgumentError, ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from linkage.dataset import ALL_CONFIRMED
from linkage.exceptions import InputError
from linkage.io.solutions.training import get_sidecar_path, serialize_training_record
from linkage.io.solutions.writer import write_solution_table
from linkage.methods.method import Parameters
from linkage.methods.registry import METHODS, get_method
from linkage.methods.runner import link
from linky.cli.arguments import add_dataset_options, add_parameter_flags, get_read_options
from linky.cli.files import load_dataset, open_atomic
from linky.cli.output import print_notes, show_progress

_MIN_REPORTED_SOURCES = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder, a zip or a file")
    parser.add_argument("--method", required=True, metavar="M", help=f"one of: {', '.join(METHODS)}")
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="FILE",
        help="the CSV file to write, beside FILE.training.json",
    )
    parser.add_argument("--split", metavar="NAME", help="the split to train on, none, or all-confirmed")
    parser.add_argument(
        "--record", type=Path, metavar="FILE", help="write parameters, time and memory as JSON"
    )
    add_dataset_options(parser)
    _add_method_flags(parser)


def run_command(arguments: Namespace) -> None:
    method = get_method(arguments.method)
    names = [field.name for field in fields(method.parameters)]
    parameters = {name: getattr(arguments, name) for name in names if name in arguments}
    # Validate the parameters before the slow read of the dataset.
    method.parameters.from_mapping(parameters)
    if arguments.record and arguments.record.resolve() == arguments.out.resolve():
        raise InputError(f"--out and --record must be different files, got {arguments.out} for both.")
    if arguments.record and arguments.record.resolve() == get_sidecar_path(arguments.out):
        raise InputError(f"--record must not be the training record of --out, got {arguments.record}.")
    with ExitStack() as stack:
        solution_file = stack.enter_context(open_atomic(arguments.out))
        # A pipe or a device has no sidecar. The stack commits the sidecar before the solution.
        is_stream = arguments.out.exists() and not arguments.out.is_file()
        sidecar_file = (
            None if is_stream else stack.enter_context(open_atomic(get_sidecar_path(arguments.out)))
        )
        record_file = arguments.record and stack.enter_context(open_atomic(arguments.record))
        dataset = load_dataset(
            arguments.dataset, profiles_only=method.profiles_only, **get_read_options(arguments)
        )
        with show_progress("Linking") as progress:
            solution = link(dataset, arguments.method, arguments.split, progress, **parameters)
        with show_progress("Writing the solution"):
            write_solution_table(solution, dataset, solution_file)
        if sidecar_file and solution.training:
            sidecar_file.write(serialize_training_record(solution.training))
        if record_file and solution.run:
            record_file.write(
                json.dumps({"method": arguments.method, **asdict(solution.run)}, indent=2).encode()
            )
    print_notes(solution.details.get("masked", []))
    unanswered_count = len(dataset.source) - solution.rankings["source"].n_unique()
    if unanswered_count >= min(_MIN_REPORTED_SOURCES, len(dataset.source)):
        print_notes([f"sources without a candidate: {unanswered_count:,} of {len(dataset.source):,}."])
    print_notes(solution.notes)
    if arguments.split == ALL_CONFIRMED and ALL_CONFIRMED not in dataset.splits:
        print_notes([f"this run has no test score. {_describe_estimate(solution.details)}"])
    if solution.details.get("calibrated") is False:
        print_notes(["the scores are uncalibrated: they rank, but are no probabilities."])


def _describe_estimate(details: dict[str, Any]) -> str:
    if "held-out prec@1" not in details:
        return "There are too few for a held-out estimate."
    return f"Held-out Prec@1: {details['held-out prec@1']:.3f}, on {details['held-out pairs']:,} pairs."


def _add_method_flags(parser: ArgumentParser) -> None:
    """Add the flags of the method that `--method` selects, or of all methods if it is absent.

    Parameters are scoped to their method: the selected one defines a flag's type and help text.
    """
    method_parser = ArgumentParser(add_help=False, exit_on_error=False)
    method_parser.add_argument("--method", nargs="?")
    selected_name = method_parser.parse_known_args(parser.get_default("command_line"))[0].method
    names = [selected_name] if selected_name else list(METHODS)
    groups = {"parameters of every method": fields(Parameters)}
    groups |= {f"parameters of {name}": fields(get_method(name).parameters) for name in names}
    added_names: set[str] = set()
    for title, parameters in groups.items():
        new_parameters = [field for field in parameters if field.name not in added_names]
        added_names.update(field.name for field in new_parameters)
        try:
            add_parameter_flags(parser.add_argument_group(title), new_parameters)
        except ArgumentError as error:
            message = f"{error.argument_name} is a flag of this command. Rename that parameter."
            raise InputError(message) from None
    if not selected_name:
        parser.epilog = (
            "A flag that several methods have is listed once. "
            "`linky link --method M --help` shows one method's flags, with its defaults."
        )
