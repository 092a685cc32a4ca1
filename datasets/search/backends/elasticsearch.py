"""The search back end for an Elasticsearch server."""

from contextlib import suppress
from uuid import UUID

import polars as pl

from datasets.exceptions import SearchUnavailableError
from datasets.jobs import Attempt
from datasets.models import Dataset, IndexedRevision
from datasets.search import server
from datasets.search.backends.base import SearchBackend
from datasets.search.backends.database import read_terms
from datasets.search.documents import IndexEntry
from datasets.search.server import IndexRef
from linkage import InputError
from linkage.dataset import SIDES


class ElasticsearchBackend(SearchBackend):
    """Queries the server, or `fallback` while the server is unavailable or the index is incomplete."""

    has_index = True

    def __init__(self, fallback: SearchBackend) -> None:
        self._fallback = fallback

    def find_candidates(self, dataset: Dataset, query: str, sides: list[str]) -> list[int]:
        if IndexedRevision.objects.filter(pk=dataset.pk, revision=dataset.revision).exists():
            with suppress(SearchUnavailableError):
                return server.find_candidates(dataset, query, sides)
        return self._fallback.find_candidates(dataset, query, sides)

    def build_index(self, attempt: Attempt) -> None:
        index = IndexRef(attempt.dataset.pk, attempt.dataset.revision)
        with attempt.open_transaction():
            IndexedRevision.objects.update_or_create(pk=index.dataset_id, defaults={"revision": 0})
        try:
            _drop_dataset_indexes(index.dataset_id)
            server.create_index(index)
            is_complete = _write_documents(attempt, index) == server.count_documents(index)
        except SearchUnavailableError:
            # A researcher cannot act on this error, so the job succeeds and `sync_indexes` queues another.
            is_complete = False
        except Dataset.DoesNotExist:
            # The dataset's deletion may have dropped its indexes before this one was created.
            self.drop_index(index.dataset_id)
            raise
        with attempt.publish_results():
            if is_complete:
                IndexedRevision.objects.filter(pk=index.dataset_id).update(revision=index.revision)

    def drop_index(self, dataset_id: UUID) -> None:
        self._fallback.drop_index(dataset_id)
        IndexedRevision.objects.filter(pk=dataset_id).update(revision=0)
        with suppress(SearchUnavailableError):
            _drop_dataset_indexes(dataset_id)

    def reconcile_indexes(self) -> list[UUID]:
        # In this order of reads, an index that is created concurrently is never seen as obsolete.
        indexed_revisions = dict(IndexedRevision.objects.values_list("pk", "revision"))
        revisions = dict(Dataset.objects.filter(state=Dataset.State.READY).values_list("pk", "revision"))
        deleted_ids = indexed_revisions.keys() - revisions.keys()
        try:
            indexes = server.list_indexes()
            server.drop_indexes(
                index
                for index in indexes
                if index.dataset_id in deleted_ids or index.revision < revisions.get(index.dataset_id, 0)
            )
        except SearchUnavailableError:
            return []
        IndexedRevision.objects.filter(pk__in=deleted_ids).delete()
        return [
            dataset_id
            for dataset_id, revision in revisions.items()
            if indexed_revisions.get(dataset_id) != revision or IndexRef(dataset_id, revision) not in indexes
        ]

    def drop_all_indexes(self) -> None:
        try:
            indexes = server.list_indexes()
            IndexedRevision.objects.update(revision=0)
            server.drop_indexes(indexes)
        except SearchUnavailableError as error:
            raise InputError(str(error)) from None


def _write_documents(attempt: Attempt, index: IndexRef) -> int:
    """Write a document for each identity to `index`, and return their number."""
    # The index exists before this check, so an erasure or a deletion either fails the check or drops it.
    with attempt.open_transaction():
        pass
    entries = pl.concat(
        read_terms(attempt.dataset, side).group_by("row").agg("term").select("row", pl.lit(side), "term")
        for side in SIDES
    )
    for offset in range(0, entries.height, server.BATCH_SIZE):
        attempt.report_progress(offset / entries.height, "Indexing names")
        batch = entries.slice(offset, server.BATCH_SIZE)
        server.write_entries(index, map(IndexEntry._make, batch.iter_rows()))
    return entries.height


def _drop_dataset_indexes(dataset_id: UUID) -> None:
    server.drop_indexes(index for index in server.list_indexes() if index.dataset_id == dataset_id)
