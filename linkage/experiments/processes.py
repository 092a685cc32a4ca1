"""Run each trial in a new process, so that its time, its peak memory and a crash are its own."""

import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from linkage.dataset import Dataset
from linkage.exceptions import InputError
from linkage.experiments.cache import Measurement, RunCache, RunError
from linkage.experiments.commands import run_command
from linkage.experiments.planning import Trial
from linkage.methods.registry import get_method
from linkage.methods.runner import link
from linkage.results.runs import BYTES_PER_MB
from linkage.results.scoring import score
from linkage.utils.memory import get_peak_rss, reset_peak_rss

# The trial, and its error if it failed. A trial without an error is in the cache.
type Outcome = tuple[Trial, RunError | None]


def start_fork_server() -> None:
    """Start the process that forks the methods' processes. It imports their libraries in the background."""
    forkserver.set_forkserver_preload([f"{__package__}._preload"])
    forkserver.ensure_running()


def execute_locally(trials: Sequence[Trial], cache: RunCache) -> Iterator[Outcome]:
    """Execute `trials` one after another, so that they do not compete for the processors."""
    for trial in trials:
        try:
            _execute_trial(trial, cache)
        except RunError as error:
            yield trial, error
        else:
            yield trial, None


def _execute_trial(trial: Trial, cache: RunCache) -> None:
    variant = trial.run.variant
    dataset = trial.build_dataset()
    if isinstance(variant.implementation, str):
        arguments = (dataset, variant.implementation, trial.split_name, trial.parameters, cache, trial.key)
        _run_in_process(arguments, variant.timeout)
        return
    solution, measurement = run_command(
        variant.implementation, dataset, trial.split_name, trial.parameters, variant.timeout
    )
    if solution.training:
        try:
            # Scoring rejects a solution whose training record overlaps the test pairs.
            score(dataset, solution, trial.split_name, with_suggested=True)
        except InputError as error:
            raise RunError(str(error)) from None
    cache.write_run(trial.key, solution.rankings, measurement)


def _run_in_process(arguments: tuple[Any, ...], timeout: float | None) -> None:
    """Call `_link_and_store` with `arguments` in a new process, and raise RunError if that fails."""
    start_fork_server()
    context = multiprocessing.get_context("forkserver")
    connection, child_connection = context.Pipe()
    process = context.Process(target=_serve_trial, args=[child_connection])
    process.start()
    child_connection.close()
    try:
        connection.send(arguments)
        if not connection.poll(timeout):
            raise RunError(f"The run exceeded its timeout of {timeout:g} seconds.")
        if message := connection.recv():
            raise RunError(message)
    except EOFError, ConnectionError:
        process.join()
        hint = ", probably for lack of memory" if process.exitcode == -signal.SIGKILL else ""
        raise RunError(f"The method's process exited with status {process.exitcode}{hint}.") from None
    finally:
        process.kill()
        process.join()
        connection.close()


def _serve_trial(connection: Connection) -> None:
    """Run the trial that `connection` delivers, and reply with an error message or None."""
    # The parent handles Ctrl-C, and its stdout is reserved for results.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    Thread(target=_exit_with_parent, daemon=True).start()
    message = None
    try:
        _link_and_store(*connection.recv())
    except InputError as error:
        message = str(error)
    except Exception:
        message = traceback.format_exc(limit=-3).strip()
    sys.stdout.flush()
    connection.send(message)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _link_and_store(
    dataset: Dataset, name: str, split: str, parameters: dict[str, Any], cache: RunCache, key: str
) -> None:
    from numba.core.event import install_timer

    method = get_method(name)
    # numba holds this lock while it compiles a kernel or loads one from its cache.
    compilation_times: list[float] = []
    reset_peak_rss()
    start_time = time.monotonic()
    with install_timer("numba:compiler_lock", compilation_times.append):
        solution = link(dataset, method, split, **parameters)
    seconds = time.monotonic() - start_time - sum(compilation_times)
    cache.write_run(key, solution.rankings, Measurement(seconds, get_peak_rss() / BYTES_PER_MB))
