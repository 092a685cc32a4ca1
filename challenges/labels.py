"""The labels of a challenge: its pairs of keys as of its creation, each with its `part`.

Scoring reads only this file, so later edits of the truth have no effect. If an erasure deletes the target of
a test pair, the row remains with a null target: a shorter list of test sources would reveal the pair.
"""

import polars as pl

from challenges.models import Challenge
from challenges.pseudonyms import compute_pseudonyms
from datasets.models import Dataset
from datasets.signals import ErasedKeys
from datasets.storage import files
from datasets.storage.splits import read_split
from datasets.truth.history import get_scoring_truth
from linkage import InputError, Split
from linkage.dataset import PAIRS_SCHEMA, SIDES
from linkage.exceptions import quote_value
from linkage.results.evaluation_set import EvaluationSet, build_evaluation_set

PUBLIC = "public"
PRIVATE = "private"
# The other parts are the roles "train" and "valid" of the split.
IS_TEST_PAIR = pl.col("part").is_in([PUBLIC, PRIVATE])


def get_labels_prefix(dataset: Dataset) -> str:
    """Return the prefix of the labels of all challenges in the revision of `dataset`."""
    return f"{dataset.revision_prefix}/challenges"


def get_labels_name(challenge: Challenge, dataset: Dataset | None = None) -> str:
    """Return the storage name of the labels in the revision of `dataset`, by default the challenge's."""
    return f"{get_labels_prefix(dataset or challenge.dataset)}/{challenge.pk}.parquet"


def build_labels(challenge: Challenge) -> pl.DataFrame:
    """Return the pairs of the split of `challenge`, with its test sources divided at random."""
    split = read_split(challenge.dataset, challenge.split)
    truth = get_scoring_truth(challenge.dataset)
    test_pairs = build_evaluation_set(truth, split, with_suggested=challenge.with_suggested).test_pairs
    sources = test_pairs["source"].unique()
    if len(sources) < 2:
        raise InputError(
            "A challenge requires at least 2 test sources, "
            f"got {len(sources)} under the split {quote_value(challenge.split)}."
        )
    public_count = min(max(round(challenge.public_fraction * len(sources)), 1), len(sources) - 1)
    shuffled_sources = sources.gather(compute_pseudonyms(challenge.secret, "part", sources).arg_sort())
    is_public = pl.col("source").is_in(shuffled_sources.head(public_count).implode())
    roles = (split or Split(challenge.split, PAIRS_SCHEMA.to_frame())).to_roles()
    return pl.concat(
        [
            roles.rename({"split": "part"}).filter(pl.col("part") != "test"),
            test_pairs.with_columns(part=pl.when(is_public).then(pl.lit(PUBLIC)).otherwise(pl.lit(PRIVATE))),
        ]
    )


def read_labels(challenge: Challenge) -> pl.DataFrame:
    """Return the stored labels of `challenge`."""
    return files.read_frame(get_labels_name(challenge))


def read_evaluation_set(challenge: Challenge, part: str) -> EvaluationSet:
    """Return the training pairs and the test pairs of `part`. It contains nothing of the other part."""
    labels = read_labels(challenge).drop_nulls()
    test_pairs = labels.filter(part=part).select(SIDES)
    training = labels.filter(~IS_TEST_PAIR).select(SIDES)
    return EvaluationSet(test_pairs, training, overlapping=0, suggested=0, rejected_training=0)


def copy_labels(dataset: Dataset, next_revision: Dataset, erased_keys: ErasedKeys) -> None:
    """Make `next_revision` contain exactly the labels of the challenges of `dataset`, minus `erased_keys`."""
    files.delete_files(get_labels_prefix(next_revision))
    is_erased = {side: pl.col(side).is_in(erased_keys[side]) for side in SIDES}
    for challenge in dataset.challenges.all():
        try:
            labels = read_labels(challenge)
        except FileNotFoundError:
            # A challenge may be deleted at any time before the swap, and that must not fail the erasure.
            if dataset.challenges.filter(pk=challenge.pk).exists():
                raise
            continue
        labels = labels.filter(~is_erased["source"]).with_columns(
            pl.when(~is_erased["target"]).then("target")
        )
        labels = labels.filter(IS_TEST_PAIR | pl.col("target").is_not_null())
        files.write_frame(get_labels_name(challenge, next_revision), labels)
