"""`linky generate`: write a synthetic dataset."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage.synthetic import generate
from linky.cli.files import check_empty_directory
from linky.cli.output import show_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="FOLDER", help="a new or empty folder")
    parser.add_argument(
        "--identities", type=int, default=1000, metavar="N", help="on each network (default %(default)s)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="one seed gives one dataset (default %(default)s)"
    )


def run_command(arguments: Namespace) -> None:
    check_empty_directory(arguments.directory)
    with show_progress("Generating") as progress:
        generate(arguments.directory, arguments.identities, arguments.seed, progress)
