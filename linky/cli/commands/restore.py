"""`linky restore`: load a backup into an empty installation."""

import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

from linky.server.bootstrap import open_migrated_installation


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="FOLDER", help="what linky backup made")
    parser.epilog = "The installation must be empty and stopped. It need not be of the backup's set-up."


def run_command(arguments: Namespace) -> None:
    # Handle SIGTERM as KeyboardInterrupt, so that the partial restore is rolled back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_migrated_installation():
        from linky.backups.restore import restore_backup

        restore_backup(arguments.directory)
    print("The backup is restored. Start Linky with: linky serve")
