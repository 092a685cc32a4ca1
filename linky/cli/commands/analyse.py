"""`linky analyse`: run an analysis on a dataset, and write its report and tables."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl

from linkage import Dataset, InputError, read_solution
from linkage.analyses import ANALYSES, analyse
from linkage.analyses.base import AnalysisCache
from linkage.analyses.links import get_solution_links
from linkage.analyses.results import join_list_columns
from linkage.io.formats.writers import write_guarded_csv
from linkage.results.scoring import select_evaluation_set
from linky.cli.arguments import (
    add_dataset_options,
    add_parameter_flags,
    add_solution_options,
    get_dataset_and_solution_options,
    get_read_options,
)
from linky.cli.files import open_dataset
from linky.cli.output import print_notes, show_progress


def add_arguments(parser: ArgumentParser) -> None:
    subparsers = parser.add_subparsers(required=True, dest="analysis", metavar="ANALYSIS")
    for name, analysis in ANALYSES.items():
        subparser = subparsers.add_parser(name, help=analysis.summary, description=analysis.summary)
        subparser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder, a zip or a file")
        subparser.add_argument(
            "--out", required=True, type=Path, metavar="FOLDER", help="the folder to write to"
        )
        subparser.set_defaults(solution=None, cache=None)
        if analysis.uses_links:
            subparser.add_argument(
                "--solution", type=Path, metavar="FILE", help="its links stand in for the truth"
            )
            subparser.add_argument(
                "--split", metavar="NAME", help="the split that the solution trained on, or none"
            )
        if analysis.uses_cache:
            subparser.add_argument(
                "--cache", type=Path, metavar="FOLDER", help="keeps costly work for later runs"
            )
        add_parameter_flags(subparser, fields(analysis.parameters))
        add_dataset_options(subparser)
        if analysis.uses_links:
            add_solution_options(subparser)


def run_command(arguments: Namespace) -> None:
    parameters_class = ANALYSES[arguments.analysis].parameters
    names = [field.name for field in fields(parameters_class)]
    parameters = {name: getattr(arguments, name) for name in names if name in arguments}
    # Validate the parameters before the slow read of the dataset.
    parameters_class.from_mapping(parameters)
    if arguments.out.exists() and not arguments.out.is_dir():
        raise InputError("--out must be a directory, but is a file.", str(arguments.out))
    cache = AnalysisCache((arguments.cache,), arguments.cache) if arguments.cache else None
    if arguments.solution:
        dataset_options, solution_options = get_dataset_and_solution_options(arguments)
    else:
        dataset_options = get_read_options(arguments)
        solution_options = {}
    with open_dataset(arguments.dataset, **dataset_options) as dataset:
        links = _read_solution_links(arguments, dataset, solution_options) if arguments.solution else None
        with show_progress("Analysing") as progress:
            result = analyse(dataset, arguments.analysis, links, progress, cache, **parameters)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in result.tables:
        table = join_list_columns(result.with_ids(name, dataset))
        with (arguments.out / f"{name}.csv").open("wb") as file:
            write_guarded_csv(table.fill_nan(None), file)
    (arguments.out / "report.json").write_text(json.dumps(result.report(), indent=2, allow_nan=False))
    print_notes(result.notes)


def _read_solution_links(arguments: Namespace, dataset: Dataset, options: dict[str, Any]) -> pl.DataFrame:
    solution = read_solution(arguments.solution, dataset, **options)
    print_notes(solution.notes)
    return get_solution_links(
        solution.rankings.lazy(),
        select_evaluation_set(dataset, solution, arguments.split).training,
        dataset.truth,
    )
