"""The Celery task, and the job types of `datasets`."""

from celery import shared_task

from datasets import search
from datasets.jobs import worker
from datasets.services import erasure, imports, parts, previews, proposals, truth_import

JOB_TYPES = (
    imports.IMPORT_JOB,
    previews.PREVIEW_JOB,
    parts.EXTEND_JOB,
    erasure.ERASE_JOB,
    truth_import.IMPORT_TRUTH_JOB,
    proposals.PROPOSE_FROM_BIOS_JOB,
    search.INDEX_JOB,
)


@shared_task(name="linky.work")
def process_queue(queue: str) -> None:
    """Run the next due job of `queue`. The message names no job, so a duplicate delivery is harmless."""
    worker.run_next_job(queue)
