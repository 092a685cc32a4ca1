"""The data of the pair inspector: one source with its candidates, and the lists of test sources."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

import polars as pl

from accounts.models import Researcher
from datasets.models import Dataset
from datasets.services.truth_edits import EditResult, propose_pairs_by_id
from datasets.storage.identities import get_identities_by_key
from datasets.truth.history import get_confirmed_pairs, get_truth
from linkage.dataset import CONFIRMED, REJECTED, SIDES
from linkage.exceptions import InputError, quote_value
from linkage.results.decisions import exclude_rejected_pairs
from solutions.models import Solution
from solutions.selectors import get_dataset_solution, resolve_common_split
from solutions.services.evaluation import get_evaluation_set, load_links
from viz.services.candidates import get_candidates, get_source_role
from viz.services.error_analysis import get_slice_sources
from viz.services.evidence import load_safe_words
from viz.services.outcomes import OUTCOMES, build_outcome_filter, get_outcome_lists
from viz.services.panels import build_panels


@dataclass(frozen=True)
class SolutionSelection:
    """The inspected `solution`, the solution `versus` that it is compared with, and their common `split`."""

    dataset: Dataset
    solution: Solution | None
    versus: Solution | None
    split: str

    def get_outcome_lists(self) -> dict[str, pl.DataFrame]:
        """Return the test sources by outcome list."""
        return get_outcome_lists(self.dataset, self.split, self.solution, self.versus)


@dataclass(frozen=True)
class OutcomeList:
    """One outcome list, with the sizes of all lists after the same slice was applied."""

    name: str
    rows: pl.DataFrame
    counts: dict[str, int]
    slice_description: str | None


def select_solutions(
    dataset: Dataset, solution_id: UUID | None, versus_id: UUID | None, split: str | None
) -> SolutionSelection:
    """Load the solutions `solution_id` and `versus_id` of `dataset`, and resolve their common `split`."""
    solution = get_dataset_solution(dataset, solution_id)
    versus = get_dataset_solution(dataset, versus_id)
    split = resolve_common_split(dataset, list(filter(None, (solution, versus))), split)
    return SolutionSelection(dataset, solution, versus, split)


def build_pair_view(
    selection: SolutionSelection,
    source_id: str,
    candidate_id: str | None,
    *,
    max_candidates: int,
    use_solution_links: bool,
    safe_words_only: bool,
) -> dict[str, Any]:
    """Return the ranks, profiles, words and ego networks of `source_id` and `candidate_id`.

    `candidate_id` defaults to the best candidate. Neighbours are linked by the confirmed pairs or, with
    `use_solution_links`, by the selected solution. `safe_words_only` hides identifying words.
    """
    dataset = selection.dataset
    solution = selection.solution
    source = dataset.get_identity("source", source_id)
    evaluation_set = get_evaluation_set(dataset, selection.split)
    candidates = get_candidates(dataset, solution, evaluation_set, source.key)
    ranked = candidates.drop_nulls("rank")
    true_matches = _select_true_matches(candidates, evaluation_set.test_pairs.filter(source=source.key))
    candidate = _select_candidate(dataset, candidates, candidate_id)

    if solution and use_solution_links:
        links = exclude_rejected_pairs(
            load_links(solution, selection.split, evaluation_set), get_truth(dataset)
        )
    else:
        links = get_confirmed_pairs(dataset)
    identities = {"source": source}
    if candidate:
        identities["target"] = candidate["identity"]
    outcomes = selection.get_outcome_lists()["all"].filter(source=source.key)
    return {
        "split": selection.split,
        "truth_version": dataset.truth_version,
        "role": get_source_role(evaluation_set, source.key),
        "standing": next(outcomes.iter_rows(named=True), None) if solution else None,
        "listed": ranked.height,
        "candidates": attach_side_identities(dataset, "target", ranked.head(max_candidates).to_dicts()),
        "true_matches": attach_side_identities(
            dataset, "target", true_matches.head(max_candidates).to_dicts()
        ),
        "shown": candidate,
        **build_panels(dataset, identities, links, load_safe_words(dataset) if safe_words_only else None),
    }


def select_outcome_list(
    selection: SolutionSelection, list_name: str | None, slice_name: str | None
) -> OutcomeList:
    """Return the outcome list `list_name`, or else the first non-empty one, restricted to `slice_name`."""
    lists = selection.get_outcome_lists()
    slice_description = None
    if slice_name is not None:
        is_in_slice, slice_description = _resolve_slice(selection, slice_name)
        lists = {name: rows.filter(is_in_slice) for name, rows in lists.items()}
    counts = {name: rows.height for name, rows in lists.items()}
    list_name = list_name or next((name for name, count in counts.items() if count), "all")
    if list_name not in lists:
        raise InputError(
            f"list must be one of {', '.join(lists)} for these solutions, got {quote_value(list_name)}."
        )
    return OutcomeList(list_name, lists[list_name], counts, slice_description)


def propose_inspected_pair(
    researcher: Researcher, dataset: Dataset, source_id: str, target_id: str, solution: Solution | None
) -> EditResult:
    """Propose the pair of `source_id` and `target_id`, recording `solution` as its origin if there is one."""
    pair = {"source": source_id, "target": target_id}
    if solution:
        pair |= {"origin": "inspector", "origin_id": str(solution.pk)}
    return propose_pairs_by_id(researcher, dataset, [pair], "Proposed in the inspector")


def attach_side_identities(dataset: Dataset, side: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add the `identity` of the key in column `side` to each of `rows`. Rows of erased ones are dropped."""
    identities = get_identities_by_key(dataset, side, (row[side] for row in rows))
    return [{**row, "identity": identities[row[side]]} for row in rows if row[side] in identities]


def _resolve_slice(selection: SolutionSelection, slice_name: str) -> tuple[pl.Expr, str]:
    """Return the row filter and the label of `slice_name`, which may be outcomes, as in "right-tied"."""
    outcomes = slice_name.split("-")
    solutions = list(filter(None, (selection.solution, selection.versus)))
    if len(outcomes) <= len(solutions) and set(outcomes) <= OUTCOMES.keys():
        clauses = (
            f"{solution} is {OUTCOMES[outcome]}"
            for solution, outcome in zip(solutions, outcomes, strict=False)
        )
        return build_outcome_filter(*outcomes), f"on which {' and '.join(clauses)}"
    evaluation_set = get_evaluation_set(selection.dataset, selection.split)
    sources, label = get_slice_sources(selection.dataset, selection.split, evaluation_set, slice_name)
    return pl.col("source").is_in(sources.implode()), label


def _select_true_matches(candidates: pl.DataFrame, test_pairs: pl.DataFrame) -> pl.DataFrame:
    """Return the confirmed `candidates`. If any are `test_pairs`, return only those, as the metrics do."""
    confirmed = candidates.filter(status=CONFIRMED)
    tested = confirmed.join(test_pairs, on=SIDES, how="semi", maintain_order="left")
    return tested if tested.height else confirmed


def _select_candidate(
    dataset: Dataset, candidates: pl.DataFrame, candidate_id: str | None
) -> dict[str, Any] | None:
    """Return the row of `candidate_id`, or else the first of `candidates` that is ranked or not rejected."""
    if candidate_id:
        target = dataset.get_identity("target", candidate_id)
        row = next(candidates.filter(target=target.key).iter_rows(named=True), {})
        return {**row, "identity": target}
    eligible = candidates.filter(pl.col("rank").is_not_null() | (pl.col("status") != REJECTED))
    rows = attach_side_identities(dataset, "target", eligible.head(1).to_dicts())
    return rows[0] if rows else None
