"""Requests to the search server.

Each revision of a dataset has its own index. Deleted documents remain in an index's segment files, whereas a
dropped index leaves no data. Separate indexes also prevent a query from matching another dataset's names.
"""

import logging
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from elasticsearch import ApiError, Elasticsearch, TransportError, helpers
from elasticsearch.dsl import connections

from datasets.exceptions import SearchUnavailableError
from datasets.models import Dataset
from datasets.search.documents import IdentityDocument, IndexEntry, build_ranking_query
from datasets.search.ranking import MAX_RESULTS

logger = logging.getLogger(__name__)

# In seconds.
SEARCH_TIMEOUT = 1
MAINTENANCE_TIMEOUT = 3
WRITE_TIMEOUT = 30
BATCH_SIZE = 5000

_INDEX_NAME_PATTERN = re.compile(r"linky-([0-9a-f]{32})-(\d+)")
# A circuit breaker: until this monotonic time, no search is sent to the server.
_circuit_open_until = 0.0


@dataclass(frozen=True)
class IndexRef:
    """Identifies the index of one revision of a dataset."""

    dataset_id: UUID
    revision: int

    @property
    def name(self) -> str:
        return f"linky-{self.dataset_id.hex}-{self.revision}"

    @property
    def write_alias(self) -> str:
        return f"{self.name}-write"


def find_candidates(dataset: Dataset, query: str, sides: list[str]) -> list[int]:
    """Return the primary keys of the MAX_RESULTS best matches on `sides` for the folded `query`."""
    global _circuit_open_until
    if time.monotonic() < _circuit_open_until:
        raise SearchUnavailableError
    try:
        with _open_client(SEARCH_TIMEOUT) as client:
            response = client.search(
                index=IndexRef(dataset.pk, dataset.revision).name,
                query={"bool": {"must": build_ranking_query(query), "filter": {"terms": {"side": sides}}}},
                sort=["_score", "serial"],
                size=MAX_RESULTS,
                source=False,
                track_total_hits=False,
                allow_partial_search_results=False,
            )
    except SearchUnavailableError as error:
        # An error response is immediate, but an unresponsive server would cost each keystroke the timeout.
        if isinstance(error.__cause__, TransportError):
            _circuit_open_until = time.monotonic() + settings.LINKY_STALE_SECONDS
        raise
    return [int(hit["_id"]) for hit in response["hits"]["hits"]]


def list_indexes() -> set[IndexRef]:
    """Return Linky's indexes on the server."""
    with _open_client(MAINTENANCE_TIMEOUT) as client:
        matches = map(_INDEX_NAME_PATTERN.fullmatch, client.indices.get_alias(index="linky-*"))
        return {IndexRef(UUID(match[1]), int(match[2])) for match in matches if match}


def drop_indexes(indexes: Iterable[IndexRef]) -> None:
    """Delete `indexes`, ignoring those that do not exist."""
    with _open_client(MAINTENANCE_TIMEOUT) as client:
        for index in indexes:
            client.indices.delete(index=index.name, ignore_unavailable=True)


def create_index(index: IndexRef) -> None:
    """Create the empty `index` with its write alias."""
    definition = IdentityDocument._index.clone(index.name)
    definition.aliases(**{index.write_alias: {}})
    with _open_client(WRITE_TIMEOUT) as client:
        definition.create(using=client)


def write_entries(index: IndexRef, entries: Iterable[IndexEntry]) -> None:
    """Write a document for each of `entries` to `index`."""
    # A direct write would recreate an index that was dropped concurrently. A write to its alias fails.
    actions = (
        {**action, "_index": index.write_alias} for action in IdentityDocument().get_actions(entries, "index")
    )
    with _open_client(WRITE_TIMEOUT) as client:
        helpers.bulk(client, actions, chunk_size=BATCH_SIZE, require_alias=True)


def count_documents(index: IndexRef) -> int:
    """Refresh `index`, so that all writes are searchable, and return its number of documents."""
    with _open_client(WRITE_TIMEOUT) as client:
        client.indices.refresh(index=index.name)
        return int(client.count(index=index.name)["count"])


@contextmanager
def _open_client(timeout: float) -> Iterator[Elasticsearch]:
    """Yield a client with `timeout`, and convert its exceptions to SearchUnavailableError."""
    try:
        yield connections.get_connection().options(request_timeout=timeout)
    except (ApiError, TransportError, helpers.BulkIndexError) as error:
        # Only the status or the exception type is reported, since the message may quote a name.
        reason = f"status {error.status_code}" if isinstance(error, ApiError) else type(error).__name__
        logger.warning("The search server failed (%s), so the database answers searches.", reason)
        raise SearchUnavailableError(f"The search server cannot be used ({reason}).") from error
