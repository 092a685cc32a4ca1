"""Receivers that delete a workspace's datasets together with the workspace."""

from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from accounts.models import Workspace
from accounts.signals import pre_workspace_delete
from datasets.db import truncate_wal
from datasets.services.deletion import delete_dataset


@receiver(pre_workspace_delete)
def delete_workspace_datasets(workspace: Workspace, **kwargs: Any) -> None:
    """Delete every dataset of `workspace`, with its files and its search index."""
    for dataset in workspace.datasets.all():
        delete_dataset(None, dataset)


@receiver(post_delete, sender=Workspace)
def schedule_wal_truncation(**kwargs: Any) -> None:
    """Remove the deleted workspace's rows from SQLite's write-ahead log after the commit."""
    transaction.on_commit(truncate_wal)
