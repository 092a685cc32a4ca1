"""Delete the uploads and temporary files that a killed process left. They may contain erased identities."""

import re
import time
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

from django.conf import settings

from datasets import temp_files
from datasets.jobs.lifecycle import get_temp_directory
from datasets.locks import lock_uploads
from datasets.models import Job
from datasets.storage import files

# The age at which a temporary file that has neither a lock nor a job is deleted.
ORPHAN_AGE_SECONDS = 3600

_ATTEMPT_DIRECTORY_PATTERN = re.compile(r"[0-9a-f-]{36}\.\d+")


def delete_orphaned_uploads(blocking: bool) -> None:
    """Delete the stored uploads that have no active job.

    If a request is between storing its upload and creating its job, wait for it if `blocking` is set, and
    otherwise delete nothing.
    """
    if not (names := files.list_files("uploads").keys() - _get_active_upload_names()):
        return
    with lock_uploads(shared=False, blocking=blocking) as is_acquired:
        if not is_acquired:
            return
    files.delete_files(*(names - _get_active_upload_names()))


def delete_orphaned_temp_files() -> None:
    """Delete this host's temporary files that no running request or job uses."""
    paths = set(Path(settings.FILE_UPLOAD_TEMP_DIR or "").iterdir())
    running_jobs = Job.objects.filter(state=Job.State.RUNNING).only("attempts")
    for path in paths - set(map(get_temp_directory, running_jobs)):
        with suppress(FileNotFoundError):
            if not _is_orphaned(path):
                continue
            if path.is_dir():
                rmtree(path, ignore_errors=True)
            else:
                path.unlink()


def _get_active_upload_names() -> set[str]:
    return {job.upload_name for job in Job.objects.filter(state__in=Job.ACTIVE).only("pk")}


def _is_orphaned(path: Path) -> bool:
    if temp_files.is_lockable(path):
        return not temp_files.is_locked(path)
    is_old = time.time() - path.stat().st_mtime > ORPHAN_AGE_SECONDS
    return is_old or bool(_ATTEMPT_DIRECTORY_PATTERN.fullmatch(path.name))
