"""Convert the ids in a table to keys, and diagnose unknown ids."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from linkage.dataset import KEY_DTYPE, SIDES
from linkage.exceptions import quote_value
from linkage.io.report import ReportBuilder
from linkage.io.tables.converters import evaluate_in_parallel
from linkage.io.tables.table import ParsedTable

PAIR_SIDES = {side: side for side in SIDES}
EXPORT_AS_TEXT_HINT = "Export the ids as text, not numbers."
# The ids of each side, ordered by key.
IdsBySide = Mapping[str, pl.Series]
# Takes a side and ids that it does not contain, and returns those that were erased from it.
ErasedIdFinder = Callable[[str, pl.Series], list[str]]

_SAMPLE_SIZE = 10_000
_MIN_MEAN_RUN_LENGTH = 8
_HASH_SLOTS_PER_ID = 8
_SCIENTIFIC_NOTATION = r"^\d([.,]\d+)?[eE]\+\d+$"
_GROUPED_DIGITS = r"^\d{1,3}([,.'\s]\d{3})+$"


def lookup_keys(queries: pl.Series, ids: pl.Series) -> pl.Series:
    """Return the index of each of `queries` in `ids`, or null where it is absent."""
    if _has_long_runs(queries):
        runs = queries.rle().struct.unnest()
        run_indices = np.arange(runs.height, dtype=np.uint32).repeat(runs["len"].to_numpy())
        return lookup_keys(runs["value"], ids).gather(run_indices).alias(queries.name)
    if ids.is_empty() or len(queries) < len(ids):
        return _lookup_by_join(queries, ids)
    # A join misses the cache on every row. One probe of a sparse hash table resolves most queries in a
    # third of the time, and the join handles the collisions.
    mask = 2 ** (_HASH_SLOTS_PER_ID * len(ids)).bit_length() - 1
    ids = ids.rechunk()
    hash_table = np.zeros(mask + 1, np.uint32)
    hash_table[(ids.hash() & mask).to_numpy()] = np.arange(len(ids))

    def probe_hash_table(batch: pl.Series) -> pl.Series:
        keys = pl.Series(hash_table.take((batch.hash() & mask).to_numpy().view(np.int64)))
        return keys.set(ids.gather(keys).ne_missing(batch), None)

    keys = evaluate_in_parallel(
        queries, pl.first().map_batches(probe_hash_table, KEY_DTYPE, is_elementwise=True)
    )
    is_missed = keys.is_null()
    return keys.scatter(is_missed.arg_true(), _lookup_by_join(queries.filter(is_missed), ids))


def _has_long_runs(column: pl.Series) -> bool:
    """Return whether `column` starts with long runs of equal values, as a solution's sources do."""
    sample = column.head(_SAMPLE_SIZE)
    return _MIN_MEAN_RUN_LENGTH * len(sample.rle()) < len(sample)


def _lookup_by_join(queries: pl.Series, ids: pl.Series) -> pl.Series:
    index = ids.to_frame("id").with_row_index("key")
    matches = queries.to_frame("id").join(index, on="id", how="left", maintain_order="left")
    return matches["key"].cast(KEY_DTYPE).alias(queries.name)


def has_duplicate_pairs(keys: pl.DataFrame) -> bool:
    """Return whether two rows of `keys` agree in the first two columns. Sorting is faster than hashing."""
    packed = keys.to_series(0).to_numpy().astype(np.uint64)
    packed <<= 32
    packed |= keys.to_series(1).to_numpy()
    packed.sort()
    return bool((packed[1:] == packed[:-1]).any())


def check_not_rounded(table: ParsedTable, column: str) -> None:
    """Raise InputError if an id in `column` is in scientific notation."""
    if row := table.find_row(pl.col(column).str.contains(_SCIENTIFIC_NOTATION)):
        table.raise_row_error(
            row,
            f"a spreadsheet seems to have rounded the id {quote_value(row[column])}. {EXPORT_AS_TEXT_HINT}",
        )


def check_no_unknown_ids(unknown: ParsedTable, column: str, ids: pl.Series, side: str) -> None:
    """Raise InputError for the first row of `unknown`, whose `column` is not among the `ids` of `side`."""
    if unknown.frame.is_empty():
        return
    check_not_reformatted(unknown, column, ids)
    row = unknown.frame.row(0, named=True)
    total = f" ({unknown.frame.height:,} rows have an unknown id)" if unknown.frame.height > 1 else ""
    unknown.raise_row_error(row, f"{quote_value(row[column])} is not an id of the {side} network{total}.")


def check_not_reformatted(unknown: ParsedTable, column: str, ids: pl.Series) -> None:
    """Raise InputError if an unknown id in `column` is one of `ids` after formatting as a number."""
    check_not_rounded(unknown, column)
    zero_padded = ids.filter(ids.str.contains(r"^0\d+$"))
    originals = pl.concat([ids, zero_padded.str.strip_chars_start("0")]).implode()
    cell = pl.col(column)
    restorations = {
        "lost its leading zeros": cell,
        "gained a decimal point": cell.str.extract(r"^(\d+)[.,]00?$"),
        "gained thousands separators": cell.str.extract(_GROUPED_DIGITS, 0).str.replace_all(r"\D", ""),
    }
    for change, restored in restorations.items():
        if row := unknown.find_row(restored.is_in(originals)):
            unknown.raise_row_error(
                row, f"the id {quote_value(row[column])} seems to have {change}. {EXPORT_AS_TEXT_HINT}"
            )


def lookup_pair_keys(table: ParsedTable, ids: IdsBySide) -> pl.DataFrame:
    """Return the `source` and `target` key of each row. Raise InputError for an unknown id."""
    keys = pl.DataFrame([lookup_keys(table.frame[side], ids[side]) for side in SIDES])
    if any(keys.null_count().row(0)):
        check_not_swapped(table, ids)
        for side in SIDES:
            check_no_unknown_ids(table.filter_rows(keys[side].is_null()), side, ids[side], side)
    return keys


def check_not_swapped(table: ParsedTable, ids: IdsBySide) -> None:
    """Raise InputError if more pairs of `table` match `ids` with their two columns swapped."""

    def is_known(column: str, side: str) -> pl.Series:
        return table.frame[column].is_in(ids[side].implode())

    is_valid = is_known("source", "source") & is_known("target", "target")
    is_swapped = is_known("source", "target") & is_known("target", "source")
    if is_swapped.sum() > is_valid.sum() and (row := table.find_row(is_swapped & ~is_valid)):
        table.raise_row_error(
            row,
            f"source and target look swapped: {quote_value(row['source'])} is an id of the target network, "
            f"and {quote_value(row['target'])} of the source network.",
        )


def find_no_erased_ids(side: str, ids: pl.Series) -> list[str]:
    """Return no ids: the ErasedIdFinder of a dataset without erasures."""
    return []


def drop_erased_rows(
    table: ParsedTable,
    sides: Mapping[str, str],
    ids: IdsBySide,
    find_erased: ErasedIdFinder,
    report: ReportBuilder,
) -> ParsedTable:
    """Return `table` without the rows that contain an erased id. `sides` maps each id column to its side."""
    if find_erased is find_no_erased_ids:
        return table
    remaining = table
    for column, side in sides.items():
        values = table.frame[column].unique()
        erased_ids = find_erased(side, values.filter(~values.is_in(ids[side].implode())))
        remaining = remaining.filter_rows(~pl.col(column).is_in(erased_ids))
    if dropped_count := table.frame.height - remaining.frame.height:
        # The note has no examples, because they would contain the erased ids.
        report.add_note(table.file, f"rows left out, since they name an erased identity: {dropped_count:,}")
    return remaining
