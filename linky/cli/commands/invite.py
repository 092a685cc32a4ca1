"""`linky invite`: create a researcher if needed, and print a password reset link."""

from argparse import ArgumentParser, Namespace

from linky.cli.output import show_progress
from linky.server.bootstrap import get_site_url, initialize_installation


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def run_command(arguments: Namespace) -> None:
    with show_progress("Preparing the database"):
        initialize_installation()
    from accounts.services.researchers import build_password_reset_path, get_or_create_researcher

    print(get_site_url() + build_password_reset_path(get_or_create_researcher(arguments.name)))
