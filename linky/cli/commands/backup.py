"""`linky backup`: copy the installation into a new directory."""

import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

from linky.server.bootstrap import open_installation


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="FOLDER", help="a new folder, which this makes")
    parser.epilog = "Linky may be running. The backup holds all data and the secret key, so keep it private."


def run_command(arguments: Namespace) -> None:
    # Handle SIGTERM as KeyboardInterrupt, so that the partial backup is deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Do not migrate, so that a backup can be created after an upgrade and before the first start.
    with open_installation() as storage_manifest:
        from linky.backups.create import create_backup

        create_backup(arguments.directory, storage_manifest)
    print(f"The backup is in {arguments.directory}.")
