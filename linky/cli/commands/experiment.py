"""`linky experiment`: run the experiment that a TOML file describes, or verify its results."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from linkage.exceptions import InputError
from linkage.experiments import bundle, verification
from linkage.experiments.cache import RunCache, UnsuitableError, get_default_cache_directory
from linkage.experiments.config import Experiment, read_experiment
from linkage.experiments.inputs import open_datasets
from linkage.experiments.planning import Run, plan_runs
from linkage.experiments.processes import execute_locally, start_fork_server
from linkage.experiments.runner import Executor, ExperimentRunner, RunResult, find_cached_measurement
from linky.cli.output import print_notes, show_progress


def add_arguments(parser: ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the experiment, as a TOML file")
    mode.add_argument(
        "--verify", type=Path, metavar="RESULTS", help="run these results again, and report each difference"
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="the results directory to write")
    parser.add_argument("--dry-run", action="store_true", help="check the file and list the runs")
    parser.add_argument(
        "--root",
        type=Path,
        metavar="FOLDER",
        help="what the file's paths are relative to; by default its directory",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=get_default_cache_directory(),
        metavar="FOLDER",
        help="where solutions are cached; by default linky/experiments in $XDG_CACHE_HOME or ~/.cache",
    )
    parser.add_argument(
        "--server",
        nargs="?",
        const=os.environ.get("LINKY_URL", ""),
        metavar="URL",
        help="upload the datasets, and run the built-in methods on this server; with no URL, on $LINKY_URL",
    )
    parser.add_argument("--token", default=os.environ.get("LINKY_TOKEN"), help="by default $LINKY_TOKEN")
    parser.add_argument("--workspace", help="for --server: the workspace's name or id")


def run_command(arguments: Namespace) -> None:
    # polars installs a handler that restarts system calls, so Ctrl-C would wait for the current run to end.
    signal.siginterrupt(signal.SIGINT, True)
    if arguments.workspace and arguments.server is None:
        raise InputError("--workspace requires --server.")
    if arguments.verify:
        if arguments.out or arguments.dry_run or arguments.server is not None:
            raise InputError("--verify cannot be combined with --out, --dry-run or --server.")
        _verify_results(arguments)
        return
    experiment = read_experiment(arguments.file, arguments.root)
    cache = RunCache(arguments.cache.resolve())
    if arguments.dry_run:
        with _open_plan(experiment, arguments) as runs:
            for run in runs:
                print(f"{run}{_describe_state(run, cache)}")
            _print_log(f"{len(runs):,} runs.")
        return
    if not arguments.out:
        raise InputError("--out is required: it names the results directory.")
    if cache.directory.is_relative_to(arguments.out.resolve()):
        raise InputError(
            f"--cache must be outside --out, since solutions are personal data, got {cache.directory}."
        )
    bundle.prepare_output_directory(arguments.out)
    results = _execute_experiment(experiment, cache, arguments)
    with show_progress("Writing the tables and plots"):
        summary = bundle.write_bundle(arguments.out, experiment, results, is_remote=bool(arguments.server))
    print(summary, end="")
    print_notes(bundle.describe_missing_results(results))
    if all(result.error for result in results):
        raise InputError(f"No run succeeded. {arguments.out / bundle.RESULTS_FILE} lists them.")
    _print_log(f"Wrote {arguments.out / 'index.html'}.")


def _verify_results(arguments: Namespace) -> None:
    directory = arguments.verify
    manifest = bundle.read_manifest(directory)
    stored_rows = verification.read_stored_rows(directory)
    root = arguments.root or directory.resolve() / manifest["root"]
    try:
        experiment = read_experiment(directory / bundle.EXPERIMENT_FILE, root)
    except InputError as error:
        raise InputError(f"{error} If the data is elsewhere, pass --root.") from None
    print_notes(verification.describe_version_changes(manifest))
    with TemporaryDirectory(prefix="linky-") as empty_cache:
        results = _execute_experiment(experiment, RunCache(Path(empty_cache)), arguments)
    if differences := list(verification.find_differences(manifest, stored_rows, experiment, results)):
        print("\n".join(differences))
        raise InputError(f"The results were not reproduced. Differences: {len(differences):,}.")
    print(f"All {len(results):,} runs were reproduced.")


@contextmanager
def _open_plan(experiment: Experiment, arguments: Namespace) -> Iterator[list[Run]]:
    with ExitStack() as stack:
        with show_progress("Reading the datasets"):
            datasets = stack.enter_context(open_datasets(experiment))
        print_notes(note for dataset in datasets for note in dataset.data.notes)
        server = f"{arguments.server.rstrip('/')} {arguments.workspace}" if arguments.server else ""
        yield plan_runs(experiment, datasets, server)


def _execute_experiment(experiment: Experiment, cache: RunCache, arguments: Namespace) -> list[RunResult]:
    executor: Executor = execute_locally
    if arguments.server is None and any(variant.is_built_in for variant in experiment.variants):
        start_fork_server()
    with _open_plan(experiment, arguments) as runs, show_progress("Running"):
        if arguments.server is not None:
            # Imported lazily, because it loads requests.
            from linky.cli.remote_runs import RemoteExecutor

            executor = RemoteExecutor(arguments, runs).execute_trials
        return ExperimentRunner(experiment, cache, executor, _print_log).execute_runs(runs)


def _describe_state(run: Run, cache: RunCache) -> str:
    """Return the suffix of the line of `run` in a dry run."""
    trials = run.initial_trials
    try:
        trials[0].check_suitability()
    except UnsuitableError as error:
        return f": unsuitable. {error}"
    cached_count = sum(find_cached_measurement(trial, cache) is not None for trial in trials)
    if run.variant.tuned_names:
        return f": after {len(trials)} tuning trials, of which {cached_count} are cached"
    return ": cached" if cached_count else ""


def _print_log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
