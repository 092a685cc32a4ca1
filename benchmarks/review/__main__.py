"""Simulate a study on a dataset whose truth answers for the curator, and print each seed's results."""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.review.precision import measure_links
from benchmarks.review.queue import ARMS, compare_arms, simulate_reviews
from benchmarks.review.runs import Benchmark
from linkage.dataset import CONFIRMED


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.review", description=__doc__)
    parser.add_argument("dataset", type=Path, metavar="DATASET")
    parser.add_argument(
        "experiment",
        choices=["queue", "links", "split"],
        help="queue: Prec@1 after reviews; links: links from 15 pairs, before and after reviews; "
        "split: links from the dataset's own training pairs",
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument(
        "--cache", type=Path, required=True, help="a directory for the runs of one version of fusion"
    )
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.dataset, arguments.cache)
    rows: list[dict[str, object]] = []
    for seed in arguments.seeds:
        if arguments.experiment == "queue":
            rows.append({"start": "15 pairs", "seed": seed, **compare_arms(benchmark, seed)})
            continue
        if arguments.experiment == "links":
            truths = {
                name: simulate_reviews(benchmark, *ARMS[name], seed)
                for name in ("no reviews", "200 from the queue")
            }
        elif split := benchmark.dataset.get_split():
            truths = {"split": split.training.with_columns(status=pl.lit(CONFIRMED))}
        else:
            parser.error(f"{arguments.dataset} has no split.")
        rows += [
            {"start": name, "seed": seed, **measure_links(benchmark, truth, seed)}
            for name, truth in truths.items()
        ]
    results = pl.DataFrame(rows)
    means = results.drop("seed").group_by("start", maintain_order=True).mean()
    print(results.write_csv(float_precision=3), "Means:", means.write_csv(float_precision=3), sep="\n")


if __name__ == "__main__":
    main()
