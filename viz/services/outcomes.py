"""The inspector's lists of test sources, grouped by the outcomes of one or two solutions."""

from functools import lru_cache

import polars as pl

from datasets.models import Dataset
from datasets.truth.history import get_confirmed_pairs
from linkage.results.metrics import PRECISION_AT_1
from solutions.models import Solution
from solutions.services.evaluation import get_cache_version, get_evaluation_set, load_ranks

# Maps each outcome to its display name. "tied" means that a true match shares rank 1 with a false candidate.
OUTCOMES = {"right": "correct", "tied": "tied", "wrong": "wrong"}
_IS_CORRECT = pl.col("outcome") == "right"
_IS_VERSUS_CORRECT = pl.col("versus_outcome") == "right"

# A tie is not correct, so each source of "tied" is also in one of the other lists.
SINGLE_SOLUTION_FILTERS = {"wrong": ~_IS_CORRECT, "right": _IS_CORRECT, "tied": pl.col("outcome") == "tied"}
COMPARISON_FILTERS = {
    "only-this": _IS_CORRECT & ~_IS_VERSUS_CORRECT,
    "only-other": ~_IS_CORRECT & _IS_VERSUS_CORRECT,
    "both-right": _IS_CORRECT & _IS_VERSUS_CORRECT,
    "both-wrong": ~_IS_CORRECT & ~_IS_VERSUS_CORRECT,
    "tied": (pl.col("outcome") == "tied") | (pl.col("versus_outcome") == "tied"),
}
OUTCOME_LIST_NAMES = [*(COMPARISON_FILTERS | SINGLE_SOLUTION_FILTERS), "all"]


def build_outcome_filter(*outcomes: str) -> pl.Expr:
    """Return the filter of the test sources on which one or two solutions have `outcomes`."""
    columns = zip(("outcome", "versus_outcome"), outcomes, strict=False)
    return pl.all_horizontal(pl.col(column) == outcome for column, outcome in columns)


def get_outcome_lists(
    dataset: Dataset, split: str, solution: Solution | None, versus: Solution | None
) -> dict[str, pl.DataFrame]:
    """Return the test sources grouped by the outcomes of `solution` and `versus`, in display order.

    If `solution` is None, the only list is "all", which contains the sources of the confirmed pairs.
    """
    return _build_outcome_lists(dataset, get_cache_version(dataset, split), split, solution, versus)


@lru_cache(maxsize=16)
def _build_outcome_lists(
    dataset: Dataset,
    cache_version: tuple[int, int, str],
    split: str,
    solution: Solution | None,
    versus: Solution | None,
) -> dict[str, pl.DataFrame]:
    if not solution:
        return {"all": get_confirmed_pairs(dataset).select(pl.col("source").unique(maintain_order=True))}
    evaluation_set = get_evaluation_set(dataset, split)
    rows = _classify_outcomes(load_ranks(solution, split, evaluation_set))
    if versus:
        versus_rows = _classify_outcomes(load_ranks(versus, split, evaluation_set))
        versus_rows = versus_rows.rename({"outcome": "versus_outcome", "rank": "versus_rank"})
        rows = rows.join(versus_rows, on="source", maintain_order="left")
    filters = COMPARISON_FILTERS if versus else SINGLE_SOLUTION_FILTERS
    return {name: rows.filter(predicate) for name, predicate in filters.items()} | {"all": rows}


def _classify_outcomes(ranks: pl.DataFrame) -> pl.DataFrame:
    """Return each source's rank and outcome: "right" only if rank 1 contains no false candidate."""
    precision = pl.col(PRECISION_AT_1)
    outcome = pl.when(precision == 1).then(pl.lit("right")).when(precision > 0).then(pl.lit("tied"))
    return ranks.select("source", outcome=outcome.otherwise(pl.lit("wrong")), rank=pl.col("above") + 1)
