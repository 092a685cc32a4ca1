"""Search for identities within one dataset. A back end finds candidates, and one ranking orders them."""

from datasets.search.indexing import INDEX_JOB, drop_all_indexes, drop_index, schedule_indexing, sync_indexes
from datasets.search.queries import find_identities
from datasets.search.ranking import MAX_RESULTS

__all__ = [
    "INDEX_JOB",
    "MAX_RESULTS",
    "drop_all_indexes",
    "drop_index",
    "find_identities",
    "schedule_indexing",
    "sync_indexes",
]
