"""Precision audits: random samples of a solution's predicted links, which curators review without scores."""

from typing import Any

import polars as pl
from django.db import transaction

from accounts.models import Researcher
from datasets.db import read_rows
from datasets.models import Dataset
from datasets.truth.changes import propose_pairs
from datasets.truth.history import get_truth
from linkage import InputError
from linkage.dataset import CONFIRMED, PAIRS_SCHEMA, PROPOSED, REJECTED, SIDES
from linkage.results.audit import measure_precision, sample_links
from linkage.results.evaluation_set import AUDIT_ORIGIN
from solutions.models import PrecisionAudit, Solution
from solutions.services.links import select_solution_links


def start_audit(researcher: Researcher, solution: Solution, precision: float, size: int) -> PrecisionAudit:
    """Create an audit of the links that `solution` predicts at `precision`, with a sample of `size`."""
    selection = select_solution_links(solution, precision)
    if selection.expected_precision is None:
        raise InputError(f"No predicted link reaches precision {precision}, so there is nothing to audit.")
    audit = PrecisionAudit(
        solution=solution,
        target_precision=precision,
        expected_precision=selection.expected_precision,
        link_count=selection.predicted.height,
        truth_version=solution.dataset.truth_version,
    )
    return _add_to_sample(researcher, audit, selection.predicted, size)


def extend_audit(researcher: Researcher, audit: PrecisionAudit, size: int) -> PrecisionAudit:
    """Add `size` more of the audited links to the sample of `audit`."""
    selection = select_solution_links(audit.solution, audit.target_precision, audit.truth_version)
    return _add_to_sample(researcher, audit, selection.predicted, size)


@transaction.atomic
def _add_to_sample(
    researcher: Researcher, audit: PrecisionAudit, links: pl.DataFrame, size: int
) -> PrecisionAudit:
    solution = audit.solution
    dataset = Dataset.objects.get(pk=solution.dataset_id).lock_row()
    if dataset.revision != solution.dataset.revision:
        raise InputError("The dataset changed while the sample was drawn. Send the request again.")
    # Read again under the lock, since another request may have extended the sample.
    audit.sample = PrecisionAudit.objects.filter(pk=audit.pk).values_list("sample", flat=True).first() or []
    pairs = sample_links(links.join(audit.get_sample_pairs(), on=SIDES, how="anti"), size)
    if pairs.is_empty():
        raise InputError("The sample already contains every audited link.")
    audit.sample += pairs.rows()
    audit.save()
    proposals = pairs.with_columns(origin=pl.lit(AUDIT_ORIGIN), origin_id=pl.lit(str(solution.pk)))
    propose_pairs(researcher, dataset, proposals, "Sampled for a precision audit")
    solution.dataset.refresh_from_db()
    return audit


def get_sample_statuses(audit: PrecisionAudit) -> pl.DataFrame:
    """Return the sample of `audit` in its random order, with each pair's current `status`."""
    truth = get_truth(audit.solution.dataset).select(*SIDES, "status")
    return audit.get_sample_pairs().join(truth, on=SIDES, how="left", maintain_order="left")


def summarize_audit(audit: PrecisionAudit) -> dict[str, Any]:
    """Return the fields of `audit`, the counts of its answers, and the precision that they measure."""
    statuses = get_sample_statuses(audit)["status"].to_list()
    confirmed, rejected, pending = (statuses.count(status) for status in (CONFIRMED, REJECTED, PROPOSED))
    # A pair that was removed from the truth has no answer either.
    unsure = len(statuses) - confirmed - rejected - pending
    result = measure_precision(confirmed, rejected, unsure, audit.link_count)
    return {
        "id": audit.pk,
        "created": audit.created,
        "truth_version": audit.truth_version,
        "target_precision": audit.target_precision,
        "expected_precision": audit.expected_precision,
        "link_count": audit.link_count,
        "sample_size": len(statuses),
        "pending": pending,
        "confirmed": confirmed,
        "rejected": rejected,
        "unsure": unsure,
        "measured_precision": result.precision,
        "interval": result.interval,
        "reviews_to_halve": result.reviews_to_halve,
    }


def remove_erased_samples(dataset: Dataset) -> None:
    """Remove the erased pairs, which are no longer in the truth's log, from the audits of `dataset`."""
    for audit in PrecisionAudit.objects.filter(solution__dataset=dataset):
        logged_pairs = read_rows(dataset.pair_changes.all(), PAIRS_SCHEMA)
        audit.sample = (
            audit.get_sample_pairs().join(logged_pairs, on=SIDES, how="semi", maintain_order="left").rows()
        )
        audit.save(update_fields=["sample"])
