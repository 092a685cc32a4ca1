"""Stored installations, backups and the storage manifest, in the embedded set-up."""

import json
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from linkage import InputError
from linky.backups.manifest import Backup
from tests.compatibility.archives import ARCHIVES, extract_archive
from tests.compatibility.installation import HttpClient, Installation
from tests.compatibility.load import run_background_writes, verify_and_delete_load_datasets
from tests.compatibility.snapshot import RESEARCHER, assert_installation_intact

SERVICES = ("web", "short", "long", "sweep")


@pytest.fixture
def fixture_directory(request, tmp_path):
    """An extracted archive: the oldest, unless the test selects another."""
    return extract_archive(getattr(request, "param", ARCHIVES[0]), tmp_path / "fixture")


@pytest.mark.parametrize("fixture_directory", ARCHIVES, ids=lambda archive: archive.name, indirect=True)
def test_a_stored_installation_opens_intact(fixture_directory):
    token = (installation := Installation(fixture_directory / "home")).run_command("token", RESEARCHER)
    with installation.run_services("web", "short") as base_url:
        assert_installation_intact(HttpClient(base_url, token).log_in(RESEARCHER), fixture_directory)


@pytest.mark.long
def test_a_backup_taken_under_load_restores_intact(fixture_directory, tmp_path):
    first = Installation(fixture_directory / "home")
    second = Installation(tmp_path / "second")
    token = first.run_command("token", RESEARCHER)
    with (
        first.run_services(*SERVICES) as base_url,
        run_background_writes(client := HttpClient(base_url, token).log_in(RESEARCHER)),
    ):
        first.run_command("backup", tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
    second.run_command("restore", tmp_path / "backup")
    with second.run_services(*SERVICES) as client.base_url:
        verify_and_delete_load_datasets(client)
        assert_installation_intact(client, fixture_directory)


@pytest.fixture
def backup(fixture_directory, tmp_path):
    return shutil.copytree(fixture_directory / "backup", tmp_path / "backup")


def update_json_file(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def find_file(backup, name):
    return next(backup.rglob(name))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda backup: find_file(backup, "edges.parquet").unlink(), "edges.parquet is missing"),
        (lambda backup: find_file(backup, "000000.parquet").write_text("PAR1"), "000000.parquet has changed"),
        (lambda backup: (backup / "SHA256SUMS").write_text(""), "is not in SHA256SUMS"),
        (lambda backup: (backup / "SHA256SUMS").unlink(), "SHA256SUMS is missing"),
        (lambda backup: (backup / "backup.json").write_text("[1"), "backup.json cannot be read"),
        (lambda backup: (backup / "backup.json").unlink(), "is not a backup"),
        (lambda backup: update_json_file(backup / "backup.json", format=999), "format 999.*Upgrade Linky"),
        (
            lambda backup: update_json_file(backup / "backup.json", migrations=[["viz", "9999_x"]]),
            "viz.9999_x",
        ),
    ],
)
def test_a_corrupt_or_newer_backup_is_rejected(backup, corrupt, message):
    corrupt(backup)
    with pytest.raises(InputError, match=message):
        Backup.load_verified(backup)


def test_restore_is_atomic_and_requires_an_empty_installation(backup, fixture_directory, tmp_path):
    installation = Installation(tmp_path / "home")
    verified_backup = Backup.load_verified(backup)
    # The checksums are valid, so the error occurs only after the files and most rows are restored.
    pl.read_parquet(rows := find_file(backup, "datasets_identity/*")).head(3).write_parquet(rows)
    verified_backup.write_manifest()
    assert "nothing was restored" in installation.run_failing_command("restore", backup)
    assert installation.list_stored_files() == []
    assert (installation.home / "secret-key").read_text() != verified_backup.secret_key

    assert "not the backup's key" in Installation(
        installation.home, LINKY_SECRET_KEY="another"
    ).run_failing_command("restore", backup)
    installation.run_command("restore", fixture_directory / "backup")
    assert len(stored_files := installation.list_stored_files()) == len(verified_backup.list_stored_files())
    assert "not empty" in installation.run_failing_command("restore", fixture_directory / "backup")
    assert installation.list_stored_files() == stored_files


@pytest.mark.long
def test_a_newer_home_and_files_of_another_database_are_refused_untouched(fixture_directory):
    installation = Installation(fixture_directory / "home")
    stored_files = installation.list_stored_files()
    manifest_path = installation.home / "files/linky.json"
    update_json_file(manifest_path, format=999)
    assert "format 999" in installation.run_failing_command("serve", "--port", 0)
    update_json_file(manifest_path, format=1)
    with closing(sqlite3.connect(installation.home / "database/linky.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'viz', '9999_x', '2100-01-01')")
    assert "newer Linky" in installation.run_failing_command("token", RESEARCHER)
    shutil.rmtree(installation.home / "database")
    assert "not of the same installation" in installation.run_failing_command("serve", "--port", 0)
    assert installation.list_stored_files() == stored_files
