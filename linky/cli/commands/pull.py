"""`linky pull`: download a dataset, or the data of a challenge, from a server."""

import shutil
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from linkage import InputError, as_arrays, read_dataset, unpacked, write_dataset
from linky.cli.connection import add_connection_arguments, create_client, resolve_id
from linky.cli.files import check_empty_directory, open_atomic
from linky.cli.output import print_notes, show_progress


def add_arguments(parser: ArgumentParser) -> None:
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("dataset", nargs="?", metavar="DATASET", help="its name or id")
    origin.add_argument("--challenge", help="the name or id of a challenge, instead of DATASET")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write it in the folder format")
    parser.add_argument("--arrays", type=Path, metavar="FILE", help="write it as NumPy arrays, in an .npz")
    parser.add_argument("--split", metavar="NAME", help="for --arrays: the split to train on, or none")
    parser.add_argument("--with-test", action="store_true", help="for --arrays: add the test pairs")
    parser.add_argument(
        "--mask-mentions",
        action=BooleanOptionalAction,
        default=True,
        help="for --arrays: leave out key columns",
    )
    add_connection_arguments(parser)


def run_command(arguments: Namespace) -> None:
    if not (arguments.out or arguments.arrays):
        raise InputError("At least one of --out FOLDER and --arrays FILE is required.")
    if not arguments.arrays and (arguments.split or arguments.with_test):
        raise InputError(
            "--split and --with-test require --arrays. --out writes every split and the whole truth."
        )
    if arguments.challenge and (arguments.split or arguments.with_test):
        raise InputError("--split and --with-test cannot be combined with --challenge.")
    if arguments.out:
        check_empty_directory(arguments.out)
    client = create_client(arguments)
    resource = "challenge" if arguments.challenge else "dataset"
    route = f"{resource}s/{resolve_id(client, resource, arguments.challenge or arguments.dataset)}/download/"
    with (
        show_progress("Waiting for the server to pack it") as progress,
        TemporaryDirectory() as temp_directory,
    ):
        archive_path = Path(temp_directory, "dataset.zip")
        client.download_file(route, archive_path, progress, form="parquet")
        with unpacked(archive_path) as directory:
            dataset = read_dataset(directory, progress)
            progress(1, "Writing")
            if arguments.arrays:
                arrays = as_arrays(
                    dataset,
                    arguments.split,
                    with_test=arguments.with_test,
                    mask_mentions=arguments.mask_mentions,
                )
                print_notes(arrays["masked"])
                with open_atomic(arguments.arrays) as stream:
                    np.savez(stream, allow_pickle=False, **arrays)
            if arguments.out:
                write_dataset(dataset, arguments.out)
                if arguments.challenge:
                    shutil.copy(directory / "test_sources.csv", arguments.out)
    print(*filter(None, [arguments.out, arguments.arrays]), sep="\n")
