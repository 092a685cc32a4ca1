"""`linky split`: generate seeded splits of a dataset's truth, and write them as files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage.exceptions import InputError
from linkage.io.datasets.native import NATIVE_LAYOUT
from linkage.io.filesystem import find_entry, skip_wrapper_directories
from linkage.io.formats.formulas import guard_formulas
from linkage.splitting import draw_splits
from linky.cli.files import load_dataset


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder, a zip or a file")
    mode_group = parser.add_mutually_exclusive_group(required=True)
    mode_group.add_argument(
        "--share", action="extend", type=float, nargs="+", default=[], help="training shares, such as 0.2 0.5"
    )
    mode_group.add_argument(
        "--folds", type=int, default=0, metavar="K", help="K splits, each testing on one fold"
    )
    parser.add_argument("--repeats", type=int, default=1, help="draw so many times, with rising seeds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="by default the dataset's splits/")


def run_command(arguments: Namespace) -> None:
    dataset = load_dataset(arguments.dataset, profiles_only=True)
    is_native_layout = dataset.reading and dataset.reading.layout == NATIVE_LAYOUT
    if not (arguments.out or (arguments.dataset.is_dir() and is_native_layout)):
        raise InputError(
            f"--out is required unless DATASET is a directory in the folder format, got {arguments.dataset}."
        )
    output_directory = arguments.out or find_entry(skip_wrapper_directories(arguments.dataset), "splits")
    splits = draw_splits(dataset.truth, arguments.share, arguments.folds, arguments.repeats, arguments.seed)
    contents_by_path = {
        output_directory / f"{split.name}.csv": guard_formulas(dataset.with_ids(split.to_roles()))
        .write_csv()
        .encode()
        for split, _ in splits
    }
    for path, content in contents_by_path.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError("this split exists with different pairs, and cannot be overwritten.", str(path))
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, content in contents_by_path.items():
        path.write_bytes(content)
        print(path)
