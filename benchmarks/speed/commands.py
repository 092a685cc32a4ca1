"""Time the offline commands as complete processes."""

import json
import shutil
from collections.abc import Iterator

from benchmarks.speed.inputs import TINY_DATASET, BenchmarkInputs
from benchmarks.speed.timing import LINKY, Command, ResultRow, format_seconds, run_command, run_interleaved


def benchmark_startup(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time `link` and `score` on a dataset so small that start-up dominates."""
    solution = inputs.temp_directory / "tiny.csv"
    commands: dict[str, Command] = {
        "link": [*LINKY, "link", TINY_DATASET, "--method", "baseline", "--out", solution],
        "score": [*LINKY, "score", TINY_DATASET, solution],
    }
    results = run_interleaved(commands, 7)
    for name, target in {"score": "0.5 s", "link": "1.5 s"}.items():
        yield ResultRow(f"`linky {name}` on a tiny dataset", format_seconds(results[name].seconds), target)


def benchmark_fusion(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time the method `fusion`, and report its precision."""
    solution = inputs.temp_directory / "fusion.csv"
    result = run_command([*LINKY, "link", inputs.dataset, "--method", "fusion", "--out", solution])
    metrics = json.loads(run_command([*LINKY, "score", inputs.dataset, solution, "--json"]).output)
    yield ResultRow("`fusion` with all signals", f"{result}, Prec@1 {metrics['prec@1']:.2f}", "600 s, 6 GB")


def benchmark_dataset_commands(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time `generate`, `convert` and `split`."""
    output_directory = inputs.temp_directory / "out"
    commands: dict[str, Command] = {
        "generate": [output_directory, "--identities", inputs.identity_count, "--seed", inputs.seed],
        "convert": [inputs.archive, "--out", output_directory],
        "split": [inputs.dataset, "--share", 0.2, "--repeats", 5, "--out", output_directory],
    }
    for name, arguments in commands.items():
        yield ResultRow(f"`linky {name}`", str(run_command([*LINKY, name, *arguments])))
        shutil.rmtree(output_directory)
