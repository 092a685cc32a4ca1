"""Export datasets and tables. Each function returns an open temporary file, positioned at its start."""

import zipfile
from tempfile import TemporaryFile
from typing import IO

import polars as pl
from django.conf import settings

import linkage
from accounts.models import Researcher
from accounts.services import audit
from datasets.models import Dataset
from datasets.services.loading import load_dataset
from datasets.storage.identities import replace_keys_with_ids
from datasets.temp_files import create_locked_directory
from datasets.truth.history import get_truth
from linkage.io.formats.registry import WRITERS


def open_temp_file() -> IO[bytes]:
    """Return an anonymous temporary file, whose disk space is released when it is closed."""
    return TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)


def export_dataset(researcher: Researcher, dataset: Dataset, form: str = "csv") -> IO[bytes]:
    """Return `dataset`, with its current truth, as a zip of what `write_dataset` writes for `form`."""
    file = open_temp_file()
    with (
        create_locked_directory() as directory,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        content, _ = load_dataset(dataset)
        linkage.write_dataset(content, directory, form)
        for path in sorted(directory.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(directory))
    audit.record_event(dataset.workspace_id, researcher, "dataset.downloaded", dataset)
    file.seek(0)
    return file


def export_table(frame: pl.DataFrame, file_format: str = "csv") -> IO[bytes]:
    """Return `frame` as a file in `file_format`."""
    file = open_temp_file()
    WRITERS[file_format](frame, file)
    file.seek(0)
    return file


def export_truth(
    researcher: Researcher, dataset: Dataset, version: int | None = None, file_format: str = "csv"
) -> IO[bytes]:
    """Return the truth of `dataset` at `version` (default: the latest) as a file in `file_format`."""
    pairs = replace_keys_with_ids(dataset, get_truth(dataset, version)).drop("origin_id")
    detail = f"version {version or dataset.truth_version}"
    audit.record_event(dataset.workspace_id, researcher, "truth.downloaded", dataset, detail)
    return export_table(pairs, file_format)
