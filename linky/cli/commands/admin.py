"""`linky admin`: grant or revoke a researcher's operator role."""

from argparse import ArgumentParser, Namespace

from linkage.exceptions import InputError, quote_value
from linky.cli.commands import invite
from linky.cli.output import show_progress
from linky.server.bootstrap import initialize_installation


def add_arguments(parser: ArgumentParser) -> None:
    invite.add_arguments(parser)
    parser.add_argument("--revoke", action="store_true", help="make them an ordinary researcher again")


def run_command(arguments: Namespace) -> None:
    if arguments.revoke:
        with show_progress("Preparing the database"):
            initialize_installation()
    else:
        invite.run_command(arguments)
    from accounts.services.researchers import find_researcher

    researcher = find_researcher(arguments.name)
    if not researcher:
        raise InputError(f"No researcher is named {quote_value(arguments.name)}.")
    researcher.is_operator = not arguments.revoke
    researcher.save(update_fields=["is_operator"])
