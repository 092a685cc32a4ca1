"""The storage back ends: a local directory, or an S3 bucket with a file cache on each host."""

from django.conf import settings

from datasets.storage.backends.base import StorageBackend
from datasets.storage.backends.local import LocalStorage


def create_backend() -> StorageBackend:
    """Return the back end that the settings select."""
    if not settings.S3_URL:
        return LocalStorage(settings.MEDIA_ROOT)
    # boto3 is slow to import.
    from datasets.storage.backends.s3 import S3Storage

    return S3Storage(settings.S3_URL)
