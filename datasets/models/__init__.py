"""The models of datasets, ground truth and jobs."""

from datasets.models.dataset import Dataset, Identity, IndexedRevision, Split, Tombstone
from datasets.models.job import Job
from datasets.models.truth import Pair, PairChange, TruthVersion

__all__ = [
    "Dataset",
    "Identity",
    "IndexedRevision",
    "Job",
    "Pair",
    "PairChange",
    "Split",
    "Tombstone",
    "TruthVersion",
]
