"""Explanations of a pair's similarity and of a solution's errors."""

from typing import Any

import polars as pl

from datasets.models import Dataset, Identity
from linkage import InputError
from linkage.dataset import PAIRS_SCHEMA
from linkage.results.evidence import SIGNAL_DESCRIPTIONS, compute_percentiles
from linkage.results.explaining import explain
from linkage.results.leaderboard import describe_basis
from linkage.results.options import DEFAULT_OPTIONS
from linkage.results.traits import SIGNAL_TITLES
from linkage.signals.text.tokenization import tokenize_text
from solutions.selectors import get_distinct_names
from solutions.services.evaluation import get_evaluation_set, load_ranks
from viz.selectors import get_network_names
from viz.services.evidence import load_evidence, load_non_matches, load_pair_features
from viz.services.inspector import SolutionSelection
from viz.services.outcomes import OUTCOMES, build_outcome_filter


def explain_pair(dataset: Dataset, source: Identity, target: Identity) -> dict[str, Any]:
    """Return each signal's similarity and percentile for `source` and `target`, and shared bio words."""
    evidence = load_evidence(dataset)
    pair = pl.DataFrame([(source.key, target.key)], PAIRS_SCHEMA, orient="row")
    similarities = evidence.compute_similarities(pair)
    percentiles = compute_percentiles(similarities, load_non_matches(dataset, evidence))
    signals = [
        {
            "signal": name,
            "title": SIGNAL_TITLES.get(name, name),
            "meaning": SIGNAL_DESCRIPTIONS[name],
            "similarity": similarities[name][0],
            "percentile": percentiles[name][0],
        }
        for name in evidence.signals
    ]
    common_words = set(tokenize_text(source.bio)) & set(tokenize_text(target.bio))
    return {"signals": signals, "bio_words": sorted(common_words)}


def explain_solutions(selection: SolutionSelection, *, hide_values: bool) -> dict[str, Any]:
    """Return the performance of the solutions in `selection` on each slice of the test sources."""
    dataset = selection.dataset
    split = selection.split
    evaluation_set = get_evaluation_set(dataset, split)
    if not selection.solution or evaluation_set.test_pairs.is_empty():
        raise InputError("solution is required, and the split must have test pairs.")
    solutions = list(filter(None, (selection.solution, selection.versus)))
    names = get_distinct_names(solutions)
    ranks = [load_ranks(solution, split, evaluation_set) for solution in solutions]
    explanation = explain(
        load_pair_features(dataset, split),
        [names[solution] for solution in solutions],
        ranks,
        network_names=get_network_names(dataset),
        hide_values=hide_values,
    )
    basis = {
        "split": split,
        "truth_version": dataset.truth_version,
        "test_pairs": evaluation_set.test_pairs.height,
        "conventions": DEFAULT_OPTIONS.labels,
    }
    lists = selection.get_outcome_lists()
    counts = {name: rows.height for name, rows in lists.items()}
    if selection.versus:
        explanation["agreement"] = [
            [lists["all"].filter(build_outcome_filter(row, column)).height for column in OUTCOMES]
            for row in OUTCOMES
        ]
    return explanation | {"about": describe_basis(dataset.name, basis), "counts": counts}
