"""Time processes and requests, and format the measurements."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from statistics import median, quantiles
from tempfile import TemporaryFile
from time import perf_counter
from typing import NamedTuple

LINKY = ["-m", "linky"]
# The arguments of the Python interpreter.
Command = list[object]


class ResultRow(NamedTuple):
    label: str
    measurement: str
    target: str = ""


class RunResult(NamedTuple):
    """The measurements of one process or job. Results are ordered by `seconds`."""

    seconds: float
    peak_bytes: int
    output: str

    def __str__(self) -> str:
        return f"{format_seconds(self.seconds)}, {self.peak_bytes / 1e9:.1f} GB"


def run_command(command: Command) -> RunResult:
    """Run Python with the arguments `command`, and exit if it fails."""
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        start_time = perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, command)], stdout=stdout, stderr=stderr)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{stderr.read()}")
        return RunResult(seconds, usage.ru_maxrss * 1024, stdout.read())


def run_interleaved(commands: Mapping[str, Command], round_count: int) -> dict[str, RunResult]:
    """Return the median run of each of `commands`, over `round_count` rounds after one warm-up round."""
    for command in commands.values():
        run_command(command)
    rounds = [{name: run_command(command) for name, command in commands.items()} for _ in range(round_count)]
    return {name: sorted(results[name] for results in rounds)[round_count // 2] for name in commands}


def time_call(function: Callable[[], object]) -> float:
    """Return the wall-clock seconds of one call of `function`."""
    start_time = perf_counter()
    function()
    return perf_counter() - start_time


def compute_p95(values: Iterable[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]


def format_seconds(seconds: float) -> str:
    if seconds < 3:
        return f"{seconds:.2f} s"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"


def format_latencies(latencies: list[float]) -> str:
    """Summarize `latencies`, given in seconds. The first fills the caches, so it is reported separately."""
    cold, *warm = (1000 * seconds for seconds in latencies)
    return f"p95 {compute_p95(warm):,.0f} ms (median {median(warm):,.0f}, first {cold:,.0f})"
