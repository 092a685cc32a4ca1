"""Validate a table of candidates, and convert it to a Solution."""

import polars as pl

from linkage.dataset import SIDES
from linkage.exceptions import InputError, quote_value
from linkage.io.ids import IdsBySide, has_duplicate_pairs, lookup_pair_keys
from linkage.io.tables.converters import parse_numbers
from linkage.io.tables.table import ROW, ParsedTable
from linkage.solution import Measure, Solution

_MEASURES: tuple[Measure, ...] = ("score", "distance", "rank")


def validate_solution(
    table: ParsedTable, ids: IdsBySide, *, lower_is_better: bool = False, is_complete: bool = True
) -> Solution:
    """Return `table` as a Solution. Ranks may have gaps only if rows were dropped (not `is_complete`)."""
    if table.frame.is_empty():
        raise InputError("there are no rows under the header.", table.file)
    column = next((name for name in _MEASURES if name in table), None)
    if column is None:
        raise InputError("a solution needs a column 'score' or 'rank' beside source and target.", table.file)
    measure: Measure = "distance" if column == "score" and lower_is_better else column
    values = parse_numbers(table, column)
    rankings = lookup_pair_keys(table, ids).with_columns(score=values if measure == "score" else 0 - values)
    if has_duplicate_pairs(rankings):
        table.check_unique(
            list(SIDES),
            lambda row: f"both rank {quote_value(row['target'])} for {quote_value(row['source'])}.",
        )
    if measure == "rank" and is_complete:
        _check_rank_gaps(table, rankings)
    elif measure != "rank" and "rank" in table:
        _check_rank_order(table, rankings, measure)
    return Solution(rankings, measure)


def _check_rank_gaps(table: ParsedTable, rankings: pl.DataFrame) -> None:
    """Raise InputError for a skipped rank: a single row of rank 7 would be scored as a first candidate."""
    rank = -pl.col("score")
    one_based_rank = pl.when(rank.min() == 0).then(rank + 1).otherwise(rank)
    follows_gap = rankings.select(one_based_rank > rank.rank("max").over("source")).to_series()
    if row := table.find_row(follows_gap):
        table.raise_row_error(
            row,
            f"{quote_value(row['source'])} has a candidate at rank {row['rank']}, but better ranks are "
            "missing. List every candidate above it, or give scores.",
        )


def _check_rank_order(table: ParsedTable, rankings: pl.DataFrame, measure: Measure) -> None:
    """Raise InputError if a candidate has a worse rank but a better score than another of its source."""
    rows = rankings.with_columns(table.frame[ROW], parse_numbers(table, "rank"))
    has_same_source = pl.col("source") == pl.col("source").shift()
    is_grouped = rankings["source"].rle().struct.field("value").is_unique().all()
    is_unsorted = (has_same_source & (pl.col("rank") <= pl.col("rank").shift())).any()
    if not is_grouped or rows.select(is_unsorted).item():
        rows = rows.sort("source", "rank", "score", descending=[False, False, True])
    conflicts = rows.filter(has_same_source & (pl.col("score") > pl.col("score").shift()))[ROW]
    if len(conflicts) and (row := table.find_row(pl.col(ROW) == conflicts.min())):
        hint = 'The scores were read as distances ("lower is better").'
        if measure == "score":
            hint = 'If the scores are distances, choose "lower is better" (--lower-is-better).'
        table.raise_row_error(
            row, f"score and rank disagree: this row has a worse rank but a better score than another. {hint}"
        )
