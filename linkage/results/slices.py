"""Accuracy on slices of the test sources, and its association with each signal."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, erfc, floor, log10, sqrt
from typing import Any

import numpy as np
import polars as pl

from linkage.results.intervals import Z_95, compute_confidence_interval
from linkage.results.significance import SIGNIFICANCE_LEVEL, apply_holm_correction, run_sign_flip_test

QUANTILE_COUNT = 4
MAX_CATEGORIES = 8
# Smaller slices are displayed, but `find_differing_slices` skips them.
MIN_RANKED_SLICE_SIZE = 10
# A label quotes an attribute value only if at least this many identities share its slice.
MIN_SHARING_IDENTITIES = 10
OTHER_LABEL = "other"
MISSING_LABEL = "missing"


@dataclass(frozen=True)
class Slicing:
    """A partition of the test sources by one trait."""

    trait: str
    # The display name of the trait.
    title: str
    labels: list[str]
    # For each test source, the index of its label.
    slices: pl.Series


def slice_by_trait(trait: str, values: pl.Series, identities: pl.Series | None = None) -> Slicing:
    """Partition the test sources by `values`: numbers into ranges, and text by its most frequent values.

    If `values` are an attribute of `identities`, slices of fewer than MIN_SHARING_IDENTITIES identities are
    merged into "other", so that no label identifies a user.
    """
    values = values.alias("value")
    numbers = values.cast(pl.Float64, strict=False)
    is_numeric = numbers.null_count() == values.null_count() and numbers.is_finite().all()
    if is_numeric and (values.dtype != pl.String or values.n_unique() > MAX_CATEGORIES):
        row_labels, label_order = _bin_numbers(numbers, round_bounds=identities is not None)
    else:
        row_labels, label_order = _bin_categories(values)
    row_labels = row_labels.cast(pl.String)
    if identities is not None:
        row_labels = _suppress_rare_labels(row_labels, identities)
    row_labels = row_labels.fill_null(MISSING_LABEL)
    present = set(row_labels.unique())
    labels = [label for label in [*label_order, OTHER_LABEL, MISSING_LABEL] if label in present]
    indices = row_labels.replace_strict(labels, range(len(labels)), return_dtype=pl.UInt8)
    return Slicing(trait, trait, labels, indices)


def _suppress_rare_labels(row_labels: pl.Series, identities: pl.Series) -> pl.Series:
    label = pl.col("label")
    is_shared = pl.col("identity").n_unique().over(label) >= MIN_SHARING_IDENTITIES
    frame = pl.DataFrame({"label": row_labels, "identity": identities})
    return frame.select(
        pl.when(is_shared | label.is_null()).then(label).otherwise(pl.lit(OTHER_LABEL))
    ).to_series()


def _bin_categories(values: pl.Series) -> tuple[pl.Series, list[str]]:
    """Return each value's label and the ordered labels. Infrequent values are labelled "other"."""
    counts = values.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    labels = {value: f"“{value[:40]}”" for value in counts["value"].head(MAX_CATEGORIES)}
    row_labels = values.replace_strict(labels | {None: None}, default=OTHER_LABEL)
    return row_labels, list(dict.fromkeys(labels.values()))


def _bin_numbers(numbers: pl.Series, *, round_bounds: bool) -> tuple[pl.Series, list[str]]:
    """Return each number's label and the ordered labels.

    Zero and each very frequent value get a separate bin. The other values are divided into quartiles.
    """
    is_integral = (numbers == numbers.round()).all()
    rounded = numbers if is_integral else numbers.round_sig_figs(2)
    present = rounded.drop_nulls().to_numpy()
    distinct, counts = np.unique(present, return_counts=True)
    singletons = np.union1d(distinct[counts > len(present) / QUANTILE_COUNT], [0])
    remaining = present[~np.isin(present, singletons)]
    quantiles = np.arange(1, QUANTILE_COUNT) / QUANTILE_COUNT
    edges = np.quantile(remaining, quantiles, method="lower") if len(remaining) else []
    values = rounded.fill_null(0).to_numpy()
    # The bin index increases after each edge, and both at and after each singleton.
    bins = np.searchsorted(np.sort([*edges, *singletons]), values) + np.searchsorted(
        singletons, values, "right"
    )
    frame = pl.DataFrame({"value": rounded, "bin": bins})
    frame = frame.with_columns(bin=pl.when(pl.col("value").is_not_null()).then("bin"))
    bounds = frame.drop_nulls().group_by("bin").agg(low=pl.col("value").min(), high=pl.col("value").max())
    labels = {
        bin_index: _format_range(low, high, round_bounds=round_bounds)
        for bin_index, low, high in bounds.sort("low").rows()
    }
    return frame["bin"].replace_strict(labels, default=None, return_dtype=pl.String), list(labels.values())


def _format_range(low: float, high: float, *, round_bounds: bool) -> str:
    """Return the label of [`low`, `high`]. `round_bounds` widens it, since each bound is one user's value."""
    if low == high:
        return f"{low:,.10g}"
    if round_bounds:
        step = 10 ** floor(log10(high - low))
        low = floor(low / step) * step
        high = ceil(high / step) * step
    return f"{low:,.15g} to {high:,.15g}"


def compute_slice_accuracy(slicing: Slicing, scores: Mapping[str, pl.Series]) -> list[dict[str, Any]]:
    """Return one row per slice, with the mean and interval of each solution's per-source `scores`."""
    rows = []
    for index, label in enumerate(slicing.labels):
        mask = slicing.slices == index
        row: dict[str, Any] = {
            "trait": slicing.trait,
            "title": slicing.title,
            "slice": index,
            "label": label,
            "sources": mask.sum(),
        }
        for name, query_scores in scores.items():
            values = query_scores.filter(mask).to_numpy()
            row[name] = {"value": float(values.mean()), "interval": compute_confidence_interval(values)}
        rows.append(row)
    return rows


def find_differing_slices(slicings: list[Slicing], left: pl.Series, right: pl.Series) -> list[dict[str, Any]]:
    """Rank slices by the absolute difference of the scores `left` and `right`, minus its margin of error."""
    rows = []
    for slicing in slicings:
        for row in compute_slice_accuracy(slicing, {"solution": left, "versus": right}):
            differences = (left - right).filter(slicing.slices == row["slice"]).to_numpy()
            size = len(differences)
            if size >= MIN_RANKED_SLICE_SIZE and len(slicing.labels) > 1:
                statistics = {
                    "difference": float(differences.mean()),
                    "margin": Z_95 * sqrt((differences.var() + 1 / size) / size),
                    "p": run_sign_flip_test(differences),
                }
                rows.append(row | statistics)
    return sorted(_add_corrected_p_values(rows), key=lambda row: row["margin"] - abs(row["difference"]))


def _add_corrected_p_values(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    corrected = apply_holm_correction([row["p"] for row in rows])
    return [
        row | {"p_holm": p_holm, "is_real": p_holm < SIGNIFICANCE_LEVEL}
        for row, p_holm in zip(rows, corrected, strict=True)
    ]


def compute_associations(signals: Mapping[str, pl.Series], scores: pl.Series) -> list[dict[str, Any]]:
    """Return the AUC with which each of `signals` separates `scores` of 1 from those of 0, strongest first.

    The AUC is under the key `chance`, and 0.5 means no association. Fractional scores are ignored.
    """
    is_binary = (scores == 0) | (scores == 1)
    is_correct = scores.filter(is_binary) == 1
    correct_count = int(is_correct.sum())
    error_count = len(is_correct) - correct_count
    if not (correct_count and error_count):
        return []
    rows = []
    for signal, similarities in signals.items():
        values = similarities.filter(is_binary).fill_null(0)
        ranks = values.rank("average")
        correct_values = values.filter(is_correct)
        error_values = values.filter(~is_correct)
        # DeLong's placement values: the fraction of the opposite class that ranks below each pair.
        correct_placements = (
            ranks.filter(is_correct) - correct_values.rank("average")
        ).to_numpy() / error_count
        error_placements = (
            ranks.filter(~is_correct) - error_values.rank("average")
        ).to_numpy() / correct_count
        auc = float(correct_placements.mean())
        margin = Z_95 * sqrt(
            (correct_placements.var() + 0.25 / correct_count) / correct_count
            + (error_placements.var() + 0.25 / error_count) / error_count
        )
        rows.append(
            {
                "signal": signal,
                "chance": auc,
                "interval": (max(auc - margin, 0), min(auc + margin, 1)),
                "p": erfc(abs(auc - 0.5) * Z_95 / margin / sqrt(2)),
                "when_right": correct_values.mean(),
                "when_wrong": error_values.mean(),
            }
        )
    return sorted(_add_corrected_p_values(rows), key=lambda row: -abs(row["chance"] - 0.5))
