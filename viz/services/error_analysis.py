"""Error analysis: a dataset's difficulty, slices of its test sources, and disagreements with the truth."""

from typing import Any

import polars as pl

from datasets.models import Dataset
from datasets.storage import files
from datasets.truth.history import get_truth
from linkage.exceptions import InputError, quote_value
from linkage.results import explaining
from linkage.results.combining import compute_oracle_precision
from linkage.results.decisions import select_linked_pairs
from linkage.results.evaluation_set import EvaluationSet
from linkage.results.traits import BOOLEAN_TRAITS, build_slicings
from solutions.models import Solution
from solutions.services.comparison import get_comparable_solutions
from solutions.services.evaluation import get_split_file_name, load_ranks, scan_rankings
from viz.selectors import get_network_names
from viz.services.evidence import load_pair_features

# In the order of the results of `find_unsolved_sources`.
UNSOLVED_SLICES = {
    "unsolved": "on which every solution is wrong",
    "tied-at-best": "on which the best result is a tie",
}


def compute_difficulty(dataset: Dataset, split: str, evaluation_set: EvaluationSet) -> dict[str, Any]:
    """Return the number of test sources in each difficult slice under `split`, and the oracle precision."""
    features = load_pair_features(dataset, split)
    slices = [
        {"slice": name, "label": label, "sources": features[name].sum()}
        for name, label in BOOLEAN_TRAITS.items()
        if name in features.columns
    ]
    ranks = _load_comparable_ranks(dataset, split, evaluation_set)
    if ranks:
        slices += [
            {"slice": name, "label": UNSOLVED_SLICES[name], "sources": len(sources)}
            for name, sources in zip(UNSOLVED_SLICES, explaining.find_unsolved_sources(ranks), strict=True)
        ]
    return {
        "total": features.height,
        "kinds": slices,
        "ceiling": compute_oracle_precision(ranks) if ranks else None,
    }


def find_disagreements(dataset: Dataset, split: str, evaluation_set: EvaluationSet) -> pl.DataFrame:
    """Return the confident pairs that contradict the truth; `origin_id` is the first solution with each."""
    solutions = get_comparable_solutions(dataset, split)
    if not solutions:
        return pl.DataFrame()
    linked_pairs = [_load_linked_pairs(solution, split, evaluation_set) for solution in solutions]
    disagreements = explaining.find_disagreements(linked_pairs, get_truth(dataset), evaluation_set)
    solution_ids = pl.Series([str(solution.pk) for solution in solutions])
    return disagreements.with_columns(origin_id=solution_ids.gather(disagreements["first"]))


def get_slice_sources(
    dataset: Dataset, split: str, evaluation_set: EvaluationSet, slice_name: str
) -> tuple[pl.Series, str]:
    """Return the test sources and the label of `slice_name`: TRAIT:NUMBER or a slice of the difficulty."""
    if slice_name in UNSOLVED_SLICES and (ranks := _load_comparable_ranks(dataset, split, evaluation_set)):
        sources = dict(zip(UNSOLVED_SLICES, explaining.find_unsolved_sources(ranks), strict=True))
        return sources[slice_name], UNSOLVED_SLICES[slice_name]
    features = load_pair_features(dataset, split)
    if slice_name in BOOLEAN_TRAITS and slice_name in features.columns:
        return features["source"].filter(features[slice_name]), BOOLEAN_TRAITS[slice_name]
    for slicing in build_slicings(features, get_network_names(dataset)):
        for index, label in enumerate(slicing.labels):
            if slice_name == f"{slicing.trait}:{index}":
                return features["source"].filter(slicing.slices == index), f"whose {slicing.title} is {label}"
    raise InputError(
        f"Unknown slice {quote_value(slice_name)}. The truth may have changed since this URL was created."
    )


def _load_comparable_ranks(dataset: Dataset, split: str, evaluation_set: EvaluationSet) -> list[pl.DataFrame]:
    solutions = get_comparable_solutions(dataset, split)
    return [load_ranks(solution, split, evaluation_set) for solution in solutions]


def _load_linked_pairs(solution: Solution, split: str, evaluation_set: EvaluationSet) -> pl.DataFrame:
    return files.get_or_build_frame(
        solution.get_storage_prefix(),
        f"choices/{get_split_file_name(solution.dataset, split)}",
        lambda: select_linked_pairs(scan_rankings(solution), evaluation_set.training),
    )
