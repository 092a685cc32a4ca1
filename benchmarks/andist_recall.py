"""Print the recall of A-N-DIST's shortlist against its exhaustive search, on a sample of the sources."""

import argparse
from pathlib import Path

import polars as pl

from linkage import Dataset, Network, link, read_dataset
from linkage.signals.names.ndist import DEFAULT_MEASURE, MEASURES

DEPTHS = (1, 10, 100)


def compute_recall(exhaustive: pl.DataFrame, shortlisted: pl.DataFrame, depth: int) -> float:
    """Return the recall of the top `depth` of `exhaustive` in `shortlisted`. Tied targets are equivalent."""
    thresholds = exhaustive.group_by("source").agg(
        min_score=pl.col("score").top_k(depth).min(), expected_count=pl.len().clip(upper_bound=depth)
    )
    counts = (
        thresholds.join(shortlisted, on="source", how="left")
        .group_by("source", "expected_count")
        .agg(hit_count=(pl.col("score") >= pl.col("min_score")).sum())
    )
    return counts.select(
        pl.min_horizontal("hit_count", "expected_count").sum() / pl.sum("expected_count")
    ).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--sources", type=int, default=1000)
    parser.add_argument("--measure", choices=MEASURES, default=DEFAULT_MEASURE)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    dataset = read_dataset(arguments.dataset)
    sample = dataset.source.identities.sample(
        min(arguments.sources, len(dataset.source)), seed=arguments.seed
    )
    sampled_dataset = Dataset(Network(dataset.source.name, sample), dataset.target)
    exhaustive, shortlisted = (
        link(sampled_dataset, "andist", search=search, measure=arguments.measure).rankings
        for search in ("exhaustive", "shortlist")
    )
    print(f"{sample.height:,} sources against {len(dataset.target):,} targets")
    for depth in DEPTHS:
        print(f"recall of the best {depth}: {compute_recall(exhaustive, shortlisted, depth):.3f}")


if __name__ == "__main__":
    main()
