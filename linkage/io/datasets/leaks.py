"""Report the properties of a dataset that reveal its true pairs."""

import polars as pl

from linkage.dataset import CONFIRMED, Dataset
from linkage.exceptions import quote_value
from linkage.io.report import ReportBuilder
from linkage.key_columns import find_key_columns

# A random permutation has one fixed point on average, whatever its size.
_MIN_LEAKED_PAIRS = 5
_MIN_OFFSET_PAIRS = 10
_MIN_LEAKED_FRACTION = 0.05


def report_leaks(dataset: Dataset, file: str, report: ReportBuilder) -> None:
    """Add a note about `file` for each key column, and if ids or row positions reveal many true pairs."""
    pairs = dataset.truth.filter(status=CONFIRMED)
    leaked_counts = {
        "share an id": dataset.with_ids(pairs).filter(pl.col("source") == pl.col("target")).height,
        "share a row position": pairs.filter(pl.col("source") == pl.col("target")).height,
    }
    offsets = (pairs["target"].cast(pl.Int64) - pairs["source"].cast(pl.Int64)).alias("offset")
    offset_counts = offsets.filter(offsets != 0).value_counts().sort("count", "offset")
    # The most frequent of many offsets can reach `_MIN_LEAKED_PAIRS` by chance.
    for offset, count in offset_counts.tail(1).filter(pl.col("count") >= _MIN_OFFSET_PAIRS).rows():
        leaked_counts[f"are at a constant row offset (target = source {offset:+,})"] = count
    for description, leaked_count in leaked_counts.items():
        if leaked_count >= max(_MIN_LEAKED_PAIRS, _MIN_LEAKED_FRACTION * pairs.height):
            report.add_note(
                file,
                f"{leaked_count:,} of {pairs.height:,} true pairs {description}. That reveals the truth "
                "to a method that sees it, or that breaks ties by it",
            )
    for side, names in find_key_columns(dataset).items():
        for name in names:
            report.add_note(
                file,
                f"the {side}'s column {quote_value(name)} is a key: it is unique, and equal in nearly all "
                "true pairs. It is masked for methods and exported arrays, unless mask_mentions is off",
            )
