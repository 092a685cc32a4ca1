"""`linky convert`: convert a dataset from any supported layout to the folder format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage import Dataset, write_dataset
from linkage.summary import summarise_dataset
from linky.cli.arguments import add_dataset_options, get_read_options
from linky.cli.files import check_empty_directory, open_dataset
from linky.cli.output import show_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a folder, a zip or a file")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="without it, only show what is understood")
    add_dataset_options(parser)


def run_command(arguments: Namespace) -> None:
    if arguments.out:
        check_empty_directory(arguments.out)
    with open_dataset(arguments.path, **get_read_options(arguments)) as dataset:
        if arguments.out:
            with show_progress("Writing the dataset"):
                write_dataset(dataset, arguments.out)
    print("\n".join(_describe_dataset(dataset)))


def _describe_dataset(dataset: Dataset) -> list[str]:
    """Return the lines that report how `dataset` was parsed and what it contains."""
    lines = []
    if dataset.reading:
        lines.append(f"Read as {dataset.reading.layout}.")
        for file_report in dataset.reading.files:
            columns = ", ".join(
                name if header in ("", name) else f"{name}={header}"
                for name, header in file_report.columns.items()
            )
            lines.append(f"  {file_report.file}: {file_report.role}, {file_report.rows:,} rows ({columns})")
    summary = summarise_dataset(dataset)
    side_template = "The {side} is {name}: {identities:,} identities, {edges:,} edges, {posts:,} posts."
    lines.extend(side_template.format(**side) for side in summary["sides"])
    lines.append(f"True pairs: {summary['true_pairs']:,}.")
    for split in summary["splits"]:
        test_text = "" if split["test"] is None else f", {split['test']:,} test pairs"
        lines.append(f"Split {split['name']}: {split['training']:,} training pairs{test_text}.")
    return lines
