"""Helpers that build uploads and inspect stored files."""

import io
import os
import zipfile
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from datasets.storage import files

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def list_files(directory):
    """Return the files under `directory`. Unlike `Path.rglob`, this tolerates concurrent deletion."""
    return sorted(Path(parent, name) for parent, _, names in os.walk(directory) for name in names)


def is_prefix_deleted(prefix):
    """Return whether `prefix` is absent from both the storage and this host's disk."""
    local_directory = files.get_local_directory(prefix)
    return not files.list_files(prefix) and not (
        list_files(local_directory) if settings.S3_URL else local_directory.exists()
    )


def list_stored_names(prefix):
    """Return the names under `prefix`, without the empty directories that SeaweedFS lists for minutes."""
    names = files.list_names(prefix)
    if not settings.S3_URL:
        return names
    nonempty_names = {name.removeprefix(f"{prefix}/").split("/")[0] for name in files.list_files(prefix)}
    return [name for name in names if name in nonempty_names]


def build_zip(content):
    """Return the bytes of a zip of `content`: a directory, or a mapping of file names to contents."""
    if isinstance(content, Path):
        paths = (path for path in content.rglob("*") if path.is_file())
        content = {str(path.relative_to(content)): path.read_bytes() for path in paths}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in content.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def build_upload(content, name="upload.csv"):
    """Return an uploaded file with `content`, which is a path, a string or bytes."""
    if isinstance(content, Path):
        name = content.name
        content = content.read_bytes()
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def read_download(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)
