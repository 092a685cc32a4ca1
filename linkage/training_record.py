"""The record of the pairs that a solution trained on, which identifies a split independently of its name."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from linkage.dataset import SIDES

ID_PAIRS_SCHEMA = pl.Schema(dict.fromkeys(SIDES, pl.String()))


def compute_fingerprint(pairs: pl.DataFrame) -> str:
    """Return the SHA-256 of the `source` and `target` ids in `pairs`, regardless of the row order."""
    rows = pairs.select(SIDES).unique().sort(SIDES).rows()
    return hashlib.sha256(json.dumps(rows, separators=(",", ":")).encode()).hexdigest()


@dataclass(frozen=True)
class TrainingRecord:
    """The training and validation pairs that a solution has seen.

    Attributes
    ----------
    fingerprint : str
        The result of `compute_fingerprint` for the pairs.
    pairs : polars.DataFrame or None
        The `source` and `target` ids of the pairs, or None if only their fingerprint is known.
    details : dict
        The diagnostics that the method recorded.
    """

    fingerprint: str
    pairs: pl.DataFrame | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_pairs(cls, pairs: pl.DataFrame, details: dict[str, Any] | None = None) -> TrainingRecord:
        """Return the record of `pairs`, which has ids in the columns `source` and `target`."""
        return cls(compute_fingerprint(pairs), pairs.select(SIDES), details or {})

    @property
    def is_empty(self) -> bool:
        """Whether the solution trained on no pairs."""
        return self.fingerprint == compute_fingerprint(ID_PAIRS_SCHEMA.to_frame())
