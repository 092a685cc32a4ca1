"""The registry of benchmark suites, by their names for `--only`."""

from benchmarks.speed import commands, peer_comparison, server
from benchmarks.speed.inputs import BenchmarkInputs

SUITES = {
    "baseline": peer_comparison.benchmark_baseline,
    "scoring": peer_comparison.benchmark_scoring,
    "tiny": commands.benchmark_startup,
    "commands": commands.benchmark_dataset_commands,
    "server": server.benchmark_server,
    "fusion": commands.benchmark_fusion,
    "tenfold": server.benchmark_scaling,
}


def run_suite(name: str, inputs: BenchmarkInputs) -> None:
    """Run the suite `name`, and print each of its results as a Markdown table row."""
    for row in SUITES[name](inputs):
        print(f"| {row.label} | {row.target} | {row.measurement} |", flush=True)
