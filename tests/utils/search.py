"""Helpers that search identities, and inspect the search server's indexes."""

from uuid import UUID

import pytest
from django.conf import settings
from elasticsearch.dsl import connections

from datasets.cache import entries
from datasets.models import Dataset, IndexedRevision
from datasets.search import server
from tests.utils.wait import wait_until

BIRD_FILES = {
    "source/identities.csv": "id,username\n1,kestrel\n2,osprey\n",
    "target/identities.csv": "id,username\na,kestrel2\n",
}
KESTREL_RESULTS = [("source", "1", "kestrel"), ("target", "a", "kestrel2")]

requires_search_server = pytest.mark.skipif(
    not settings.ELASTICSEARCH_URL, reason="Runs under `make test-services`."
)


def search_identities(researcher, dataset, query, **filters):
    results = researcher.get_json(f"datasets/{dataset}/identities/", q=query, **filters)["results"]
    return [(identity["side"], identity["id"], identity["username"]) for identity in results]


def is_indexed(dataset):
    revision = Dataset.objects.get(pk=dataset).revision
    is_complete = IndexedRevision.objects.filter(pk=dataset, revision=revision).exists()
    return is_complete and server.IndexRef(UUID(dataset), revision) in server.list_indexes()


def wait_until_indexed(dataset):
    wait_until(lambda: is_indexed(dataset), timeout=120)


def search_on_server(researcher, dataset, query, **filters):
    """Return the search server's results, retrying after a database fallback, which populates the cache."""

    def try_search():
        entries.clear()
        results = search_identities(researcher, dataset, query, **filters)
        # Wrapped in a list, since empty results must also end the wait.
        return None if entries else [results]

    wait_until_indexed(dataset)
    return wait_until(try_search, timeout=30)[0]


def erase_identity(researcher, dataset, side, id):
    identities = [{"side": side, "id": id}]
    researcher.wait_for_success(
        researcher.post(f"datasets/{dataset}/identities/erase/", identities=identities)
    )


def get_indexed_terms(dataset):
    """Return every term in the search server's indexes of `dataset`, in all revisions."""
    client = connections.get_connection()
    indexes = f"linky-{UUID(dataset).hex}-*"
    client.indices.refresh(index=indexes)
    hits = client.search(index=indexes, size=1000)["hits"]["hits"]
    return {term["text"] for hit in hits for term in hit["_source"]["terms"]}
