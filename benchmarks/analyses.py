"""Time an analysis, including reading its dataset, and print its metrics and those of its baselines."""

import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import polars as pl

from linkage import Dataset, Network, read_dataset
from linkage.analyses import ANALYSES, analyse
from linkage.dataset import EDGES_SCHEMA, PROFILE_SCHEMA, VECTORS_SCHEMA, conform_to_schema
from linkage.utils.memory import get_peak_rss

THEMES_PER_GROUP = 4


def generate_image_dataset(
    user_count: int = 4000, images_per_user: int = 25, dimensions: int = 512, group_count: int = 100
) -> Dataset:
    """Return planted image vectors. Ties stay within groups, and half of a group's images use its themes."""
    rng = np.random.default_rng(0)
    theme_count = THEMES_PER_GROUP * group_count
    authors = np.arange(user_count).repeat(images_per_user)
    image_count = len(authors)
    group_themes = authors % group_count * THEMES_PER_GROUP + rng.integers(THEMES_PER_GROUP, size=image_count)
    themes = np.where(
        rng.random(image_count) < 0.5, group_themes, rng.integers(theme_count, size=image_count)
    )
    vectors = rng.standard_normal((theme_count, dimensions), np.float32)[themes]
    vectors += rng.standard_normal(vectors.shape, np.float32)
    friends = (authors + group_count * rng.integers(1, user_count // group_count, image_count)) % user_count
    edges = pl.DataFrame({"from": authors, "to": friends})[::3].unique(maintain_order=True)
    network = Network(
        "Planted",
        conform_to_schema(pl.DataFrame({"id": np.arange(user_count)}), PROFILE_SCHEMA),
        conform_to_schema(edges, EDGES_SCHEMA),
        vectors=conform_to_schema(pl.DataFrame({"author": authors, "vector": vectors}), VECTORS_SCHEMA),
    )
    return Dataset(network, Network.create_empty("None"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("analysis", choices=ANALYSES)
    parser.add_argument("dataset", type=Path, nargs="?", help="default: 100,000 planted image vectors")
    arguments = parser.parse_args()
    generated = None if arguments.dataset else generate_image_dataset()
    start_time = time.monotonic()
    start_cpu_time = time.process_time()
    findings = analyse(generated or read_dataset(arguments.dataset), arguments.analysis)
    seconds = time.monotonic() - start_time
    cpu_seconds = time.process_time() - start_cpu_time
    print(f"{seconds:.1f} s, {cpu_seconds:.1f} CPU s, {get_peak_rss() / 2**20:.0f} MB")
    print(findings.report()["figures"], *findings.notes, sep="\n")
    with pl.Config(tbl_rows=40, tbl_cols=12, float_precision=3):
        for table in findings.tables.values():
            if table.is_shown and "method" in table.frame.columns:
                print(table.title, table.frame, sep="\n")


if __name__ == "__main__":
    main()
