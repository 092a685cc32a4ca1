"""Score submissions on one part of the test sources, and rank the participants' entries."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from uuid import UUID

import polars as pl

from challenges.labels import PRIVATE, PUBLIC, read_evaluation_set
from challenges.models import Challenge, Submission
from challenges.selectors import get_entries
from datasets.storage import files
from linkage.results import scoring, significance
from linkage.results.intervals import compute_confidence_interval
from solutions.models import Solution
from solutions.services.comparison import MAX_TESTED_SOLUTIONS
from solutions.services.evaluation import get_network_sizes, scan_rankings

# Every further digit of a public score would let one submission encode more labels.
SCORE_DECIMALS = 4


@dataclass(frozen=True)
class LeaderboardRow:
    entry: Submission
    # Equal scores share a rank.
    rank: int
    score: float
    interval: tuple[float, ...]
    # The teams whose score is significantly lower.
    better_than: list[str]


@dataclass(frozen=True)
class Leaderboard:
    # PUBLIC until the challenge closes, and then PRIVATE.
    part: str
    metric: str
    rows: list[LeaderboardRow]


@dataclass(frozen=True)
class _Result:
    solution_id: UUID
    score: float
    interval: tuple[float, ...]
    worse_indices: list[int]


def compute_source_scores(challenge: Challenge, rankings: pl.LazyFrame, part: str) -> pl.DataFrame:
    """Return the `score` of `rankings` in the challenge's metric, for each test source of `part`."""
    evaluation_set = read_evaluation_set(challenge, part)
    sizes = get_network_sizes(challenge.dataset)
    ranks = scoring.evaluate_rankings(rankings, evaluation_set, sizes, challenge.options).ranks
    return ranks.select(score=pl.col(challenge.metric).cast(pl.Float64))


def compute_mean_score(source_scores: pl.DataFrame) -> float | None:
    """Return the rounded mean of `source_scores`, or None if erasures have left no test source."""
    return (
        round(float(source_scores["score"].to_numpy().mean()), SCORE_DECIMALS) if len(source_scores) else None
    )


def build_leaderboard(challenge: Challenge) -> Leaderboard:
    """Return the ranking of the entries on the part that the state of `challenge` permits."""
    part = PRIVATE if challenge.state == Challenge.State.CLOSED else PUBLIC
    entries = {entry.pk: entry for entry in get_entries(challenge)}
    results = _compute_results(challenge, challenge.dataset.revision, part, tuple(entries))
    scores = [result.score for result in results]
    teams = [entries[result.solution_id].participant.team for result in results]
    rows = [
        LeaderboardRow(
            entry=entries[result.solution_id],
            rank=scores.index(result.score) + 1,
            score=result.score,
            interval=result.interval,
            better_than=[teams[index] for index in result.worse_indices],
        )
        for result in results
    ]
    return Leaderboard(part, challenge.metric, rows)


@lru_cache(maxsize=32)
def _compute_results(
    challenge: Challenge, revision: int, part: str, solution_ids: tuple[UUID, ...]
) -> list[_Result]:
    """Return the results of `solution_ids` in descending order of score. `revision` only keys the cache."""
    solutions = challenge.dataset.solutions.in_bulk(solution_ids)
    frames = {
        id: _load_source_scores(challenge, solutions[id], part) for id in solution_ids if id in solutions
    }
    scores = {id: score for id, frame in frames.items() if (score := compute_mean_score(frame)) is not None}
    ranked_ids = sorted(scores, key=lambda id: -scores[id])
    arrays = [frames[id]["score"].to_numpy() for id in ranked_ids]
    # Below the top entries, the number of tests is linear: against the first entry, and the previous one.
    pairs = [
        (i, j) for i, j in combinations(range(len(arrays)), 2) if j < MAX_TESTED_SOLUTIONS or i in (0, j - 1)
    ]
    p_values = significance.run_sign_flip_tests([arrays[i] - arrays[j] for i, j in pairs])
    significant_pairs = [
        pair
        for pair, p_holm in zip(pairs, significance.apply_holm_correction(p_values), strict=True)
        if p_holm < significance.SIGNIFICANCE_LEVEL
    ]
    return [
        _Result(
            solution_id=id,
            score=scores[id],
            interval=tuple(
                round(bound, SCORE_DECIMALS) for bound in compute_confidence_interval(arrays[index])
            ),
            worse_indices=[j for i, j in significant_pairs if i == index],
        )
        for index, id in enumerate(ranked_ids)
    ]


def _load_source_scores(challenge: Challenge, solution: Solution, part: str) -> pl.DataFrame:
    return files.get_or_build_frame(
        solution.get_storage_prefix(),
        f"challenge/{part}.parquet",
        lambda: compute_source_scores(challenge, scan_rankings(solution), part),
    )
