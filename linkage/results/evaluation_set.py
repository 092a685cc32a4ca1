"""Selection of the test pairs from the ground truth and a split."""

from dataclasses import dataclass

import polars as pl

from linkage.dataset import CONFIRMED, PAIRS_SCHEMA, REJECTED, SIDES, Split

# A pair with one of these origins was first predicted by a solution, so testing on it inflates the metrics.
SUGGESTED_ORIGINS = ("solution", "inspector")
# A pair with one of these origins was selected by a solution's scores, and is never a test pair.
QUEUE_ORIGIN = "review-queue"
AUDIT_ORIGIN = "precision-audit"
REVIEW_ORIGINS = (QUEUE_ORIGIN, AUDIT_ORIGIN)


@dataclass(frozen=True)
class EvaluationSet:
    """The test pairs and training pairs under which a solution is scored."""

    test_pairs: pl.DataFrame
    training: pl.DataFrame
    # The number of pairs excluded because they share an identity with a training pair.
    overlapping: int
    # The number of pairs excluded because a solution suggested them.
    suggested: int
    # The number of training pairs whose status is "rejected".
    rejected_training: int


def build_evaluation_set(
    truth: pl.DataFrame, split: Split | None, *, with_suggested: bool = False
) -> EvaluationSet:
    """Select the test pairs of `truth` under `split`. `with_suggested` includes `SUGGESTED_ORIGINS`."""
    training = split.training if split else PAIRS_SCHEMA.to_frame()
    pairs = truth.filter(status=CONFIRMED).select(SIDES)
    if split and split.test_list is not None:
        unconfirmed = split.test_list.join(truth.filter(pl.col("status") != CONFIRMED), on=SIDES, how="semi")
        # A listed source is tested on all of its matches, including those that a curator added or corrected.
        corrections = pairs.join(split.test_list, on="source", how="semi")
        pairs = pl.concat([split.test_list.join(unconfirmed, on=SIDES, how="anti"), corrections]).unique()
    pairs = pairs.join(training, on=SIDES, how="anti")
    disjoint = pairs.join(training, on="source", how="anti").join(training, on="target", how="anti")
    excluded_origins = REVIEW_ORIGINS if with_suggested else (*REVIEW_ORIGINS, *SUGGESTED_ORIGINS)
    test_pairs = disjoint.join(truth.filter(pl.col("origin").is_in(excluded_origins)), on=SIDES, how="anti")
    return EvaluationSet(
        test_pairs=test_pairs.sort(SIDES),
        training=training,
        overlapping=pairs.height - disjoint.height,
        suggested=disjoint.height - test_pairs.height,
        rejected_training=training.join(truth.filter(status=REJECTED), on=SIDES, how="semi").height,
    )
