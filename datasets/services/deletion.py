"""Delete a dataset. It is first marked as deleting, so that maintenance can complete it after a crash."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction

from accounts.models import Researcher
from accounts.services import audit
from datasets import search
from datasets.db import open_batch_transaction, truncate_wal
from datasets.jobs.lifecycle import cleanup_attempt
from datasets.models import Dataset
from datasets.signals import deletion_requested, pre_dataset_delete
from datasets.storage import files

ROWS_PER_TRANSACTION = 50_000


def delete_dataset(researcher: Researcher | None, dataset: Dataset) -> None:
    """Hide `dataset`, stop its jobs and purge it. `researcher` is recorded in the audit log."""
    if researcher:
        deletion_requested.send(Dataset, instance=dataset, researcher=researcher)
    with transaction.atomic():
        Dataset.objects.filter(pk=dataset.pk).update(state=Dataset.State.DELETING)
        audit.record_event(dataset.workspace_id, researcher, "dataset.deleted", dataset)
        audit.redact_subjects([dataset.pk])
        deleted_jobs = list(dataset.jobs.all())
        dataset.jobs.all().delete()
    for job in deleted_jobs:
        cleanup_attempt(job)
    purge_dataset(dataset)


def purge_dataset(dataset: Dataset) -> None:
    """Delete the rows, the files and the search index of `dataset`. This is idempotent."""
    pre_dataset_delete.send(Dataset, dataset=dataset)
    dataset.pairs.all().delete()
    delete_identities(dataset)
    Dataset.objects.filter(pk=dataset.pk).delete()
    files.delete_files(dataset.storage_prefix)
    search.drop_index(dataset.pk)
    truncate_wal()


def delete_identities(
    dataset: Dataset, open_transaction: Callable[[], AbstractContextManager[Any]] = open_batch_transaction
) -> None:
    """Delete all identities of `dataset` in batches, each inside `open_transaction()`."""
    identities = dataset.get_identities()
    while first_identity := identities.first():
        with open_transaction():
            identities.filter(pk__lt=first_identity.pk + ROWS_PER_TRANSACTION).delete()
