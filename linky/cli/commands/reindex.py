"""`linky reindex`: drop the search indexes, which the workers then rebuild."""

from argparse import ArgumentParser, Namespace

from linky.cli.output import show_progress
from linky.server.bootstrap import initialize_installation


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The running installation does the work. Until it is done, the database answers searches."


def run_command(arguments: Namespace) -> None:
    with show_progress("Preparing the database"):
        initialize_installation()
    from datasets import search

    search.drop_all_indexes()
    print("The index was dropped. Linky's workers now rebuild it, and the database answers until then.")
