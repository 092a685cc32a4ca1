"""One attempt at a job: the interface through which a job handler reports progress and writes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from datasets.db import open_batch_transaction
from datasets.exceptions import AttemptSupersededError
from datasets.infrastructure_errors import check_free_disk_space, retry_on_database_error
from datasets.models import Dataset, Job
from datasets.quotas import check_storage_quota
from datasets.tombstones import Tombstones

MIN_PROGRESS_INTERVAL = 0.2


def filter_current_attempt(job: Job) -> QuerySet[Job]:
    """Return a queryset that matches the row of `job` only while `job.attempts` is its running attempt."""
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, attempts=job.attempts)


class Attempt:
    """A running attempt. Its writes raise AttemptSupersededError once it is no longer the current one."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.dataset = Dataset.objects.get(jobs=job)
        self._last_report_time = 0.0
        self._last_activity = ""

    def report_progress(self, fraction: float, activity: str) -> None:
        """Store `fraction` and `activity`. Blocks during a database outage, so that no work is lost."""
        now = time.monotonic()
        if activity != self._last_activity or now - self._last_report_time > MIN_PROGRESS_INTERVAL:
            self._last_report_time = now
            self._last_activity = activity
            retry_on_database_error(
                lambda: self._check_disk_and_update(progress=round(fraction, 3), activity=activity)
            )

    @contextmanager
    def open_transaction(self) -> Iterator[Dataset]:
        """Open a fenced transaction, and yield the locked dataset.

        Only the current attempt, on the dataset's current revision, can enter it.
        """
        with open_batch_transaction():
            dataset = self.dataset.lock_row()
            if dataset.revision != self.dataset.revision:
                raise AttemptSupersededError
            self._check_disk_and_update(heartbeat=timezone.now())
            yield dataset
            # The worker cannot renew the heartbeat while this transaction locks the job's row.
            filter_current_attempt(self.job).update(heartbeat=timezone.now())

    @contextmanager
    def publish_results(self, stored_bytes: int = 0, outcome: str = "") -> Iterator[Dataset]:
        """Open the final fenced transaction, which marks the job done and charges `stored_bytes` of quota."""
        with transaction.atomic():
            workspace = self.job.workspace.lock()
            with self.open_transaction() as dataset:
                if stored_bytes:
                    check_storage_quota(workspace, stored_bytes, released_bytes=self.job.upload_bytes)
                yield dataset
                Dataset.objects.filter(pk=dataset.pk).update(stored_bytes=F("stored_bytes") + stored_bytes)
                self.job.outcome = Tombstones(dataset).redact_message(outcome or self.job.outcome)
                self._update_job(
                    state=Job.State.DONE,
                    progress=1,
                    activity="",
                    outcome=self.job.outcome,
                    finished=timezone.now(),
                )

    def mark_done(self, outcome: str = "") -> None:
        """Complete a job that has no rows to publish."""
        with self.publish_results(outcome=outcome):
            pass

    def has_stale_revision(self) -> bool:
        """Return whether a newer revision has replaced the files that this attempt reads."""
        return Dataset.objects.filter(pk=self.dataset.pk, revision__gt=self.dataset.revision).exists()

    def _check_disk_and_update(self, **fields: Any) -> None:
        # A system job, such as an erasure, may use the reserved disk space.
        if not self.job.is_upkeep:
            check_free_disk_space()
        self._update_job(**fields)

    def _update_job(self, **fields: Any) -> None:
        if not filter_current_attempt(self.job).update(**fields):
            raise AttemptSupersededError
