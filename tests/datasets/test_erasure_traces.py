"""An erased identity is also removed from file names, reports, orphaned files and others' text."""

import io
import json
import os
import subprocess
import sys
import zipfile
from types import SimpleNamespace
from uuid import uuid4

import polars as pl
import pytest
from django.conf import settings

from datasets import orphans
from datasets.locks import lock_uploads
from datasets.models import Dataset, Identity
from datasets.services.redaction import MentionRemover
from datasets.storage import files
from datasets.temp_files import LockingUploadHandler, create_locked_directory
from datasets.tombstones import Tombstones
from tests.utils.clients import UserClient
from tests.utils.factories import generate_unique_word
from tests.utils.files import build_upload, build_zip, read_download
from tests.utils.stores import find_stores_containing
from tests.utils.wait import wait_until


def wait_for_cleanup(user):
    user.wait_for_all_jobs()
    wait_until(lambda: not user.workspace.jobs.filter(tidied=False).exists())


def build_posts(*posts):
    return "".join(json.dumps({"author": author, "text": text}) + "\n" for author, text in posts)


def read_table(study, name):
    archive = zipfile.ZipFile(io.BytesIO(read_download(study.user.get(f"{study.route}download/"))))
    return pl.read_csv(archive.read(name), infer_schema=False)


@pytest.fixture(scope="module")
def study(workers):
    """Return a dataset from which one identity, which is named in many places, has been erased."""
    user = UserClient()
    id, handle, name = (generate_unique_word() for _ in range(3))
    content = {
        "dataset.json": json.dumps({"source": {"profile_urls": ["chirp.example/profile.php?id={id}"]}}),
        "source/identities.csv": (
            "id,username,name,bio,groups,site\n"
            f"{id},{handle},{name},,,\n"
            f"2,bob,Bob (@{handle}),Partner of @{handle.upper()} and @cat,@{handle},https://x.example/{handle}\n"
            "3,cat,Cat,See @bob,birds,https://x.example/cat\n"
        ),
        f"source/{handle}_posts.jsonl": json.dumps({"author": id, "text": "Hello", "unused": 1}),
        "source/posts.jsonl": build_posts(("2", f"RT @{handle} hi x.example/{handle}/status/7?s=1, @cat")),
        "target/identities.csv": f"id,username,bio\na,ann,Also chirp.example/profile.php?id={id}\nb,bo,\n",
        "truth.csv": f"source,target,reason\n{id},a,\n2,b,Both follow @{handle}\n",
    }
    upload = build_upload(build_zip(content), f"{handle}_crawl.zip")
    dataset = user.wait_for_success(user.post("datasets/", name="Crawl", file=upload))
    route = f"datasets/{dataset}/"
    ranking = build_upload("source,target,score,unused\n2,b,1,x\n", f"{name}.csv")
    user.wait_for_success(
        user.post(f"{route}solutions/", name="Run", description=f"Misses @{handle}", file=ranking)
    )
    wait_for_cleanup(user)
    assert {"datasets_dataset", "solutions_solution", "datasets_pair"} <= {*find_stores_containing(handle)}
    # The files that a killed web server leaves.
    files.storage.save_stream(f"uploads/{uuid4()}", io.BytesIO(handle.encode()))
    (settings.FILE_UPLOAD_TEMP_DIR / "tmp1.upload.zip").write_text(handle)
    user.wait_for_success(user.post(f"{route}identities/erase/", identities=[{"side": "source", "id": id}]))
    wait_for_cleanup(user)
    return SimpleNamespace(user=user, route=route, id=id, handle=handle, name=name)


def find_traces(study):
    return find_stores_containing(study.id, study.handle, study.handle.upper(), study.name)


def test_no_store_contains_the_id_the_handle_or_the_name(study):
    assert find_traces(study) == []


def test_only_the_mentions_are_removed_from_the_text_of_others(study):
    profiles = read_table(study, "source/identities.csv").select("name", "bio", "groups", "site")
    assert profiles.rows() == [
        ("Bob ()", "Partner of and @cat", None, None),
        ("Cat", "See @bob", "birds", "https://x.example/cat"),
    ]
    assert read_table(study, "source/posts.csv")["text"][0] == "RT hi, @cat"
    assert read_table(study, "target/identities.csv")["bio"].to_list() == ["Also", None]
    assert read_table(study, "truth.csv")["reason"].to_list() == ["Both follow"]


def test_later_uploads_store_no_trace(study):
    user = study.user
    parts = {
        f"target/{study.handle}_posts.jsonl": build_posts(("a", f"Bye @{study.handle}"), (study.id, "Hi")),
        "target/edges.csv": f"from,to\na,b\na,{study.id}\nb,stranger\n",
    }
    for route, content, file_name, fields in (
        ("parts/", build_zip(parts), f"{study.name}.zip", {}),
        ("truth/upload/", f"source,target,reason,x\n3,a,Knows @{study.handle},1\n", f"{study.id}.csv", {}),
        ("solutions/", "source,target,score,x\n2,b,1,1\n", f"run-{study.handle}.csv", {"name": "Later"}),
    ):
        user.wait_for_success(user.post(study.route + route, file=build_upload(content, file_name), **fields))
    failed = user.post(f"{study.route}solutions/", name="Bad", file=build_upload("a\n", f"{study.name}.csv"))
    assert user.wait_for_job(failed)["error"].startswith("(an erased id).csv")
    wait_for_cleanup(user)
    # An active job's row has the upload's name, which stays in SQLite's log until the next maintenance.
    wait_until(lambda: find_traces(study) == [])
    assert read_table(study, "target/posts.csv")["text"].to_list() == ["Bye"]
    assert "stranger" in str(user.get_json(study.route)["report"]["notes"])


@pytest.fixture(scope="module")
def dataset(workers):
    content = {
        "source/identities.csv": "id,username\n7,ann_lee\n",
        "target/identities.csv": "id,username\na,bo\n",
    }
    return Dataset.objects.get(pk=UserClient().add_dataset(content))


@pytest.fixture
def tombstones(dataset):
    pending = [
        Identity(side="source", id="7", username="ann_lee", name="Ann Li"),
        Identity(side="source", id="12345678", username="bo", name=""),
    ]
    return Tombstones(dataset, pending)


@pytest.mark.parametrize(
    ("side", "text", "expected"),
    [
        ("source", "Hi @Ann_Lee.", "Hi."),
        ("target", "Hi @ann_lee!", "Hi!"),
        ("source", "你好@ann_lee你好", "你好你好"),
        ("source", "At @ann_lee@social.example today", "At today"),
        ("source", "See https://www.last.fm/user/ann_lee/library.", "See."),
        ("source", "See weibo.com/u/12345678", "See"),
        ("source", "Hi @bo", "Hi"),
        # The target network has its own account "bo".
        ("target", "Hi @bo", "Hi @bo"),
        ("source", "@ann_lee2 @ann me@ann_lee.org @7 blog.example/7", None),
    ],
)
def test_a_mention_is_removed_only_if_it_names_an_erased_identity(dataset, tombstones, side, text, expected):
    redacted = MentionRemover(dataset, tombstones).redact_column(pl.Series([text]), side)
    assert redacted.to_list() == [expected or text]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("posts/ANN_LEE_tweets.json: empty", "posts/#_tweets.json: empty"),
        ("Ann Li.csv and ann-li.json", "#.csv and #.json"),
        ("posts/7.jsonl: rows left out: 7 (line 7)", "posts/#.jsonl: rows left out: 7 (line 7)"),
        ("'7' and '77' in bo.csv, not in jumbo.csv", "# and '77' in #.csv, not in jumbo.csv"),
    ],
)
def test_a_message_loses_erased_names_and_retains_its_counts(tombstones, message, expected):
    assert tombstones.redact_message(message) == expected.replace("#", "(an erased id)")


def test_an_upload_is_deleted_only_when_no_request_is_about_to_create_its_job(database):
    name = f"uploads/{uuid4()}"
    with lock_uploads(shared=True):
        files.storage.save_stream(name, io.BytesIO(b"content"))
        # PostgreSQL's locks do not exclude their own connection, so another process does the cleanup.
        script = (
            "import django; django.setup(); from datasets import orphans; "
            "orphans.delete_orphaned_uploads(blocking=False)"
        )
        environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        assert files.file_exists(name)
    orphans.delete_orphaned_uploads(blocking=True)
    assert not files.file_exists(name)


def test_a_temporary_file_is_deleted_only_when_no_request_uses_it(database):
    handler = LockingUploadHandler()
    handler.new_file("file", "posts.zip", "application/zip", None)
    orphan_path = settings.FILE_UPLOAD_TEMP_DIR / "tmp2.export"
    with handler.file, create_locked_directory() as directory:
        orphan_path.mkdir()
        orphans.delete_orphaned_temp_files()
        assert os.path.exists(handler.file.temporary_file_path())  # noqa: PTH110
        assert directory.exists()
    assert not orphan_path.exists()
