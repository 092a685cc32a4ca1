"""A slow reader blocks the truncation of SQLite's write-ahead log, but must not block writers."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from datasets.db import truncate_wal


def test_a_pending_wal_truncation_does_not_block_writers(owner):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite has a WAL file to truncate.")
    path = connection.settings_dict["NAME"]
    sql = f"UPDATE {owner.researcher._meta.db_table} SET last_login = datetime(?, 'unixepoch') WHERE id = ?"
    with (
        ThreadPoolExecutor(1) as pool,
        closing(sqlite3.connect(path, autocommit=False)) as reader,
        closing(sqlite3.connect(path, autocommit=True, timeout=10)) as writer,
    ):
        reader.execute("SELECT count(*) FROM sqlite_schema").fetchone()
        assert writer.execute(sql, (1, owner.researcher.pk)).rowcount
        truncation = pool.submit(truncate_wal)
        time.sleep(0.5)
        writer.execute(sql, (2, owner.researcher.pk))
        assert not truncation.done()
        reader.rollback()
        truncation.result()
