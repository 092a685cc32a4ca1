"""`linky token`: create a researcher if needed, and print a new API token."""

from argparse import ArgumentParser, Namespace

from linkage.exceptions import InputError
from linky.cli.output import show_progress
from linky.server.bootstrap import initialize_installation


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--days", type=int, help="how long the token lasts (default: 90)")
    parser.add_argument("--read-only", action="store_true", help="limit the token to reading")


def run_command(arguments: Namespace) -> None:
    with show_progress("Preparing the database"):
        initialize_installation()
    from accounts.services.researchers import get_or_create_researcher
    from accounts.services.tokens import DEFAULT_DAYS, MAX_DAYS, issue_token

    days = DEFAULT_DAYS if arguments.days is None else arguments.days
    if not 1 <= days <= MAX_DAYS:
        raise InputError(f"--days must be in [1, {MAX_DAYS}], got {days}.")
    researcher = get_or_create_researcher(arguments.name)
    _, secret = issue_token(researcher, "Made with linky token", days, read_only=arguments.read_only)
    print(secret)
