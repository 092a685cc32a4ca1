"""Generate the benchmark inputs. Each is built once, in a subprocess, so that its memory is released."""

import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl

from linkage.synthetic import generate

PAPER_IDENTITY_COUNT = 200_000
IDENTITIES_PER_PAIR = 4
CANDIDATE_COUNT = 100
TINY_DATASET = Path(__file__).parents[2] / "tests" / "data" / "tiny"


@dataclass(frozen=True)
class BenchmarkInputs:
    cache_directory: Path
    temp_directory: Path
    identity_count: int
    seed: int
    real_datasets: list[Path]

    @property
    def dataset(self) -> Path:
        return self._get_or_create("dataset", _write_dataset)

    @property
    def archive(self) -> Path:
        return self._get_or_create("dataset.zip", _write_archive)

    @property
    def solution(self) -> Path:
        """A TREC run with 100 candidates for the source of each true pair."""
        return self._get_or_create("solution.trec", _write_solution)

    @property
    def qrels(self) -> Path:
        return self._get_or_create("truth.qrels", _write_qrels)

    def read_table(self, name: str) -> pl.DataFrame:
        return pl.read_csv(self.dataset / f"{name}.csv", infer_schema=False)

    def _get_or_create(self, name: str, write: Callable[[BenchmarkInputs, Path], None]) -> Path:
        path = self.cache_directory / f"{self.identity_count}-{self.seed}" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            temp_path = path.with_name(f"{name}.draft")
            shutil.rmtree(temp_path, ignore_errors=True)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write, self, temp_path).result()
            temp_path.rename(path)
        return path


def _write_dataset(inputs: BenchmarkInputs, path: Path) -> None:
    generate(path, inputs.identity_count, inputs.seed)
    truth = pl.read_csv(path / "truth.csv", infer_schema=False)
    truth.sample(inputs.identity_count // IDENTITIES_PER_PAIR, seed=inputs.seed).write_csv(path / "truth.csv")


def _write_archive(inputs: BenchmarkInputs, path: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in inputs.dataset.rglob("*.*"):
            archive.write(file, file.relative_to(inputs.dataset))


def _write_solution(inputs: BenchmarkInputs, path: Path) -> None:
    rng = np.random.default_rng(inputs.seed)
    truth = inputs.read_table("truth")
    ids = inputs.read_table("target/identities")["id"]
    true_targets = truth["target"].replace_strict(ids, range(len(ids))).to_numpy()
    # The offsets increase and stay below len(ids), so that no candidate is repeated.
    max_step = len(ids) // (CANDIDATE_COUNT + 1)
    offsets = rng.integers(1, max_step, (len(true_targets), CANDIDATE_COUNT)).cumsum(axis=1)
    true_ranks = rng.geometric(0.3, len(true_targets)) - 1
    is_listed = (true_ranks < CANDIDATE_COUNT) & (rng.random(len(true_targets)) < 0.8)
    offsets[is_listed, true_ranks[is_listed]] = 0
    # Scores never tie, because the peers would break ties by id.
    scores = 1 - rng.integers(1, 9000, offsets.shape).cumsum(axis=1) / 1e6
    columns = {
        "source": truth["source"].gather(np.arange(len(true_targets)).repeat(CANDIDATE_COUNT)),
        "round": "Q0",
        "target": ids.gather(((true_targets[:, None] + offsets) % len(ids)).ravel()),
        "rank": np.tile(np.arange(1, CANDIDATE_COUNT + 1), len(true_targets)),
        "score": scores.ravel(),
        "tag": "made",
    }
    pl.DataFrame(columns).write_csv(path, separator=" ", include_header=False, float_precision=6)


def _write_qrels(inputs: BenchmarkInputs, path: Path) -> None:
    rows = inputs.read_table("truth").select("source", pl.lit(0).alias("round"), "target", pl.lit(1))
    rows.write_csv(path, separator=" ", include_header=False)
