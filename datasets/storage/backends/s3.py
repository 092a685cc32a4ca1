"""The storage back end for an S3-compatible bucket. Each host reads files from its own cache.

A process that deletes files then rewrites an invalidation marker for their scope (a dataset, or the uploads).
Each host lists the markers, and compares its cache with the bucket only in the scopes whose marker changed.
"""

import base64
import hashlib
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File

from datasets.exceptions import StorageUnavailableError
from datasets.storage.backends.base import THREAD_COUNT, FileInfo, StorageBackend, run_concurrently
from datasets.storage.backends.cache import FileCache
from linkage import InputError

# S3's limits on one request.
MAX_KEYS_PER_DELETE = 1000
MAX_BYTES_PER_PUT = 5 * 10**9
MARKER_PREFIX = "removals"
# The entire cache is validated this often, since a process can be killed before it writes its marker.
FULL_VALIDATION_SECONDS = 600

# No multipart uploads: the parts of an interrupted one are not listed, and would survive an erasure.
_TRANSFER_CONFIG = TransferConfig(multipart_threshold=MAX_BYTES_PER_PUT, use_threads=False)


class S3Storage(StorageBackend):
    """Stores files in the bucket at `url`, of the form https://KEY:SECRET@HOST/BUCKET[/PREFIX][?region=R]."""

    def __init__(self, url: str) -> None:
        parsed_url = urlsplit(url)
        self._bucket, _, self._key_prefix = parsed_url.path.strip("/").partition("/")
        if parsed_url.scheme not in ("http", "https") or not self._bucket or "@" in parsed_url.path:
            # The message omits the value, which contains the secret.
            raise InputError(
                "S3_URL must have the form https://KEY:SECRET@HOST/BUCKET, with %2F for a / in the secret."
            )
        self._client = _create_client(parsed_url)
        self.cache = FileCache()
        # Striped by file name, so that concurrent threads download a file only once.
        self._download_locks = [Lock() for _ in range(256)]
        self._marker_etags: dict[str, str] = {}
        self._last_full_validation_time = 0.0

    def file_exists(self, name: str) -> bool:
        with suppress(FileNotFoundError), _translate_errors(name):
            return bool(self._client.head_object(**self._get_object_params(name)))
        return False

    def get_local_path(self, name: str) -> Path:
        if not self.cache.touch_file(name):
            with self._download_locks[hash(name) % len(self._download_locks)], suppress(FileNotFoundError):
                if not self.cache.touch_file(name):
                    with self.cache.add_file(name) as temp_path:
                        self.download_file(name, temp_path)
                    # If the file was deleted during the download, this host may have processed the marker
                    # before the copy existed.
                    if not self.file_exists(name):
                        self.cache.delete_and_prune([name])
        return self.cache.get_local_path(name)

    def get_local_directory(self, prefix: str) -> Path:
        self.prefetch_files(self.list_files(prefix))
        return self.cache.get_local_path(prefix)

    def prefetch_files(self, names: Iterable[str]) -> None:
        run_concurrently(self.get_local_path, [name for name in names if not self.cache.touch_file(name)])

    def download_file(self, name: str, destination: Path) -> None:
        with _translate_errors(name):
            response = self._client.get_object(**self._get_object_params(name))
            with closing(response["Body"]) as body, destination.open("wb") as file:
                shutil.copyfileobj(body, file, 2**20)

    def list_names(self, prefix: str) -> list[str]:
        entries = self._list_entries(f"{prefix}/", "Contents", "CommonPrefixes", Delimiter="/")
        return sorted({name.removeprefix(f"{prefix}/").rstrip("/") for name, _ in entries} - {""})

    def list_files(self, prefix: str) -> dict[str, FileInfo]:
        return {
            name: FileInfo(entry["Size"], entry["LastModified"].timestamp())
            for name, entry in self._list_entries(f"{prefix}/", "Contents")
            if not name.endswith("/")
        }

    def save_stream(self, name: str, stream: IO[bytes] | File[Any]) -> None:
        stream.seek(0)
        with _translate_errors(name):
            self._client.upload_fileobj(stream, **self._get_object_params(name), Config=_TRANSFER_CONFIG)

    def upload_file(self, name: str, source: Path) -> None:
        with source.open("rb") as stream:
            self.save_stream(name, stream)
        # The file is not cached: until its job publishes it, another attempt may overwrite it.
        self.cache.delete_and_prune([name])

    @contextmanager
    def create_temp_path(self, name: str) -> Iterator[Path]:
        with TemporaryDirectory(prefix="linky-") as directory:
            yield Path(directory, Path(name).name)

    def commit_temp_file(self, name: str, temp_path: Path) -> None:
        self.upload_file(name, temp_path)

    def sync_directories(self, names: Iterable[str]) -> None:
        """Do nothing: a bucket has no directories."""

    def write_if_prefix_exists(self, prefix: str, name: str, content: bytes) -> None:
        full_name = f"{prefix}/{name}"
        self._put_object(full_name, content)
        with self.cache.add_file(full_name) as temp_path:
            temp_path.write_bytes(content)
        # A prefix counts as existing while it has files directly under it.
        if not any(self._list_entries(f"{prefix}/", "Contents", Delimiter="/")):
            self.delete_files([full_name])

    def delete_files(self, names: Iterable[str]) -> None:
        names = list(names)
        changed_scopes = set()

        def delete_recursively(name: str) -> None:
            # This repeats until nothing is listed, since a file can be added between listing and deletion.
            while matches := self._list_file_or_prefix(name):
                changed_scopes.add(_get_scope(name))
                self._delete_objects(matches)
                if matches == [name]:
                    break

        try:
            run_concurrently(delete_recursively, names)
        finally:
            self.cache.delete_files(names)
            for scope in changed_scopes:
                self._put_object(f"{MARKER_PREFIX}/{scope}", secrets.token_bytes(16))

    def evict_stale_files(self) -> None:
        self.cache.enforce_size_limit()
        now = time.time()
        markers = dict(self._list_entries(f"{MARKER_PREFIX}/", "Contents"))
        etags = {name.removeprefix(f"{MARKER_PREFIX}/"): entry["ETag"] for name, entry in markers.items()}
        is_full_validation = now - self._last_full_validation_time > FULL_VALIDATION_SECONDS
        for scope in ("uploads", *(f"datasets/{id}" for id in self.cache.list_names("datasets"))):
            if is_full_validation or etags.get(scope) != self._marker_etags.get(scope):
                self._validate_cache(scope)
        self._marker_etags = etags
        if is_full_validation:
            self._last_full_validation_time = now
            # Every host has validated its entire cache since these markers were written.
            cutoff = now - 2 * FULL_VALIDATION_SECONDS
            self._delete_objects(
                [name for name, entry in markers.items() if entry["LastModified"].timestamp() < cutoff]
            )

    def _validate_cache(self, scope: str) -> None:
        """Evict the cached files under `scope` that the bucket lacks or has with another size."""
        # The cache is listed first, so that a file that is downloaded in between is not seen as stale.
        if cached_files := self.cache.list_files(scope):
            sizes = {name: info.size for name, info in self.list_files(scope).items()}
            self.cache.delete_and_prune(
                name for name, info in cached_files.items() if info.size != sizes.get(name)
            )

    def _get_key(self, name: str) -> str:
        return f"{self._key_prefix}/{name}".lstrip("/")

    def _get_object_params(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._get_key(name)}

    def _put_object(self, name: str, content: bytes) -> None:
        with _translate_errors(name):
            self._client.put_object(**self._get_object_params(name), Body=content)

    def _list_entries(self, prefix: str, *fields: str, **params: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the name and the entry of each item in `fields` of the ListObjectsV2 responses."""
        paginator = self._client.get_paginator("list_objects_v2")
        with _translate_errors(prefix):
            for page in paginator.paginate(Bucket=self._bucket, Prefix=self._get_key(prefix), **params):
                for entry in (entry for field in fields for entry in page.get(field, [])):
                    yield (entry.get("Key") or entry["Prefix"]).removeprefix(self._get_key("")), entry

    def _list_file_or_prefix(self, name: str) -> list[str]:
        """Return `name` if it is a file, and the files under it. "a/1" does not match "a/10"."""
        entries = self._list_entries(name, "Contents")
        return [match for match, _ in entries if f"{match}/".startswith(f"{name}/")]

    def _delete_objects(self, names: list[str]) -> None:
        for batch in batched(names, MAX_KEYS_PER_DELETE, strict=False):
            objects = [{"Key": self._get_key(name)} for name in batch]
            with _translate_errors(batch[0]):
                response = self._client.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": objects, "Quiet": True}
                )
            # The request has status 200 even if every deletion fails.
            if errors := response.get("Errors"):
                raise _build_unavailable_error(errors[0]["Code"])


def _create_client(url: SplitResult) -> Any:
    """Return a thread-safe boto3 client. Without credentials in `url`, boto3 finds them by its own rules."""
    config = Config(
        s3={"addressing_style": "path"},
        signature_version="s3v4",
        connect_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 3},
        max_pool_connections=4 * THREAD_COUNT,
        # Not every S3-compatible server supports the checksums that boto3 adds by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    session = boto3.Session(
        aws_access_key_id=unquote(url.username) if url.username else None,
        aws_secret_access_key=unquote(url.password or "") if url.username else None,
        region_name=dict(parse_qsl(url.query)).get("region"),
    )
    endpoint_url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    client = session.client("s3", endpoint_url=endpoint_url, config=config)
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5_header)
    return client


def _add_md5_header(request: Any, **kwargs: Any) -> None:
    """Add Content-MD5, which older servers require for DeleteObjects and which boto3 does not send."""
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()


def _get_scope(name: str) -> str:
    """Return "datasets/ID" for a dataset's file, and the first component of any other `name`."""
    components = name.split("/")
    return "/".join(components[:2]) if components[0] == "datasets" else components[0]


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert botocore's exceptions to FileNotFoundError for `name`, or to StorageUnavailableError."""
    try:
        yield
    except ClientError as error:
        # The response to a HEAD request has no body, so its error code is the HTTP status.
        if (code := error.response["Error"]["Code"]) in ("NoSuchKey", "404"):
            raise FileNotFoundError(name) from None
        raise _build_unavailable_error(code) from error
    except BotoCoreError as error:
        raise _build_unavailable_error(type(error).__name__) from error


def _build_unavailable_error(reason: str) -> StorageUnavailableError:
    return StorageUnavailableError(f"The bucket of S3_URL cannot be used ({reason}).")
