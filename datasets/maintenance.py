"""Periodic maintenance (the `sweep` service): complete the work that a crash or an outage interrupted."""

from datetime import timedelta
from itertools import count

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from datasets import search
from datasets.db import truncate_wal
from datasets.jobs.retries import recover_lost_jobs
from datasets.models import Dataset, Job
from datasets.orphans import delete_orphaned_temp_files, delete_orphaned_uploads
from datasets.services.deletion import delete_dataset, purge_dataset
from datasets.services.revisions import delete_older_revisions
from datasets.storage import files

PREVIEW_RETENTION = timedelta(days=1)
JOB_RETENTION = timedelta(days=30)
RUNS_PER_HOUR = 720

_run_counter = count()


def run_maintenance() -> None:
    """Run each installation-wide maintenance task once."""
    now = timezone.now()
    recover_lost_jobs()

    for dataset in Dataset.objects.filter(state=Dataset.State.WAITING, created__lt=now - PREVIEW_RETENTION):
        delete_dataset(None, dataset)
    for dataset in Dataset.objects.filter(state=Dataset.State.DELETING):
        purge_dataset(dataset)
    # A job that ran during an erasure may have written to the superseded revision.
    for dataset in _select_revised_datasets():
        delete_older_revisions(dataset)
    _delete_orphaned_files()
    delete_orphaned_uploads(blocking=False)
    delete_orphaned_temp_files()
    truncate_wal(timeout=0)
    search.sync_indexes()

    expired_jobs = Job.objects.exclude(state__in=Job.ACTIVE).filter(finished__lt=now - JOB_RETENTION)
    for expired_rows in (expired_jobs, Session.objects.filter(expire_date__lt=now)):
        if expired_rows.exists():
            expired_rows.delete()


def cleanup_host() -> None:
    """Delete the obsolete files that only this host can access: temporary files and cached S3 objects."""
    delete_orphaned_temp_files()
    files.storage.evict_stale_files()


def _select_revised_datasets() -> QuerySet[Dataset]:
    """Return the revised datasets with a recent job, or once an hour all: each costs an S3 request."""
    revised_datasets = Dataset.objects.filter(revision__gt=1).only("revision", "revision_folder")
    if next(_run_counter) % RUNS_PER_HOUR == 0:
        return revised_datasets
    cutoff = timezone.now() - timedelta(seconds=10 * settings.LINKY_STALE_SECONDS)
    return revised_datasets.filter(pk__in=Job.objects.filter(heartbeat__gt=cutoff).values("dataset"))


def _delete_orphaned_files() -> None:
    # Storage is listed before the rows are read, so a dataset created in between is not seen as an orphan.
    stored_ids = files.list_names("datasets")
    existing_ids = set(map(str, Dataset.objects.values_list("pk", flat=True)))
    files.delete_files(*(f"datasets/{id}" for id in stored_ids if id not in existing_ids))
