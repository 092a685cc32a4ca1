"""The links of a stored solution at a target precision, and their export."""

from functools import lru_cache
from typing import IO

from accounts.models import Researcher
from accounts.services import audit
from datasets.services.exports import export_table
from datasets.storage.identities import KeyMapping, read_identity_columns
from datasets.truth.splits import read_known_truth
from linkage.dataset import NO_SPLIT, PROFILE_SCHEMA, SIDES, conform_to_schema
from linkage.results.link_probabilities import LinkProbabilities
from linkage.results.links import LinkSelection, build_links_table, estimate_link_probabilities, select_links
from solutions.models import Solution
from solutions.services.evaluation import get_evaluation_set, scan_rankings
from solutions.services.training import has_used_training


def select_solution_links(
    solution: Solution, precision: float, truth_version: int | None = None
) -> LinkSelection:
    """Return the links of `solution` that reach `precision`, at `truth_version` (default: the latest)."""
    version = truth_version or solution.dataset.truth_version
    probabilities = _estimate_probabilities(solution, solution.dataset.revision, version)
    return select_links(probabilities, read_known_truth(solution.dataset, version), precision)


@lru_cache(maxsize=32)
def _estimate_probabilities(solution: Solution, revision: int, truth_version: int) -> LinkProbabilities:
    """Return the link probabilities. `revision` is in the cache key, since an erasure changes them."""
    dataset = solution.dataset
    split = solution.trained_on if has_used_training(solution) else NO_SPLIT
    return estimate_link_probabilities(
        scan_rankings(solution),
        read_known_truth(dataset, truth_version),
        get_evaluation_set(dataset, split).training,
        solution.run.get("details", {}),
    )


def export_links(researcher: Researcher, solution: Solution, precision: float, file_format: str) -> IO[bytes]:
    """Return the table of the links that reach `precision` in `file_format`, and audit the download."""
    dataset = solution.dataset
    selection = select_solution_links(solution, precision)
    identities = {side: read_identity_columns(dataset, side, ["username"]) for side in SIDES}
    links = KeyMapping({side: identities[side]["key"] for side in SIDES}).to_positions(selection.links)
    table = build_links_table(
        links, {side: conform_to_schema(identities[side], PROFILE_SCHEMA) for side in SIDES}
    )
    detail = (
        f"{table.height:,} links, {selection.predicted.height:,} of them predicted at precision {precision}"
    )
    audit.record_event(dataset.workspace_id, researcher, "links.downloaded", solution, detail)
    return export_table(table, file_format)
