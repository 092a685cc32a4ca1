"""Score a solution: rank the true match of each test query, then average the per-query scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import fsum
from typing import Any

import polars as pl

from linkage.dataset import SIDES, Dataset
from linkage.exceptions import InputError
from linkage.results.evaluation_set import EvaluationSet, build_evaluation_set
from linkage.results.intervals import compute_confidence_interval
from linkage.results.metrics import ExpressionMetric, RankMetric
from linkage.results.options import DEFAULT_OPTIONS, EvaluationOptions
from linkage.results.training_checks import check_no_test_overlap, get_training_by_split, select_split
from linkage.solution import Solution

_SWAP_SIDES = {"source": "target", "target": "source"}
_RANK_COLUMNS = ["above", "tied", "true_tied"]


@dataclass(frozen=True)
class Evaluation:
    """The result of scoring a solution.

    Attributes
    ----------
    ranks : polars.DataFrame
        One row per test query. Its key is in `source`, even if the direction is target to source.
        `above` candidates outscore its best true match, and `tied` candidates have the same score, of which
        `true_tied` are true; all three are null if no true match is listed. `depth` is the length of its
        list after `removed` candidates were excluded. The remaining columns are its score in each metric.
    exam : EvaluationSet
        The test pairs and the training pairs.
    conventions : EvaluationOptions
        The options that were used.
    caveats : tuple of str
        The reasons why truncated lists make a metric inexact.
    """

    ranks: pl.DataFrame
    exam: EvaluationSet
    conventions: EvaluationOptions = DEFAULT_OPTIONS
    caveats: tuple[str, ...] = ()

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The value of each metric, by key. It is empty if there are no test pairs."""
        if self.ranks.is_empty():
            return {}
        # fsum makes the last digit independent of the row order.
        return {key: fsum(self.ranks[key].to_list()) / self.ranks.height for key in self.conventions.metrics}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% confidence interval of each metric, by key."""
        return {key: compute_confidence_interval(self.ranks[key].to_numpy()) for key in self.metrics}

    @property
    def basis(self) -> dict[str, Any]:
        """The metadata to report with the metrics: coverage, list depth, excluded pairs and options."""
        depths = self.ranks["depth"].filter(self.ranks["depth"] > 0)
        shortened_depths = self.ranks.filter(pl.col("above").is_null(), pl.col("removed") > 0)["depth"]
        return {
            "answered": len(depths),
            "total": self.ranks.height,
            "test_pairs": self.exam.test_pairs.height,
            "depth": int(depths.quantile(0.5, "lower") or 0),
            "lower_bounds": [
                key for key, k in self.conventions.cutoffs.items() if (shortened_depths < k).any()
            ],
            "overlapping": self.exam.overlapping,
            "suggested": self.exam.suggested,
            "rejected_training": self.exam.rejected_training,
            "conventions": self.conventions.labels,
            "caveats": list(self.caveats),
        }


def score(dataset: Dataset, solution: Solution, split: str | None = None, **conventions: Any) -> Evaluation:
    """Score a solution on the test pairs of a dataset.

    Parameters
    ----------
    dataset : Dataset
        The dataset with the ground truth.
    solution : Solution
        The ranked candidates.
    split : str, optional
        The name of the split that the solution was trained on, or "none". It may be omitted if the dataset
        has at most one split, or if `solution.training` has the pairs of exactly one split.
    direction : {"forward", "backward", "both"}, default "forward"
        Whether the queries are the sources, the targets, or both.
    candidates : {"untrained", "test", "all"}, default "untrained"
        The candidates to rank: those in no training pair, those in a test pair, or all.
    ties : {"expected", "best", "worst"}, default "expected"
        The rank of a true match among candidates with the same score.
    k : int, optional
        Adds Hits@k and hit-precision@k.
    auc : bool, default False
        Adds the AUC.
    with_suggested : bool, default False
        Whether to also test on pairs that a solution suggested.

    Returns
    -------
    Evaluation
        The metrics and the per-query ranks.

    Raises
    ------
    InputError
        If an option is invalid, the split is unknown or ambiguous, there are no test pairs, or the
        solution trained on test pairs.

    Examples
    --------
    >>> evaluation = score(dataset, link(dataset, "baseline"), k=30)
    >>> hit_rate = evaluation.metrics["hits@30"]
    """
    options = EvaluationOptions(**conventions)
    evaluation_set = select_evaluation_set(dataset, solution, split, with_suggested=options.with_suggested)
    if evaluation_set.test_pairs.is_empty():
        raise InputError("The dataset has no test pairs to score on.")
    sizes = (len(dataset.source), len(dataset.target))
    return evaluate_rankings(solution.rankings.lazy(), evaluation_set, sizes, options)


def select_evaluation_set(
    dataset: Dataset, solution: Solution, split: str | None = None, *, with_suggested: bool = False
) -> EvaluationSet:
    """Return the pairs to score `solution` on, or raise InputError if it trained on any of them."""
    splits = get_training_by_split(dataset, split)
    split = split or select_split([solution.training], splits, None)
    evaluation_set = build_evaluation_set(
        dataset.truth, dataset.get_split(split), with_suggested=with_suggested
    )
    if solution.training:
        check_no_test_overlap(solution.training, splits, split, dataset.with_ids(evaluation_set.test_pairs))
    return evaluation_set


def evaluate_rankings(
    rankings: pl.LazyFrame,
    evaluation_set: EvaluationSet,
    sizes: tuple[int, int],
    options: EvaluationOptions = DEFAULT_OPTIONS,
) -> Evaluation:
    """Score `rankings` on `evaluation_set`. `sizes` are the numbers of source and target identities."""
    test_pairs = evaluation_set.test_pairs
    training = evaluation_set.training
    directions = []
    caveats = []
    if options.direction != "backward":
        directions.append(_compute_ranks(rankings, test_pairs, training, sizes[1], options))
    if options.direction != "forward":
        backward = _compute_ranks(
            rankings.rename(_SWAP_SIDES),
            test_pairs.rename(_SWAP_SIDES),
            training.rename(_SWAP_SIDES),
            sizes[0],
            options,
        )
        directions.append(backward)
        if (backward["depth"] < backward["candidate_count"]).any():
            caveats.append(
                "Not exact: a target's ranking holds only the sources whose cut lists name it, "
                "so the figures from target to source may be too high or too low."
            )
    if options.auc and any(ranks["above"].has_nulls() for ranks in directions):
        caveats.append("AUC is not exact: a true match that is not listed counts as tied with all unlisted.")
    if options.k and any(_is_truncated_before(ranks, options.k) for ranks in directions):
        caveats.append(f"The figures at {options.k} are lower bounds: some lists end before that place.")
    ranks = directions[0]
    if options.direction == "both":
        ranks = _average_directions(ranks, directions[1], test_pairs, options.metrics)
    ranks = ranks.drop("candidate_count", "true_count").sort("source")
    return Evaluation(ranks, evaluation_set, options, tuple(caveats))


def update_ranks(
    ranks: pl.DataFrame,
    previous_set: EvaluationSet,
    rankings: pl.LazyFrame,
    evaluation_set: EvaluationSet,
    sizes: tuple[int, int],
) -> pl.DataFrame:
    """Convert `ranks` from `previous_set` to `evaluation_set`, ranking only sources whose pairs changed.

    Both sets must have the same training pairs, and `ranks` must use the default options.
    """
    all_pairs = pl.concat([previous_set.test_pairs, evaluation_set.test_pairs])
    is_changed = pl.col("source").is_in(all_pairs.filter(all_pairs.is_unique())["source"].implode())
    changed_set = replace(evaluation_set, test_pairs=evaluation_set.test_pairs.filter(is_changed))
    changed_ranks = evaluate_rankings(rankings, changed_set, sizes).ranks
    return pl.concat([ranks.filter(~is_changed), changed_ranks]).sort("source")


def _is_truncated_before(ranks: pl.DataFrame, k: int) -> bool:
    """Return whether a non-empty list without a true match has fewer than `k` candidates."""
    misses = ranks.filter(pl.col("above").is_null())
    return bool(misses["depth"].is_between(1, k - 1).any())


def _compute_ranks(
    rankings: pl.LazyFrame,
    test_pairs: pl.DataFrame,
    training: pl.DataFrame,
    target_count: int,
    options: EvaluationOptions,
) -> pl.DataFrame:
    """Return the source-to-target `Evaluation.ranks`, plus `true_count` and `candidate_count`."""
    value = pl.col("score")
    target = pl.col("target")
    is_candidate, candidate_count = {
        "untrained": (
            ~target.is_in(training["target"].implode()),
            target_count - training["target"].n_unique(),
        ),
        "test": (target.is_in(test_pairs["target"].implode()), test_pairs["target"].n_unique()),
        "all": (target.is_not_null(), target_count),
    }[options.candidates]
    is_query = pl.col("source").is_in(test_pairs["source"].implode())
    query_rankings = rankings.select(*SIDES, "score").filter(is_query).collect().lazy()
    best_matches = (
        query_rankings.join(test_pairs.lazy(), on=SIDES, how="semi")
        .group_by("source")
        .agg(best=value.max(), true_tied=(value == value.max()).sum())
    )
    counts = (
        query_rankings.join(best_matches.select("source", "best"), on="source", how="left")
        .with_columns(
            depth=is_candidate,
            above=is_candidate & (value > pl.col("best")),
            tied=is_candidate & (value == pl.col("best")),
        )
        .group_by("source")
        .agg(pl.col("depth", "above", "tied").sum(), listed=pl.len())
    )
    has_match = pl.col("true_tied").is_not_null()
    ranks = (
        test_pairs.lazy()
        .group_by("source")
        .len("true_count")
        .join(counts, on="source", how="left")
        .join(best_matches, on="source", how="left")
        .select(
            "source",
            "true_count",
            pl.when(has_match).then(pl.col(_RANK_COLUMNS)),
            depth=pl.col("depth").fill_null(0),
            removed=(pl.col("listed") - pl.col("depth")).fill_null(0),
            candidate_count=candidate_count,
        )
        .collect()
    )
    return _add_query_scores(ranks, options)


def _add_query_scores(ranks: pl.DataFrame, options: EvaluationOptions) -> pl.DataFrame:
    """Add one column per metric. Rank metrics are computed once per distinct rank and tie size."""
    metrics = options.metric_definitions
    rank_metrics = [metric for metric in metrics if isinstance(metric, RankMetric)]
    # Stored ranks have the metrics without a cutoff first, and `update_ranks` requires the same order.
    rank_metrics.sort(key=lambda metric: metric.cutoff is not None)
    keys = [metric.key for metric in rank_metrics]
    distinct_ranks = ranks.select(_RANK_COLUMNS).drop_nulls().unique()
    rows = []
    for above, tied, true_tied in distinct_ranks.rows():
        probabilities = _compute_tie_probabilities(tied, true_tied, options.ties)
        rows.append([metric.score_query(above, probabilities) for metric in rank_metrics])
    scores = pl.DataFrame(rows, schema=dict.fromkeys(keys, pl.Float64), orient="row")
    return ranks.join(distinct_ranks.hstack(scores), on=_RANK_COLUMNS, how="left").with_columns(
        pl.col(keys).fill_null(0),
        *(
            metric.build_expression(options.ties).alias(metric.key)
            for metric in metrics
            if isinstance(metric, ExpressionMetric)
        ),
    )


def _compute_tie_probabilities(tied: int, true_tied: int, ties: str) -> list[float]:
    """Return the probability that the first true match is at each position of a group of `tied` scores."""
    false_tied = tied - true_tied
    if ties == "best":
        return [1.0]
    if ties == "worst":
        return [0.0] * false_tied + [1.0]
    return list(
        accumulate(
            range(1, false_tied + 1),
            lambda probability, index: probability * (false_tied - index + 1) / (tied - index),
            initial=true_tied / tied,
        )
    )


def _average_directions(
    forward: pl.DataFrame, backward: pl.DataFrame, test_pairs: pl.DataFrame, metrics: list[str]
) -> pl.DataFrame:
    """Average both directions per source, so that each pair is one observation.

    The score of each target is divided equally among its true sources.
    """
    pair_scores = backward.select(pl.col(metrics) / pl.col("true_count"), target="source")
    backward_by_source = (
        test_pairs.join(pair_scores, on="target").group_by("source").agg(pl.col(metrics).sum())
    )
    scale = forward.height / max(backward.height, 1)
    joined = forward.join(backward_by_source, on="source", suffix=" backward")
    means = ((pl.col(metric) + scale * pl.col(f"{metric} backward")) / 2 for metric in metrics)
    return joined.with_columns(means).select(forward.columns)
