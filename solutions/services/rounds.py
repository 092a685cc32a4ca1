"""Rounds of review: retraining a method on all confirmed pairs, and what each round gained."""

from typing import Any

import polars as pl

from accounts.models import Researcher
from datasets.models import Job
from datasets.truth.history import get_truth
from datasets.truth.splits import parse_confirmed_version
from linkage import InputError
from linkage.dataset import ALL_CONFIRMED, PROPOSED
from linkage.results.evaluation_set import REVIEW_ORIGINS
from solutions.models import Solution
from solutions.services.evaluation import get_evaluation_set
from solutions.services.links import select_solution_links
from solutions.services.solutions import add_solution


def retrain_solution(researcher: Researcher, solution: Solution) -> Job:
    """Submit a run of the method and parameters of `solution` on all confirmed pairs, as its next round."""
    if not solution.method:
        raise InputError(
            "Only a solution that Linky computed can be retrained. This one was uploaded or combined."
        )
    if parse_confirmed_version(solution.trained_on) == solution.dataset.truth_version:
        raise InputError("The truth has not changed since this solution was trained.")
    rounds = _get_rounds(solution)
    return add_solution(
        researcher,
        solution.dataset,
        split=ALL_CONFIRMED,
        name=f"{rounds[0].name[:180]}, round {len(rounds)}",
        method=solution.method,
        parameters=solution.parameters,
        previous_round=solution,
    )


def summarize_rounds(solution: Solution, precision: float) -> list[dict[str, Any]]:
    """Return the reviews, links and held-out estimate of each round up to `solution`, as of its training."""
    return [
        {"round": index, **_summarize_round(round_solution, precision)}
        for index, round_solution in enumerate(_get_rounds(solution))
    ]


def _get_rounds(solution: Solution) -> list[Solution]:
    """Return the solutions from which `solution` was retrained, oldest first, followed by itself."""
    rounds = [solution]
    while previous_round := rounds[0].previous_round:
        previous_round.dataset = solution.dataset
        rounds.insert(0, previous_round)
    return rounds


def _summarize_round(solution: Solution, precision: float) -> dict[str, Any]:
    dataset = solution.dataset
    earlier_versions = dataset.truth_versions.filter(created__lte=solution.created)
    version = parse_confirmed_version(solution.trained_on) or earlier_versions.count() or 1
    reviewed = get_truth(dataset, version).filter(
        pl.col("origin").is_in(REVIEW_ORIGINS), pl.col("status") != PROPOSED
    )
    try:
        links = select_solution_links(solution, precision, version).build_summary()
    except InputError:
        # The scores of this round cannot be calibrated.
        links = None
    return {
        "solution": solution.pk,
        "name": solution.name,
        "truth_version": version,
        "reviews": reviewed["source"].n_unique(),
        "training_pairs": get_evaluation_set(dataset, solution.trained_on).training.height,
        "held_out_precision_at_1": solution.held_out_estimate["precision_at_1"],
        "links": links,
    }
