"""The ranked candidates of a source and the sources that rank a target, with their truth status."""

import polars as pl

from datasets.models import Dataset
from datasets.truth.history import get_truth
from linkage.dataset import CONFIRMED, RANKINGS_SCHEMA, SIDES
from linkage.results.candidates import rank_candidates
from linkage.results.evaluation_set import EvaluationSet
from solutions.models import Solution
from solutions.services.evaluation import scan_rankings


def get_candidates(
    dataset: Dataset, solution: Solution | None, evaluation_set: EvaluationSet, source: int
) -> pl.DataFrame:
    """Return the candidates of `source` by rank, then its unranked pairs from the truth or the split."""
    is_source = pl.col("source") == source
    rankings = scan_rankings(solution).filter(is_source).collect() if solution else RANKINGS_SCHEMA.to_frame()
    # Without this filter, ranking one short list would hash every training pair.
    training = evaluation_set.training.filter(
        is_source | pl.col("target").is_in(rankings["target"].implode())
    )
    rows = rank_candidates(rankings, training)
    return _join_truth_status(dataset, solution, evaluation_set, rows, is_source)


def get_ranking_sources(
    dataset: Dataset, solution: Solution | None, evaluation_set: EvaluationSet, target: int
) -> pl.DataFrame:
    """Return the sources that rank `target`, by rank, then its unranked pairs from the truth or the split."""
    rankings = RANKINGS_SCHEMA.to_frame()
    if solution:
        sources = scan_rankings(solution).filter(target=target).select("source").collect()["source"]
        rankings = scan_rankings(solution).filter(pl.col("source").is_in(sources.implode())).collect()
    rows = rank_candidates(rankings, evaluation_set.training).filter(target=target)
    rows = rows.sort("rank", "score", "source", descending=[False, True, False])
    return _join_truth_status(dataset, solution, evaluation_set, rows, pl.col("target") == target)


def get_source_role(evaluation_set: EvaluationSet, source: int) -> str:
    """Return the role of `source` in `evaluation_set`: "test", "training" or "untested"."""
    if source in evaluation_set.test_pairs["source"]:
        return "test"
    return "training" if source in evaluation_set.training["source"] else "untested"


def _join_truth_status(
    dataset: Dataset,
    solution: Solution | None,
    evaluation_set: EvaluationSet,
    rows: pl.DataFrame,
    pair_filter: pl.Expr,
) -> pl.DataFrame:
    """Outer-join `rows` with the known pairs that satisfy `pair_filter`, and restore the original scores."""
    # A split's explicit test list may contain pairs that are not in the truth. They are scored as true.
    test_pairs = evaluation_set.test_pairs.filter(pair_filter).with_columns(status=pl.lit(CONFIRMED))
    known_pairs = pl.concat([get_truth(dataset).filter(pair_filter).select(*SIDES, "status"), test_pairs])
    known_pairs = known_pairs.unique(SIDES, keep="first", maintain_order=True)
    result = rows.join(known_pairs, on=SIDES, how="full", coalesce=True, maintain_order="left_right")
    is_negated = solution is not None and solution.measure != "score"
    # Subtraction from 0, because negation would turn a stored 0.0 into -0.0.
    return result.with_columns(score=0 - pl.col("score")) if is_negated else result
