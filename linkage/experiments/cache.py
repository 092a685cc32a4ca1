"""The cache of finished runs. It is outside the results directory, because it holds solutions."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import polars as pl

from linkage.dataset import RANKINGS_SCHEMA

_METADATA_KEY = "linky"


class RunError(Exception):
    """A run failed. The message may quote the data, so it must not be written to the results directory."""


class UnsuitableError(RunError):
    """A run cannot be made on its dataset. The message names no identity."""


@dataclass(frozen=True)
class Measurement:
    """The cost of one run."""

    seconds: float
    peak_mb: float
    # The checksum of each file that a command named and did not modify.
    dependencies: dict[str, str] = field(default_factory=dict)


def get_default_cache_directory() -> Path:
    """Return the cache directory of the current user."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "linky", "experiments")


@dataclass(frozen=True)
class RunCache:
    """A directory with one Parquet file for each run, named by the checksum of the run's inputs."""

    directory: Path

    def get_path(self, key: str) -> Path:
        """Return the path of the rankings of the run `key`."""
        return self.directory / f"{key}.parquet"

    def read_measurement(self, key: str) -> Measurement | None:
        """Return the measurement of the run `key`, or None if its file is missing or damaged."""
        try:
            return Measurement(**json.loads(pl.read_parquet_metadata(self.get_path(key))[_METADATA_KEY]))
        except FileNotFoundError, pl.exceptions.ComputeError, KeyError:
            return None

    def write_run(self, key: str, rankings: pl.DataFrame, measurement: Measurement) -> None:
        """Store `rankings` and `measurement` atomically."""
        temp_path = self.directory / f".{key}-{os.getpid()}.part"
        metadata = {_METADATA_KEY: json.dumps(asdict(measurement))}
        try:
            rankings.select(RANKINGS_SCHEMA.names()).write_parquet(
                temp_path, compression="lz4", metadata=metadata
            )
            temp_path.replace(self.get_path(key))
        finally:
            temp_path.unlink(missing_ok=True)
