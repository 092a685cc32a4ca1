"""The search back ends: an in-memory scan of the database's names, or a search server."""

from django.conf import settings

from datasets.search.backends.base import SearchBackend
from datasets.search.backends.database import DatabaseBackend


def get_backend() -> SearchBackend:
    """Return the back end that the settings select."""
    if not settings.ELASTICSEARCH_URL:
        return DatabaseBackend()
    # The Elasticsearch client is slow to import.
    from datasets.search.backends.elasticsearch import ElasticsearchBackend

    return ElasticsearchBackend(fallback=DatabaseBackend())
