"""Parse the command line, run the selected command, and convert errors to an exit status."""

import argparse
import atexit
import gc
import sys
from importlib import import_module

COMMANDS = {
    "serve": "run the web server and its workers",
    "invite": "create a researcher, and print a link at which they set a password",
    "admin": "the same as invite, and make them the installation's operator",
    "token": "create a researcher if new, and print an API token",
    "reindex": "have the search server's index rebuilt from the database",
    "backup": "copy the whole installation into a folder, while it runs",
    "restore": "fill an empty installation from a backup",
    "push": "upload a dataset or a solution to a server, wait, and print the scores",
    "pull": "fetch a dataset from a server, as a folder or as arrays",
    "convert": "write a dataset in any layout that Linky reads in the folder format",
    "methods": "list the methods, and which of them can run on a dataset",
    "link": "run a method on a dataset, with no server",
    "score": "score solutions on a dataset, with no server",
    "experiment": "run, tabulate and plot the experiment that a TOML file describes",
    "decide": "select a solution's links at a target precision, with no server",
    "analyse": "study friends, communities or shared images in a dataset, with no server",
    "split": "draw seeded splits of a dataset, with no server",
    "generate": "write a synthetic dataset",
}


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *args: object, **kwargs: object) -> None:
        # Imported lazily to keep the start-up of the commands fast.
        from importlib.metadata import version

        print(f"linky {version('linky')}")
        parser.exit()


def build_parser(argv: list[str]) -> argparse.ArgumentParser:
    """Return a parser that lists every command, and has the arguments of the one that `argv` selects."""
    parser = argparse.ArgumentParser(prog="linky", description="Research on user identity linkage.")
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show Linky's version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + "."
        )
        # Import only the selected command, so that the offline commands do not load Django.
        if argv[:1] == [name]:
            module = import_module(f"linky.cli.commands.{name}")
            # A command's flags can depend on its other arguments.
            subparser.set_defaults(command_line=argv[1:])
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (by default, the process's arguments), and return the exit status."""
    if argv is None:
        argv = sys.argv[1:]
        # Garbage collection during imports and at exit would take a fifth of a short command's run time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    from linkage.exceptions import InputError

    try:
        arguments = build_parser(argv).parse_args(argv)
        arguments.run_command(arguments)
    except InputError as error:
        print(f"linky: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        print(f"linky: {prefix}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
