"""A web server and two workers that share only PostgreSQL, Redis and a bucket. Each has its own home."""

import base64
import hashlib
import os
import time
from contextlib import ExitStack
from types import SimpleNamespace

import polars as pl
import psycopg
import pytest
from django.core.files.base import ContentFile

import linkage
from datasets.storage.backends.s3 import S3Storage
from linkage.analyses import analyse
from linkage.analyses.base import AnalysisCache
from tests.compatibility.archives import ARCHIVES, extract_archive
from tests.compatibility.installation import HttpClient, Installation
from tests.compatibility.load import run_background_writes, verify_and_delete_load_datasets
from tests.compatibility.snapshot import RESEARCHER, assert_installation_intact
from tests.utils.factories import generate_png, generate_unique_word
from tests.utils.stores import read_parquet_text
from tests.utils.wait import wait_until


@pytest.fixture(scope="module")
def fixture_directory(tmp_path_factory):
    return extract_archive(ARCHIVES[0], tmp_path_factory.mktemp("fixture"))


@pytest.fixture(scope="module")
def production(services, fixture_directory, tmp_path_factory):
    """Restored from the backup of an embedded installation."""
    shared = {
        "DATABASE_URL": services["postgresql"].create_database("machines"),
        "REDIS_URL": services["redis"].url.removesuffix("0") + "2",
        "S3_URL": services["seaweedfs"].url + "-machines",
        "LINKY_SECRET_KEY": (fixture_directory / "backup/secret-key").read_text(),
    }
    web, *workers = (Installation(tmp_path_factory.mktemp(name), **shared) for name in ("web", "one", "two"))
    web.run_command("restore", fixture_directory / "backup")
    token = web.run_command("token", RESEARCHER)
    with ExitStack() as stack:
        stack.enter_context(workers[0].run_services("long", "short"))
        stack.enter_context(workers[1].run_services("long", "sweep"))
        client = HttpClient(stack.enter_context(web.run_services("web")), token).log_in(RESEARCHER)
        yield SimpleNamespace(shared=shared, web=web, workers=workers, client=client)


@pytest.fixture
def client(production):
    """The production client. Datasets that a test adds are deleted afterwards."""
    before = production.client.get_json("datasets/")["results"]
    yield production.client
    for dataset in production.client.get_json("datasets/")["results"][: -len(before)]:
        production.client.delete(f"datasets/{dataset['id']}/")


def list_cached_files(installation, dataset):
    return [file for file in installation.list_stored_files("fetched") if dataset in file.parts]


def test_an_embedded_installation_has_moved_here_intact(production, client, fixture_directory):
    assert_installation_intact(client, fixture_directory)
    assert [installation.list_stored_files() for installation in (production.web, *production.workers)] == [
        [],
        [],
        [],
    ]


def test_a_series_spreads_over_the_workers_and_gives_what_one_process_does(
    production, client, synthetic_directory, tmp_path
):
    dataset = client.add_dataset(synthetic_directory)
    query = {"method": "baseline", "shares": [0.3], "repeats": 4, "method_seeds": [1, 2]}
    runs = client.post(f"datasets/{dataset}/series/", **query).json()["runs"]
    client.wait_for_all_jobs()
    for worker in production.workers:
        assert any(file.name == "rankings.parquet" for file in list_cached_files(worker, dataset))
    (tmp_path / "dataset.zip").write_bytes(client.get(f"datasets/{dataset}/download/").content)
    with linkage.unpacked(tmp_path / "dataset.zip") as directory:
        content = linkage.read_dataset(directory)
        for run in runs:
            solution = client.get_json(f"solutions/{run['id']}/")
            local_result = linkage.link(content, "baseline", solution["split"], seed=solution["seed"]).table(
                content
            )
            server_result = pl.read_csv(
                client.get(f"solutions/{run['id']}/download/").content, schema=local_result.schema
            )
            assert server_result.sort("source", "target").equals(local_result.sort("source", "target"))
    assert len(runs) == 8


@pytest.mark.long
def test_pictures_are_encoded_by_both_workers_into_what_one_process_gives(
    production, client, resnet_weights, tmp_path
):
    (images := tmp_path / "dataset/source/images").mkdir(parents=True)
    for number in range(140):
        (images / f"{number}.png").write_bytes(generate_png())
    (images.parent / "posts.csv").write_text(
        "author,image\n" + "".join(f"{n % 20},{n}.png\n" for n in range(140))
    )
    dataset = client.add_dataset(tmp_path / "dataset")
    accepted = client.post(f"datasets/{dataset}/analyses/", kind="images", parameters={"encoder": "resnet18"})
    analysis = client.wait_for_success(accepted, timeout=300)
    for worker in production.workers:
        assert any(file.parent.name == "pictures" for file in list_cached_files(worker, dataset))

    content = linkage.read_dataset(tmp_path / "dataset")
    cache = tmp_path / "cache"
    local_result = analyse(content, "images", cache=AnalysisCache(write_directory=cache), encoder="resnet18")
    assert client.get_json(f"analyses/{analysis}/")["report"]["notes"] == local_result.notes
    shards = [
        file
        for worker in production.workers
        for file in list_cached_files(worker, dataset)
        if file.parent.name == "cache"
    ]
    assert len(shards) == 3
    assert pl.read_parquet(shards).sort("digest").equals(pl.read_parquet(cache).sort("digest"))
    assert not [job for job in client.get_json("jobs/")["results"] if job["title"].startswith("Encode")]


def test_an_erasure_and_a_deletion_reach_every_machine(production, client):
    word = generate_unique_word()
    installations = (production.web, *production.workers)
    content = {
        "source/identities.csv": "id,username,image\n1,ann,a.png\n2,bo,\n",
        "source/images/a.png": (portrait := generate_png()),
        "source/posts.csv": f"author,text\n1,{word}\n2,other\n",
        "target/identities.csv": "id,username\na,ann\nb,bo\n",
        "truth.csv": "source,target\n1,a\n2,b\n",
    }
    route = f"datasets/{(dataset := client.add_dataset(content))}/"

    def contains_erased_data(installation):
        for file in list_cached_files(installation, dataset):
            try:
                stored = file.read_bytes()
            except FileNotFoundError:
                continue
            if stored == portrait or (file.suffix == ".parquet" and word in read_parquet_text(stored)):
                return True
        return False

    client.get(f"{route}download/")
    run = {"name": "Reads the posts", "method": "cnl"}
    wait_until(
        lambda: (
            client.wait_for_success(client.post(f"{route}solutions/", **run))
            and all(map(contains_erased_data, installations))
        )
    )
    client.wait_for_success(
        client.post(f"{route}identities/erase/", identities=[{"side": "source", "id": "1"}])
    )
    wait_until(lambda: not any(map(contains_erased_data, installations)), timeout=20)
    assert list_cached_files(production.workers[0], dataset)
    assert client.delete(route).status_code == 204
    wait_until(
        lambda: not any(list_cached_files(installation, dataset) for installation in installations),
        timeout=20,
    )


def test_during_a_bucket_outage_cached_views_respond_and_uploads_get_503(services, client):
    route = f"datasets/{client.get_json('datasets/')['results'][0]['id']}/"
    pair = client.get_json(f"{route}truth/")["results"][0]
    solution = client.get_json(f"{route}solutions/")["results"][0]["id"]

    def fetch_views():
        query = {"source": pair["source"], "split": "default"}
        return [
            client.get_json(f"{route}pair/", solution=solution, links="solution", printable=True, **query),
            client.get_json(f"{route}evidence/", source=pair["source"], target=pair["target"]),
        ]

    warm = fetch_views()
    with services["seaweedfs"].simulate_outage():
        assert fetch_views() == warm
        response = client.submit_dataset()
        assert (response.status_code, "storage" in response.json()["detail"]) == (503, True)
    client.add_dataset()


def test_failed_logins_are_counted_where_all_machines_see_them(production):
    anonymous_client = HttpClient(production.client.base_url, "")
    with pytest.raises(AssertionError):
        anonymous_client.log_in("nobody")
    with psycopg.connect(production.shared["DATABASE_URL"]) as database:
        assert database.execute("SELECT 1 FROM linky_cache WHERE cache_key LIKE '%login_failed%'").fetchall()


@pytest.mark.parametrize(
    ("unset", "message"),
    [
        ("LINKY_SECRET_KEY", "secret key"),
        ("DATABASE_URL", "same installation"),
        ("S3_URL", "same installation"),
    ],
)
@pytest.mark.long
def test_a_machine_that_lacks_a_shared_setting_does_not_start(production, tmp_path, unset, message):
    assert message in Installation(tmp_path, **production.shared | {unset: ""}).run_failing_command(
        "serve", "--only", "sweep"
    )


@pytest.mark.long
def test_a_backup_under_load_restores_into_sqlite(production, client, fixture_directory, tmp_path):
    with run_background_writes(client):
        production.web.run_command("backup", tmp_path / "backup")
    (embedded := Installation(tmp_path / "home")).run_command("restore", tmp_path / "backup")
    with embedded.run_services("web", "short", "long", "sweep") as base_url:
        moved = HttpClient(base_url, client.token)
        moved.session.cookies.update(client.session.cookies)
        verify_and_delete_load_datasets(moved)
        assert_installation_intact(moved, fixture_directory)


def test_the_cache_keeps_to_its_bound_by_dropping_what_was_longest_unused(services, settings, tmp_path):
    settings.LINKY_HOME = tmp_path
    settings.LINKY_CACHE_GB = 2500 / linkage.limits.GIGABYTE
    bucket = S3Storage(services["seaweedfs"].url + "-bound")
    names = [f"datasets/one/{number}" for number in range(4)]
    for name in names:
        bucket.save_stream(name, ContentFile(bytes(1000)))
    for age, name in enumerate(reversed(names)):
        os.utime(bucket.get_local_path(name), (0, time.time() - 1000 - age))
    bucket.get_local_path(names[0])
    bucket.evict_stale_files()
    assert sorted(bucket.cache.list_files("datasets")) == [names[0], names[3]]
    assert bucket.get_local_path(names[1]).read_bytes() == bytes(1000)


def test_a_deletion_carries_the_checksum_that_older_servers_require(services, settings, tmp_path):
    settings.LINKY_HOME = tmp_path
    sent = []
    bucket = S3Storage(services["seaweedfs"].url + "-bound")
    name = "uploads/one"
    bucket.save_stream(name, ContentFile(b"x"))
    bucket._client.meta.events.register(
        "before-send.s3.DeleteObjects", lambda request, **_: sent.append(request)
    )
    bucket.delete_files([name])
    assert not bucket.file_exists(name)
    assert base64.b64decode(sent[0].headers["Content-MD5"]) == hashlib.md5(sent[0].body).digest()
