"""Review of the pairs on which confident solutions contradict the truth."""

from typing import Any

import polars as pl

from accounts.models import Researcher
from datasets.models import Dataset
from datasets.services.truth_edits import EditResult
from datasets.storage.identities import attach_identities, get_identities_by_key
from datasets.truth.changes import propose_pairs
from solutions.services.evaluation import get_evaluation_set
from viz.services.error_analysis import find_disagreements


def attach_disagreement_identities(dataset: Dataset, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Replace the `source`, `target` and `true_target` keys of `rows` with identities."""
    true_targets = get_identities_by_key(dataset, "target", (row["true_target"] for row in rows))
    return [
        row | {"true_target": true_targets[row["true_target"]]} for row in attach_identities(dataset, rows)
    ]


def propose_disagreements(researcher: Researcher, dataset: Dataset, split: str) -> EditResult:
    """Propose every disagreement on `split` for the truth of `dataset`, as one version."""
    pairs = find_disagreements(dataset, split, get_evaluation_set(dataset, split))
    if pairs.is_empty():
        return EditResult.from_version(dataset, None)
    reason = pl.format("Solutions that are confident of this, against the truth: {}.", "solutions")
    pairs = pairs.with_columns(origin=pl.lit("solution"), reason=reason)
    version = propose_pairs(researcher, dataset, pairs, "Proposed from disagreements")
    return EditResult.from_version(dataset, version)
