"""Detect an edit that would overwrite a decision which its author has not seen."""

import polars as pl

from datasets.exceptions import StaleEditError
from datasets.models import Dataset
from datasets.storage.identities import attach_identities
from datasets.truth.history import get_truth
from linkage.dataset import SIDES


def find_changed_pairs(dataset: Dataset, pairs: pl.DataFrame, base_version: int) -> pl.DataFrame:
    """Return those of `pairs` whose status or reason differs from `base_version`, with the current values."""
    if base_version == dataset.truth_version:
        return get_truth(dataset).clear()
    current = pairs.select(SIDES).join(get_truth(dataset), on=SIDES, how="left", maintain_order="left")
    joined = current.join(
        get_truth(dataset, base_version), on=SIDES, how="left", suffix="_base", maintain_order="left"
    )
    differences = (pl.col(column).ne_missing(pl.col(f"{column}_base")) for column in ("status", "reason"))
    return joined.filter(pl.any_horizontal(differences)).select(current.columns)


def check_pairs_unchanged(dataset: Dataset, pairs: pl.DataFrame, base_version: int) -> None:
    """Raise StaleEditError if one of `pairs` changed after `base_version`.

    The caller has locked `dataset`, and has not yet changed its truth in this transaction.
    """
    changed = find_changed_pairs(dataset, pairs, base_version)
    if changed.is_empty():
        return
    row = changed.row(0, named=True)
    change = dataset.pair_changes.filter(source=row["source"], target=row["target"]).latest("version")
    author = dataset.truth_versions.get(number=change.version).author or "A former researcher"
    (pair,) = attach_identities(dataset, [row])
    decision = f"set it to {change.status}" if change.status else "removed it"
    reason = f' (reason: "{change.reason}")' if change.status and change.reason else ""
    other_pairs = f" Other pairs that changed: {changed.height - 1:,}." if changed.height > 1 else ""
    raise StaleEditError(
        f"Nothing was saved, because {pair['source'].label} and {pair['target'].label} changed after "
        f"version {base_version}: {author} {decision} in version {change.version}{reason}.{other_pairs}"
    )
