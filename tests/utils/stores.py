"""Helpers that scan every data store for a value, to verify an erasure."""

import subprocess
from contextlib import suppress

import polars as pl
import requests
from django.conf import settings
from django.db import connection

from datasets.storage import files
from tests.utils.files import list_files


def find_stores_containing(*words):
    """Return the tables, files (the database's included) and search indexes that contain any of `words`."""
    contents = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            contents[table] = repr(cursor.fetchall()).encode()
    # This downloads a bucket's files into LINKY_HOME, so that the scan below includes them.
    for prefix in ("datasets", "uploads"):
        files.get_local_directory(prefix)
    for path in list_files(settings.LINKY_HOME):
        with suppress(FileNotFoundError):
            content = read_in_subprocess(path) if "sqlite3" in path.name else path.read_bytes()
            contents[str(path)] = content
            if path.suffix == ".parquet" and not path.name.startswith("."):
                contents[str(path)] += read_parquet_text(content).encode()
    if search_url := settings.ELASTICSEARCH_URL:
        requests.post(f"{search_url}/_refresh", timeout=60)
        matches = [{"wildcard": {"terms.text": f"*{word}*"}} for word in words]
        query = {"nested": {"path": "terms", "query": {"bool": {"should": matches}}}}
        response = requests.post(f"{search_url}/linky-*/_search", json={"query": query}, timeout=60).json()
        contents["search server"] = repr(response["hits"]["hits"]).encode()
    return [name for name, content in contents.items() if any(word.encode() in content for word in words)]


def read_parquet_text(parquet):
    return pl.read_parquet(parquet).select(~pl.selectors.numeric()).write_ndjson()


def read_in_subprocess(path):
    """Return the bytes of `path`. Closing it in this process would release SQLite's POSIX locks on it."""
    return subprocess.run(["cat", path], capture_output=True).stdout
