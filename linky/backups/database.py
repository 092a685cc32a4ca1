"""Dump and load database rows as Parquet, in representations that both SQLite and PostgreSQL accept."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from django.core.management.color import no_style
from django.db import connection, connections, models
from django.db.migrations.loader import MigrationLoader

from datasets.db import insert_rows
from linky.server.manifest import Migration

ROWS_PER_FILE = 100_000
# This table records the state of the search index, which is rebuilt after a restore.
_EXCLUDED_TABLE = "datasets_indexedrevision"

ModelClass = type[models.Model]
CursorFactory = Callable[[], Any]


def get_historical_models(migrations: set[Migration]) -> list[ModelClass]:
    """Return the concrete models as of `migrations`, so that a later Linky can load an earlier backup."""
    loader = MigrationLoader(None)
    state = loader.project_state(sorted(migrations & set(loader.graph.nodes)))
    return [model for model in state.apps.get_models(include_auto_created=True) if not model._meta.proxy]


@contextmanager
def open_snapshot(temp_directory: Path) -> Iterator[CursorFactory]:
    """Yield a factory of cursors on a snapshot of the database. SQLite is copied into `temp_directory`."""
    if connection.vendor == "postgresql":
        with closing(connections.create_connection("default")) as snapshot_connection:
            snapshot_connection.set_autocommit(False)
            with snapshot_connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                # The first query establishes the transaction's snapshot.
                cursor.execute("SELECT 1")
            yield snapshot_connection.chunked_cursor
    else:
        # Read from a copy: a long read transaction would stop an erasure from truncating the write-ahead log.
        with (
            TemporaryDirectory(dir=temp_directory) as copy_directory,
            closing(sqlite3.connect(f"{copy_directory}/copy")) as copy_connection,
        ):
            copy_connection.execute("PRAGMA synchronous=OFF")
            connection.ensure_connection()
            connection.connection.backup(copy_connection)
            yield copy_connection.cursor


def write_tables(create_cursor: CursorFactory, model_classes: list[ModelClass], directory: Path) -> None:
    """Write the rows of each of `model_classes` to `directory`/TABLE/, in files of ROWS_PER_FILE rows."""
    for model in model_classes:
        table = model._meta.db_table
        if table == _EXCLUDED_TABLE:
            continue
        columns = {
            str(field.column): _get_column_format(field) for field in model._meta.local_concrete_fields
        }
        schema = {name: dtype for name, (_, dtype) in columns.items()}
        select_list = ", ".join(template.format(f'"{name}"') for name, (template, _) in columns.items())
        (directory / table).mkdir(parents=True)
        with closing(create_cursor()) as cursor:
            cursor.execute(f'SELECT {select_list} FROM "{table}"')
            for file_index in count():
                rows = cursor.fetchmany(ROWS_PER_FILE)
                if not rows:
                    break
                frame = pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True)), schema)
                frame.write_parquet(directory / table / f"{file_index:06}.parquet", compression_level=1)


def _get_column_format(field: Any) -> tuple[str, Any]:
    """Return the SQL template that selects `field` in a portable representation, and its polars dtype."""
    match field.target_field if field.is_relation else field:
        case models.UUIDField():
            return "REPLACE(CAST({} AS TEXT), '-', '')", pl.String
        case models.DateTimeField() if connection.vendor == "postgresql":
            return "TO_CHAR({}, 'YYYY-MM-DD HH24:MI:SS.US')", pl.String
        case models.BooleanField():
            return "CAST({} AS INTEGER)", pl.Int8
        case models.IntegerField():
            return "{}", pl.Int64
        case models.FloatField():
            return "{}", pl.Float64
        case models.CharField() | models.TextField() | models.JSONField() | models.DateTimeField():
            return "CAST({} AS TEXT)", pl.String
    raise TypeError(f"Cannot back up {field}: {type(field).__name__} has no portable representation.")


def replace_rows(model_classes: list[ModelClass], directory: Path) -> None:
    """Replace the rows of `model_classes` with those in `directory`. Call it within a transaction."""
    table_names = [model._meta.db_table for model in model_classes]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), table_names))
    for model in model_classes:
        for path in sorted((directory / model._meta.db_table).glob("[0-9]*.parquet")):
            insert_rows(model, pl.read_parquet(path, glob=False))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), model_classes):
            cursor.execute(statement)
    connection.check_constraints()
