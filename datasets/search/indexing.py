"""Keep the search indexes consistent with the database. An outage of the search server only delays this."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Count
from django.utils import timezone

from datasets import jobs
from datasets.models import Dataset, Job
from datasets.search.backends import get_backend

# Indexing must leave capacity in the queue for researchers' jobs.
MAX_ACTIVE_JOBS = 4
# Limits the retries for one dataset if the server responds but rejects writes, as when its disk is full.
MAX_JOBS_PER_HOUR = 6


def schedule_indexing(dataset: Dataset) -> None:
    """Queue the job that indexes `dataset`, if the back end has an index."""
    if get_backend().has_index:
        jobs.enqueue_job_once(INDEX_JOB, dataset, "Index the names for search")


def drop_index(dataset_id: UUID) -> None:
    """Delete the indexed and cached names of a dataset. After an outage, `sync_indexes` completes this."""
    get_backend().drop_index(dataset_id)


def sync_indexes() -> None:
    """Drop the obsolete indexes, and queue jobs for the datasets that have no complete index."""
    if unindexed_ids := get_backend().reconcile_indexes():
        _schedule_within_limits(unindexed_ids)


def drop_all_indexes() -> None:
    """Drop every index, so that `sync_indexes` rebuilds them. Raises InputError if that is not possible."""
    get_backend().drop_all_indexes()
    # Otherwise the earlier jobs would count towards MAX_JOBS_PER_HOUR.
    Job.objects.filter(kind=INDEX_JOB.name, tidied=True).delete()


def _schedule_within_limits(dataset_ids: list[UUID]) -> None:
    index_jobs = Job.objects.filter(kind=INDEX_JOB.name).exclude(dataset=None).order_by()
    active_ids = list(index_jobs.filter(state__in=Job.ACTIVE).values_list("dataset", flat=True))
    recent_jobs = index_jobs.filter(created__gt=timezone.now() - timedelta(hours=1))
    job_counts = recent_jobs.values("dataset").annotate(job_count=Count("pk"))
    throttled_ids = job_counts.filter(job_count__gte=MAX_JOBS_PER_HOUR).values("dataset")
    datasets = Dataset.objects.filter(pk__in=dataset_ids).exclude(pk__in=active_ids)
    for dataset in datasets.exclude(pk__in=throttled_ids)[: max(MAX_ACTIVE_JOBS - len(active_ids), 0)]:
        schedule_indexing(dataset)


def _build_index(attempt: jobs.Attempt) -> None:
    get_backend().build_index(attempt)


# Indexing has its own queue, so that it delays no researcher's job. That queue has a worker only with a
# search server. Without one, the long queue completes any job that an earlier configuration queued.
INDEX_JOB = jobs.JobType(
    "index", jobs.INDEX_QUEUE if settings.ELASTICSEARCH_URL else jobs.LONG_QUEUE, _build_index, is_system=True
)
