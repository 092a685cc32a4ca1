"""`linky methods`: list the methods, and which of them can run on a dataset."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage.methods.registry import METHODS, get_method_group
from linkage.methods.runner import compute_dataset_stats
from linky.cli.arguments import add_dataset_options, get_read_options
from linky.cli.files import load_dataset


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "dataset", type=Path, nargs="?", metavar="DATASET", help="also say which methods cannot run on it"
    )
    parser.add_argument("--split", metavar="NAME", help="the split to train on, or none")
    add_dataset_options(parser)


def run_command(arguments: Namespace) -> None:
    stats = None
    if arguments.dataset:
        dataset = load_dataset(arguments.dataset, **get_read_options(arguments))
        split = dataset.get_split(arguments.split)
        stats = compute_dataset_stats(dataset, split.training.height if split else 0)
    width = max(map(len, METHODS))
    previous_group = None
    for name, method in METHODS.items():
        if (group := get_method_group(name)) != previous_group:
            print(f"{group}:")
            previous_group = group
        print(f"  {name:<{width}}  {method.summary}")
        if stats and (requirement := method.get_unmet_requirement(stats)):
            print(f"  {'':<{width}}  Cannot run: {requirement}")
    print("\n`linky link --method NAME --help` lists a method's parameters.")
