"""Fusion runs that are cached on disk, so that the simulations share them and can be resumed."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from linkage import Dataset, Split, link, read_dataset
from linkage.dataset import CONFIRMED, SIDES

INITIAL_PAIR_COUNT = 15
TOP_K = 10


class Benchmark:
    """Holds a dataset whose truth answers for the curator, and caches fusion's runs on it."""

    def __init__(self, directory: Path, cache_directory: Path) -> None:
        self.name = directory.name
        self.dataset: Dataset = read_dataset(directory)
        self.true_pairs = self.dataset.truth.filter(status=CONFIRMED).select(SIDES).sort(SIDES)
        self._cache_directory = cache_directory / self.name
        self._cache_directory.mkdir(parents=True, exist_ok=True)

    def sample_initial_truth(self, seed: int) -> pl.DataFrame:
        """Return a truth of INITIAL_PAIR_COUNT random true pairs."""
        indices = np.random.default_rng(seed).choice(
            self.true_pairs.height, INITIAL_PAIR_COUNT, replace=False
        )
        return self.true_pairs[indices].with_columns(status=pl.lit(CONFIRMED))

    def run_fusion(self, truth: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, dict[str, float]]:
        """Return the rankings and details of fusion, trained on the confirmed pairs of `truth`."""
        training = truth.filter(status=CONFIRMED).select(SIDES).sort(SIDES)
        digest = hashlib.sha256(training.write_csv().encode()).hexdigest()[:16]
        rankings_path = self._cache_directory / f"seed{seed}-{digest}.parquet"
        details_path = rankings_path.with_suffix(".json")
        if not details_path.exists():
            dataset = replace(self.dataset, splits={"known": Split("known", training)})
            solution = link(dataset, "fusion", "known", top_k=TOP_K, seed=seed)
            solution.rankings.write_parquet(rankings_path)
            details_path.write_text(json.dumps(solution.details))
        return pl.read_parquet(rankings_path), json.loads(details_path.read_text())
