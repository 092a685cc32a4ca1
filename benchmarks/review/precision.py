"""Measure the true precision and recall of links selected at a target, and the coverage of their audits."""

import numpy as np
import polars as pl

from benchmarks.review.runs import Benchmark
from linkage.dataset import CONFIRMED, SIDES, TRUTH_SCHEMA, conform_to_schema
from linkage.results.audit import measure_precision, sample_links
from linkage.results.links import DEFAULT_PRECISION, estimate_link_probabilities, select_links

AUDIT_SIZE = 100
AUDIT_COUNT = 1000


def measure_links(benchmark: Benchmark, truth: pl.DataFrame, seed: int) -> dict[str, float | None]:
    """Return the metrics of the links that fusion predicts when only `truth` is known.

    `precision` counts every link outside the complete truth as false. `labelled precision` omits the links
    of which neither identity is in a true pair.
    """
    rankings, details = benchmark.run_fusion(truth, seed)
    truth = conform_to_schema(truth, TRUTH_SCHEMA)
    training = truth.filter(status=CONFIRMED).select(SIDES)
    selection = select_links(
        estimate_link_probabilities(rankings.lazy(), truth, training, details), truth, DEFAULT_PRECISION
    )
    links = selection.predicted
    true_pairs = benchmark.true_pairs
    true_count = links.join(true_pairs, on=SIDES, how="semi").height
    is_labelled = pl.any_horizontal(pl.col(side).is_in(true_pairs[side].implode()) for side in SIDES)
    labelled_count = links.filter(is_labelled).height
    unknown_count = true_pairs.height - training.height
    return {
        "predicted": links.height,
        "precision": true_count / links.height if links.height else None,
        "labelled precision": true_count / labelled_count if labelled_count else None,
        "recall": true_count / unknown_count,
        "expected missed": selection.expected_missed,
        "missed": unknown_count - true_count,
        "audit coverage": _measure_coverage(links, true_pairs) if links.height > AUDIT_SIZE else None,
    }


def _measure_coverage(links: pl.DataFrame, true_pairs: pl.DataFrame) -> float:
    """Return the fraction of AUDIT_COUNT audits of `links` whose interval contains their true precision."""
    precision = links.join(true_pairs, on=SIDES, how="semi").height / links.height
    is_covered = []
    for seed in range(AUDIT_COUNT):
        confirmed = sample_links(links, AUDIT_SIZE, seed).join(true_pairs, on=SIDES, how="semi").height
        lower, upper = measure_precision(confirmed, AUDIT_SIZE - confirmed, 0, links.height).interval
        is_covered.append(lower <= precision <= upper)
    return float(np.mean(is_covered))
