"""Bulk database operations. Rows move as polars frames, since model instances cost ten times as much."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import polars as pl
from django.db import connection, models, transaction

FETCH_SIZE = 50_000


@contextmanager
def open_batch_transaction() -> Iterator[None]:
    """Open one transaction of a series, and on SQLite sleep briefly after its commit.

    SQLite has one writer and no queue of waiters, so without the delay a login or a cancellation would
    wait for the entire series.
    """
    start_time = time.monotonic()
    with transaction.atomic():
        yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(min(0.5 * (time.monotonic() - start_time), 0.1))


def insert_rows(model: type[models.Model], frame: pl.DataFrame) -> None:
    """Insert `frame` into the table of `model`. The frame's column names must be those of the table."""
    quote_name = connection.ops.quote_name
    table = f"{quote_name(model._meta.db_table)} ({', '.join(map(quote_name, frame.columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.write_csv(include_header=False, quote_style="non_numeric"))
        else:
            placeholders = ", ".join(["%s"] * frame.width)
            cursor.executemany(f"INSERT INTO {table} VALUES ({placeholders})", frame.rows())


def read_rows(queryset: models.QuerySet[Any], schema: dict[str, Any]) -> pl.DataFrame:
    """Return the fields of `queryset` that `schema` names, as a frame with that schema."""
    frames = [pl.DataFrame(schema=schema)]
    with connection.cursor() as cursor:
        cursor.execute(*queryset.values_list(*schema).query.sql_with_params())
        while rows := cursor.fetchmany(FETCH_SIZE):
            columns = dict(zip(schema, zip(*rows, strict=True), strict=True))
            frames.append(pl.DataFrame(columns, schema=schema))
    return pl.concat(frames, rechunk=True)


def truncate_wal(timeout: float = 30) -> None:
    """Truncate SQLite's write-ahead log, which retains deleted rows. Wait `timeout` seconds for readers."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    deadline = time.monotonic() + timeout
    # SQLite blocks all writers while it waits for a reader, so its own timeout is short and this loop waits.
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.1)) as database:
        while True:
            is_busy = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if not is_busy or time.monotonic() >= deadline:
                return
            time.sleep(0.2)
