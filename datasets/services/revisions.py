"""Replace a dataset's revision, after an erasure or added parts, and delete the files of other revisions."""

import copy
import secrets

from django.db import transaction

from accounts.models import Workspace
from datasets.models import Dataset, Job
from datasets.signals import ErasedKeys, RevisionReason, post_revision_swap, pre_revision_swap
from datasets.storage import files
from datasets.storage.networks import get_image_name, read_image_digests
from datasets.storage.splits import get_split_file_name
from linkage.dataset import SIDES

# The values of `Job.kind` for the jobs that write a revision.
_WRITER_JOB_TYPES = ("import", "erase", "extend")


def create_next_revision(dataset: Dataset) -> Dataset:
    """Return an unsaved copy of `dataset` at its next revision, with a prefix unique to this attempt."""
    next_revision = copy.copy(dataset)
    next_revision.revision += 1
    next_revision.revision_folder = f"{next_revision.revision}-{secrets.token_hex(4)}"
    return next_revision


def copy_dependent_files(
    dataset: Dataset, next_revision: Dataset, reason: RevisionReason, erased_keys: ErasedKeys | None = None
) -> None:
    """Signal the other apps to copy their files to `next_revision`, omitting `erased_keys`."""
    pre_revision_swap.send(
        Dataset,
        dataset=dataset,
        next_revision=next_revision,
        erased_keys=erased_keys or {side: [] for side in SIDES},
        reason=reason,
    )


def publish_revision(dataset: Dataset, next_revision: Dataset, reason: RevisionReason) -> None:
    """Switch `dataset`, whose row must be locked, to the files of `next_revision`, and save it."""
    dataset.revision = next_revision.revision
    dataset.revision_folder = next_revision.revision_folder
    dataset.networks = next_revision.networks
    dataset.save()
    post_revision_swap.send(Dataset, dataset=dataset, reason=reason)


def delete_superseded_files(dataset: Dataset) -> None:
    """Delete the original upload and the older revisions of `dataset`."""
    files.delete_files(dataset.pending_upload_name)
    delete_older_revisions(dataset)


def delete_older_revisions(dataset: Dataset) -> None:
    """Delete the other revisions of `dataset`, except newer ones, which a job may be writing."""
    for name in files.list_names(dataset.all_revisions_prefix):
        if name != dataset.revision_folder and int(name.split("-")[0]) <= dataset.revision:
            files.delete_files(f"{dataset.all_revisions_prefix}/{name}")


def delete_unreferenced_images(dataset: Dataset) -> None:
    """Delete the stored images that neither network of `dataset` refers to."""
    referenced_digests = {digest for side in SIDES for digest in read_image_digests(dataset, side).values()}
    unreferenced_digests = set(files.list_names(dataset.images_prefix)) - referenced_digests
    files.delete_files(*(get_image_name(dataset, digest) for digest in unreferenced_digests))


@transaction.atomic
def delete_unpublished_files(job: Job) -> None:
    """Delete the files that an attempt of `job` wrote but did not publish, or replaced but did not delete."""
    if not job.dataset_id:
        return
    # While these locks are held, no job of the dataset can start and no split can be added.
    Workspace.objects.select_for_update(no_key=True).filter(pk=job.workspace_id).first()
    ready_datasets = Dataset.objects.select_for_update(no_key=True).filter(state=Dataset.State.READY)
    dataset = ready_datasets.filter(pk=job.dataset_id).first()
    # A running writer owns unpublished files, and calls this function when it ends.
    if not dataset or dataset.jobs.filter(kind__in=_WRITER_JOB_TYPES, state=Job.State.RUNNING).exists():
        return
    stored_names = {
        dataset.pending_upload_name,
        *_list_full_names(dataset.all_revisions_prefix),
        *_list_full_names(f"{dataset.revision_prefix}/splits"),
    }
    split_names = {get_split_file_name(dataset, split) for split in dataset.splits.all()}
    files.delete_files(*(stored_names - {dataset.revision_prefix, *split_names}))
    # Listing all images is expensive, and every attempt of an import stores the same ones.
    if job.kind != "import":
        delete_unreferenced_images(dataset)


def _list_full_names(prefix: str) -> list[str]:
    return [f"{prefix}/{name}" for name in files.list_names(prefix)]
