"""`linky push`: upload to a server, wait for the job, and print the result."""

import json
import shutil
import uuid
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from linkage.exceptions import InputError
from linkage.io.archives import write_reproducible_zip
from linkage.io.datasets.parts import PARTS
from linkage.io.options import SolutionOptions
from linkage.io.solutions.training import get_sidecar_path
from linkage.results.metrics import get_metric_label
from linky.cli.arguments import add_dataset_options, add_solution_options, get_read_options
from linky.cli.connection import add_connection_arguments, create_client, resolve_id
from linky.cli.output import print_notes, show_progress
from linky.cli.score_table import format_score_table
from linky.client import Client

_SOLUTION_FIELDS = (
    "split", "method_name", "variant", "seed", "description", "link", "parameters", "seconds", "peak_mb",
)  # fmt: skip


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a solution, or else a dataset")
    destination = parser.add_mutually_exclusive_group()
    destination.add_argument("--dataset", help="the name or id of the dataset that the solution is for")
    destination.add_argument("--challenge", help="the name or id of the challenge to submit the solution to")
    parser.add_argument("--name", help="by default the file's")
    parser.add_argument(
        "--add-to", metavar="DATASET", help="add PATH's edges, posts, pictures or splits to it"
    )
    parser.add_argument("--part", choices=PARTS, help="for --add-to: what PATH is, if it is one table")
    add_connection_arguments(parser)
    parser.add_argument("--workspace", help="for a dataset: the workspace's name or id")
    parser.add_argument("--split", help="the split that the solution trained on, or none")
    parser.add_argument("--method-name", help="runs with one method name and variant are averaged")
    parser.add_argument("--variant", help="what sets this run's settings apart")
    parser.add_argument("--seed", type=int, help="the seed that it ran with")
    parser.add_argument("--seconds", type=float, help="how long the run took")
    parser.add_argument("--peak-mb", type=float, metavar="MB", help="the run's peak memory, in megabytes")
    parser.add_argument("--description", help="kept with the solution")
    parser.add_argument("--link", metavar="URL", help="to its paper or code")
    parser.add_argument("--parameters", metavar="JSON", help="its settings, for the record")
    parser.add_argument("--again", action="store_true", help="make a copy, even if this was pushed already")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    add_dataset_options(parser)
    add_solution_options(parser)


def run_command(arguments: Namespace) -> None:
    client = create_client(arguments)
    # Raises FileNotFoundError before any request is sent.
    arguments.path.stat()
    if arguments.challenge:
        _push_submission(client, arguments)
    elif arguments.dataset:
        _push_solution(client, arguments)
    else:
        _push_dataset(client, arguments)


def _push_solution(client: Client, arguments: Namespace) -> None:
    fields = {name: getattr(arguments, name) for name in _SOLUTION_FIELDS}
    fields |= get_read_options(arguments, SolutionOptions)
    if (sidecar_path := get_sidecar_path(arguments.path)).is_file():
        fields["training"] = sidecar_path
    route = f"datasets/{resolve_id(client, 'dataset', arguments.dataset)}/solutions/"
    solution_id = _upload_and_wait(client, route, fields, arguments)
    solution = client.get(f"solutions/{solution_id}/")
    if solution["stale"]:
        latest_version = client.get(f"datasets/{solution['dataset']}/")["truth_version"]
        solution = client.get(f"solutions/{solution_id}/", truth_version=latest_version)
    result = {**solution, **solution["metrics"], "solution": solution["name"]}
    if arguments.json:
        print(json.dumps(result))
        return
    if solution["metrics"]:
        print("\n".join(format_score_table([result])))
    else:
        print("The dataset has no test pairs to score on.")
    print(f"\nTruth version {solution['truth_version']}. {client.server}/solutions/{solution_id}/")


def _push_submission(client: Client, arguments: Namespace) -> None:
    fields = {name: getattr(arguments, name) for name in ("description", "link")}
    for name in (*_SOLUTION_FIELDS, "add_to", "part", "workspace"):
        if name not in fields and getattr(arguments, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} cannot be combined with --challenge.")
    fields |= get_read_options(arguments, SolutionOptions)
    route = f"challenges/{resolve_id(client, 'challenge', arguments.challenge)}/"
    submission_id = _upload_and_wait(client, f"{route}submissions/", fields, arguments)
    submission = next(item for item in client.list_all(f"{route}submissions/") if item["id"] == submission_id)
    if arguments.json:
        print(json.dumps(submission))
        return
    if (score := submission["public_score"]) is not None:
        print(f"Public {get_metric_label(client.get(route)['metric'])}: {score:.4f}")
    remaining = client.get(f"{route}team/")["remaining_submissions"]
    print(f"Submissions left: {remaining['today']} today, {remaining['total']} in total.")
    print(f"{client.server}/{route}")


def _push_dataset(client: Client, arguments: Namespace) -> None:
    for name in _SOLUTION_FIELDS:
        if getattr(arguments, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} describes a solution, so it requires --dataset.")
    fields = get_read_options(arguments)
    route = "datasets/"
    if arguments.add_to:
        fields["part"] = arguments.part
        route = f"datasets/{resolve_id(client, 'dataset', arguments.add_to)}/parts/"
    elif arguments.workspace:
        fields["workspace"] = resolve_id(client, "workspace", arguments.workspace)
    dataset_id = _upload_and_wait(client, route, fields, arguments)
    dataset = client.get(f"datasets/{dataset_id}/")
    if not arguments.add_to:
        print_notes(dataset["notes"])
    print(json.dumps(dataset) if arguments.json else f"{client.server}/datasets/{dataset_id}/")


def _upload_and_wait(client: Client, route: str, fields: dict[str, Any], arguments: Namespace) -> str:
    """Upload `arguments.path` and `fields` to `route`, wait for the job, and return the object's id."""
    path = arguments.path.resolve()
    default_name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    fields = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}
    fields["name"] = arguments.name or default_name
    idempotency_key = uuid.uuid4().hex if arguments.again else "linky push"
    with show_progress("Packing") as progress, TemporaryDirectory() as temp_directory:
        upload_path = _prepare_upload_file(arguments.path, Path(temp_directory))
        response = client.upload_file(route, fields, upload_path, idempotency_key, progress)
        job = client.wait_for_job(response["job"], progress)
    if job["outcome"]:
        print_notes([job["outcome"]])
    return str(response["id"])


def _prepare_upload_file(path: Path, temp_directory: Path) -> Path:
    """Return a regular file with the content of `path`, creating it in `temp_directory` if necessary."""
    if path.is_file():
        return path
    if path.is_dir():
        archive_path = temp_directory / "upload.zip"
        write_reproducible_zip(path, archive_path)
        return archive_path
    # A pipe has no known size, and cannot be read again for a retry.
    temp_path = temp_directory / path.name
    with path.open("rb") as pipe, temp_path.open("wb") as stream:
        shutil.copyfileobj(pipe, stream)
    return temp_path
