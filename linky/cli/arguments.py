"""Define and collect the arguments that several commands share: read options and parameter flags."""

from argparse import (
    SUPPRESS,
    Action,
    ArgumentError,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ArgumentGroup,
)
from collections.abc import Iterable
from dataclasses import Field, fields
from typing import Any

from linkage.io.options import CORRECTION_CHOICES, ROLES, SOLUTION_CHOICES, Corrections, SolutionOptions
from linkage.io.tables.schemas import SOLUTION


class StoreOnceAction(Action):
    """Store a flag's value, and reject a repetition with another value, which argparse would let win."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        first_value = vars(namespace).setdefault(f"first_{self.dest}", value)
        if value != first_value:
            raise ArgumentError(self, f"expected one value, got {first_value} and {value}")
        setattr(namespace, self.dest, value)


def add_dataset_options(parser: ArgumentParser) -> None:
    """Add a flag to `parser` for each field of `Corrections`."""
    group = parser.add_argument_group("reading the dataset, where Linky cannot tell or is wrong")
    group.add_argument("--source", metavar="NETWORK", help="the network or layer to link from")
    group.add_argument("--target", metavar="NETWORK", help="the network or layer to link to")
    group.add_argument(
        "--role",
        dest="roles",
        action="append",
        type=_parse_assignment,
        metavar="FILE=[NETWORK/]ROLE",
        help=f"what a file or a variable holds: {', '.join(ROLES)}",
    )
    group.add_argument(
        "--column",
        dest="columns",
        action="append",
        type=_parse_assignment,
        metavar="[FILE:]COLUMN=HEADING",
        help="where a column is, by heading, dotted path or number, as in author=user.id_str",
    )
    group.add_argument("--pairs-by", choices=CORRECTION_CHOICES["pairs_by"], help="what the true pairs name")
    group.add_argument("--count-from", type=int, choices=(0, 1), help="the number of a matrix's first node")
    group.add_argument("--dates", choices=CORRECTION_CHOICES["dates"], help="how to read 01/02/2024")
    group.add_argument(
        "--encoding", choices=CORRECTION_CHOICES["encoding"], help="of the text files that are not UTF-8"
    )


def add_solution_options(parser: ArgumentParser) -> None:
    """Add a flag to `parser` for each field of `SolutionOptions`. --column is in `add_dataset_options`."""
    group = parser.add_argument_group("reading a solution")
    group.add_argument("--lower-is-better", action="store_true", help="read the scores as distances")
    for name, choices in SOLUTION_CHOICES.items():
        help_text = "; ".join(f"{choice}: {description}" for choice, description in choices.items())
        group.add_argument(f"--{name}", choices=choices, help=help_text)
    group.add_argument(
        "--variable", metavar="NAME", help="the matrix among several, or the source's embedding"
    )


def add_parameter_flags(parser: ArgumentParser | _ArgumentGroup, parameters: Iterable[Field[Any]]) -> None:
    """Add a flag to `parser` for each of a method's or an analysis's `parameters`."""
    for field in parameters:
        value_type = type(field.default)
        options: dict[str, Any] = (
            {"action": BooleanOptionalAction} if value_type is bool else {"type": value_type}
        )
        help_text = f"{field.metadata['label']}. {field.metadata['help']} Default: {field.default}."
        # An omitted flag sets no attribute, since methods that share the flag may have different defaults.
        parser.add_argument(
            f"--{field.name.replace('_', '-')}",
            default=SUPPRESS,
            help=help_text.replace("%", "%%"),
            **options,
        )


def get_read_options(arguments: Namespace, options_class: Any = Corrections) -> dict[str, Any]:
    """Return the fields of `options_class` (Corrections or SolutionOptions) that are set in `arguments`."""
    values = {field.name: getattr(arguments, field.name) for field in fields(options_class)}
    return {
        name: dict(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def get_dataset_and_solution_options(arguments: Namespace) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the read options in `arguments` for the dataset and for its solutions.

    A --column applies to the solutions if it names a solution column and has no FILE: prefix.
    """
    dataset_options = get_read_options(arguments)
    solution_options = get_read_options(arguments, SolutionOptions)
    columns = dataset_options.get("columns", {}).items()
    solution_options["columns"] = {name: header for name, header in columns if name in SOLUTION.columns}
    dataset_options["columns"] = {name: header for name, header in columns if name not in SOLUTION.columns}
    return dataset_options, solution_options


def _parse_assignment(text: str) -> tuple[str, str]:
    # Split at the last "=", since a file name may contain one.
    name, separator, value = text.rpartition("=")
    if not separator:
        raise ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    return name, value
