"""Time Linky against its targets, and print a Markdown table. docs/benchmarks.md describes the method."""

from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.inputs import PAPER_IDENTITY_COUNT, BenchmarkInputs
from benchmarks.speed.suites import SUITES, run_suite


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--seed", type=int, default=0, help="the seed of the generated inputs")
    parser.add_argument(
        "--identities", type=int, default=PAPER_IDENTITY_COUNT, help="the size of each network"
    )
    parser.add_argument("--real", type=Path, nargs="+", default=[], help="datasets to time the baseline on")
    parser.add_argument("--keep", type=Path, help="a directory that caches the inputs between runs")
    arguments = parser.parse_args()
    print("| Work | Target | Measured |\n|---|---|---|", flush=True)
    with TemporaryDirectory(prefix="linky-speed-") as temp_directory:
        inputs = BenchmarkInputs(
            cache_directory=arguments.keep or Path(temp_directory),
            temp_directory=Path(temp_directory),
            identity_count=arguments.identities,
            seed=arguments.seed,
            real_datasets=arguments.real,
        )
        for suite in arguments.only:
            # One process for each suite, because on Linux a child inherits its parent's peak RSS.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(run_suite, suite, inputs).result()


if __name__ == "__main__":
    main()
