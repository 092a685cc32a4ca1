"""A solution in memory: the scored candidates of each source identity."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from linkage.dataset import RANKINGS_SCHEMA, Dataset
from linkage.parse_report import Note, ParseReport
from linkage.training_record import TrainingRecord

Measure = Literal["score", "distance", "rank"]


@dataclass(frozen=True)
class MethodRun:
    """The record of the method run that produced a solution. Its field names are stored as JSON keys."""

    version: int
    parameters: dict[str, Any]
    split: str
    seconds: float
    # The peak memory of the whole process, including the dataset.
    peak_bytes: int
    # Diagnostics that the method recorded.
    details: dict[str, Any]


@dataclass(frozen=True)
class Solution:
    """Scored candidate pairs for one dataset.

    Attributes
    ----------
    rankings : polars.DataFrame
        The `source` key, `target` key and `score` of each candidate. A higher score is always better.
    measure : {"score", "distance", "rank"}
        What the original values were. Distances and ranks are negated in `rankings`.
    run : MethodRun or None
        The method run, or None for a solution that was read from a file.
    notes : tuple of Note
        What parsing dropped or assumed.
    reading : ParseReport or None
        How the solution's files were parsed.
    training : TrainingRecord or None
        The pairs that the solution trained on, or None if they are unknown.
    """

    rankings: pl.DataFrame
    measure: Measure = "score"
    run: MethodRun | None = None
    notes: tuple[Note, ...] = ()
    reading: ParseReport | None = None
    training: TrainingRecord | None = None

    @property
    def details(self) -> dict[str, Any]:
        """The diagnostics of the method run, or an empty dictionary."""
        record = self.run or self.training
        return record.details if record else {}

    def table(self, dataset: Dataset) -> pl.DataFrame:
        """Return the solution with ids in place of keys, and with its original values.

        Parameters
        ----------
        dataset : Dataset
            The dataset that the solution belongs to.

        Returns
        -------
        polars.DataFrame
            The columns `source`, `target`, and one named after `measure`.
        """
        return dataset.with_ids(restore_original_scores(self.rankings, self.measure))


def restore_original_scores(rankings: pl.DataFrame, measure: str) -> pl.DataFrame:
    """Return `rankings` with its `score` column converted back to `measure`."""
    rankings = rankings.select(RANKINGS_SCHEMA.names())
    if measure == "score":
        return rankings
    # Subtraction, because negation would turn 0.0 into -0.0.
    values = 0 - rankings["score"]
    if measure == "rank" and (values == values.round()).all():
        values = values.cast(pl.Int64)
    return rankings.drop("score").with_columns(values.alias(measure))
