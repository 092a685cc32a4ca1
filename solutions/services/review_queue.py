"""The items of the curators' review queue, with the competing candidates of the solution that queued them."""

from typing import Any
from uuid import UUID

import polars as pl

from datasets.models import Dataset, Pair
from datasets.storage.identities import attach_identities
from datasets.truth.history import build_conflict_filter, get_truth
from datasets.truth.splits import read_known_truth
from linkage.dataset import SIDES
from linkage.results.evaluation_set import QUEUE_ORIGIN
from linkage.results.review import DISPLAYED_CANDIDATES, select_displayed_candidates
from linkage.solution import restore_original_scores
from solutions.models import PrecisionAudit, Solution
from solutions.services.audits import get_sample_statuses
from solutions.services.evaluation import scan_rankings


def get_queue_item(dataset: Dataset, status: str, position: int, audit: UUID | None = None) -> dict[str, Any]:
    """Return the pair at the 1-based `position` among those with `status`, or the last if there are fewer.

    With `audit`, the queue is that audit's sample. A pair in any audit's sample has no candidates or scores.
    """
    audits = PrecisionAudit.objects.filter(solution__dataset=dataset)
    pairs = get_sample_statuses(audits.get(pk=audit)) if audit else get_truth(dataset)
    queue = pairs.filter(status=status)
    position = min(position, queue.height)
    item: dict[str, Any] = {
        "truth_version": dataset.truth_version,
        "count": queue.height,
        "position": position,
        "pair": None,
        "is_audit": False,
        "solution": None,
        "unit": None,
        "candidates": [],
    }
    if queue.is_empty():
        return item
    keys = queue.select(SIDES).row(position - 1)
    pks = {side: dataset.get_first_pk(side) + key for side, key in zip(SIDES, keys, strict=True)}
    pair = dataset.pairs.select_related(*SIDES).annotate(in_conflict=build_conflict_filter()).get(**pks)
    item["pair"] = pair
    item["is_audit"] = any(list(keys) in sample for sample in audits.values_list("sample", flat=True))
    if item["is_audit"] or pair.origin != QUEUE_ORIGIN or not pair.origin_id:
        return item
    if solution := dataset.solutions.filter(pk=pair.origin_id, is_ready=True).first():
        item |= {
            "solution": solution.pk,
            "unit": solution.unit,
            "candidates": _get_candidates(solution, pair),
        }
    return item


def _get_candidates(solution: Solution, pair: Pair) -> list[dict[str, Any]]:
    """Return the `target` and `score` of `pair`, followed by those of its source's best other candidates."""
    rankings = scan_rankings(solution).filter(source=pair.source.key)
    is_proposed = pl.col("target") == pair.target.key
    competitors = select_displayed_candidates(
        rankings.filter(~is_proposed), read_known_truth(solution.dataset)
    )
    candidates = pl.concat(
        [rankings.filter(is_proposed).collect(), competitors.head(DISPLAYED_CANDIDATES - 1)]
    )
    rows = restore_original_scores(candidates, solution.measure).select("target", score=solution.measure)
    return attach_identities(solution.dataset, rows.to_dicts())
