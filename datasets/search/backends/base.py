"""The interface of a search back end."""

from abc import ABC, abstractmethod
from typing import ClassVar
from uuid import UUID

from datasets.jobs import Attempt
from datasets.models import Dataset


class SearchBackend(ABC):
    """Finds the candidates for a query, and maintains whatever index it needs for that."""

    # Whether a job must build an index for each revision of a dataset.
    has_index: ClassVar[bool]

    @abstractmethod
    def find_candidates(self, dataset: Dataset, query: str, sides: list[str]) -> list[int]:
        """Return the primary keys of the MAX_RESULTS best matches on `sides` for the folded `query`."""

    @abstractmethod
    def build_index(self, attempt: Attempt) -> None:
        """Index `attempt.dataset`, and mark the job done."""

    @abstractmethod
    def drop_index(self, dataset_id: UUID) -> None:
        """Delete the indexed or cached names of a dataset that was revised or deleted."""

    @abstractmethod
    def reconcile_indexes(self) -> list[UUID]:
        """Drop the obsolete indexes, and return the ids of the datasets that need indexing."""

    @abstractmethod
    def drop_all_indexes(self) -> None:
        """Drop the indexes of all datasets, or raise InputError."""
