"""Erasure and deletion leave no trace in any store, and the remaining data stays correct."""

import io
import re
import zipfile

import polars as pl
import pytest
from django.conf import settings
from django.db import connection

from datasets.models import Dataset
from tests.utils.clients import UserClient
from tests.utils.factories import generate_png, generate_unique_word
from tests.utils.files import build_upload, is_prefix_deleted, list_stored_names, read_download
from tests.utils.search import wait_until_indexed
from tests.utils.stores import find_stores_containing, read_in_subprocess
from tests.utils.wait import wait_until


class ErasureScenario:
    """A dataset of five users and a solution. The second user has unique words in every field."""

    def __init__(self, client):
        self.client = client
        self.id = generate_unique_word()
        self.name = generate_unique_word()
        self.image = generate_png()
        id = self.id
        name = self.name
        source_ids = ["1", id, "3", "4", "5"]
        usernames = ["ann", name, "cyrus", "dinah", "edgar"]
        profiles = [
            f"{source},{username},,,,," for source, username in zip(source_ids, usernames, strict=True)
        ]
        profiles[1] = f"{id},{name},{name},{name},{name}.png,{name},{name}"
        self.truth_csv = "source,target\n" + "".join(
            f"{source},{target}\n" for source, target in zip(source_ids, "abcde", strict=True)
        )
        self.solution_csv = f"source,target,rank\n{id},b,1\n3,b,1\n3,c,2\n4,d,1\n5,c,1\n5,e,2\n"
        content = {
            "source/identities.csv": "id,username,name,bio,image,groups,pet\n" + "\n".join(profiles),
            "source/edges.csv": f"from,to\n1,{id}\n{id},3\n3,4\n4,5\n",
            "source/posts.csv": f"author,text,tags\n{id},{name},{name}\n4,dumplings dumplings,\n",
            f"source/images/{name}.png": self.image,
            "target/identities.csv": "id,username\na,ann\nb,bo\nc,cyrus\nd,dinah\ne,edgar\n",
            "target/edges.csv": "from,to\nb,c\nc,d\nd,e\n",
            "truth.csv": self.truth_csv,
            "splits/fold.csv": f"source,target,split\n1,a,train\n{id},b,test\n3,c,test\n4,d,test\n5,e,test\n",
        }
        self.dataset = client.add_dataset(content, f"Study {generate_unique_word()}")
        self.route = f"datasets/{self.dataset}/"
        self.solution = client.add_solution(self.dataset, self.solution_csv, f"Run {generate_unique_word()}")
        self._populate_stores()

    def _populate_stores(self):
        client = self.client
        route = self.route
        client.post(f"{route}truth/", pairs=[{"source": self.id, "target": "b", "reason": f"Is {self.name}"}])
        pair = Dataset.objects.get(pk=self.dataset).pairs.get(source__id=self.id)
        client.page_client.post(
            f"/admin/datasets/pair/{pair.pk}/change/", {"status": "confirmed", "reason": self.name}
        )
        duplicate_rows = f"source,target,score\n{self.id},b,1\n{self.id},b,2\n"
        client.wait_for_job(client.submit_solution(self.dataset, duplicate_rows))
        wrong_side_response = client.post(
            f"{route}truth/upload/", file=build_upload(f"source,target\n1,a\n3,{self.id}\n")
        )
        assert self.id in client.wait_for_job(wrong_side_response)["error"]
        assert self.search_ids(self.name) == [self.id]
        client.get_json(f"{route}pair/", source=self.id, solution=self.solution, links="solution")
        read_download(client.get(f"{route}download/"))
        self.wait_for_cleanup()
        if settings.ELASTICSEARCH_URL:
            wait_until_indexed(self.dataset)
        matching_stores = find_stores_containing(self.name)
        assert any(store.endswith("posts.parquet") for store in matching_stores)
        assert ("search server" in matching_stores) == bool(settings.ELASTICSEARCH_URL)

    def wait_for_cleanup(self):
        self.client.wait_for_all_jobs()
        wait_until(lambda: not self.client.workspace.jobs.filter(tidied=False).exists())

    def search_ids(self, query):
        return [
            result["id"] for result in self.client.get_json(f"{self.route}identities/", q=query)["results"]
        ]

    def erase_identities(self, **ids):
        identities = [{"side": side, "id": id} for side, id in ids.items()]
        self.client.wait_for_success(
            self.client.post(f"{self.route}identities/erase/", identities=identities)
        )
        self.wait_for_cleanup()

    def download_table(self, route):
        return pl.read_csv(read_download(self.client.get(route)), infer_schema=False)


@pytest.fixture
def scenario(owner):
    return ErasureScenario(owner)


@pytest.fixture(scope="module")
def erased_scenario(workers):
    scenario = ErasureScenario(UserClient())
    scenario.erase_identities(source=scenario.id, target="b")
    return scenario


def test_an_erased_identity_is_in_no_store(erased_scenario):
    assert find_stores_containing(erased_scenario.id, erased_scenario.name) == []
    assert (
        erased_scenario.search_ids(erased_scenario.name)
        == erased_scenario.search_ids(erased_scenario.id)
        == []
    )
    assert list_stored_names(f"datasets/{erased_scenario.dataset}/pictures") == []
    assert len(list_stored_names(f"datasets/{erased_scenario.dataset}/revisions")) == 1


def test_scores_exclude_erased_identities_in_every_truth_version(erased_scenario):
    for query in ({}, {"truth_version": 1}):
        solution = erased_scenario.client.get_json(f"solutions/{erased_scenario.solution}/", **query)
        assert (solution["total"], solution["stale"]) == (3, False)
        assert solution["metrics"]["mrr"] == pytest.approx((1 + 1 + 0.5) / 3)


def test_downloads_have_the_correct_ids_after_an_erasure(erased_scenario):
    ranks = erased_scenario.download_table(f"solutions/{erased_scenario.solution}/download/").cast(
        {"rank": pl.Float64}
    )
    assert ranks.rows() == [("3", "c", 1), ("4", "d", 1), ("5", "c", 1), ("5", "e", 2)]
    truth = erased_scenario.download_table(f"{erased_scenario.route}truth/download/?version=1").select(
        "source", "target"
    )
    assert truth.rows() == [("1", "a"), ("3", "c"), ("4", "d"), ("5", "e")]
    archive = zipfile.ZipFile(
        io.BytesIO(read_download(erased_scenario.client.get(f"{erased_scenario.route}download/")))
    )
    assert archive.read("source/edges.csv").split() == [b"from,to", b"3,4", b"4,5"]
    assert archive.read("source/posts.csv").splitlines()[1:] == [b"4,dumplings dumplings"]
    assert archive.read("splits/fold.csv").split()[1:] == [
        b"1,a,train",
        b"3,c,test",
        b"4,d,test",
        b"5,e,test",
    ]


def test_the_baseline_and_the_inspector_resolve_identities_after_an_erasure(erased_scenario):
    solution = erased_scenario.client.add_solution(erased_scenario.dataset)
    assert erased_scenario.client.get_json(f"solutions/{solution}/")["metrics"]["prec@1"] == 1
    view = erased_scenario.client.get_json(f"{erased_scenario.route}pair/", source="4", solution=solution)
    assert (view["shown"]["identity"]["id"], view["shown"]["status"]) == ("d", "confirmed")
    assert {neighbour["identity"]["id"] for neighbour in view["source"]["neighbours"]} == {"3", "5"}
    assert view["source"]["words"][0]["word"] == "dumplings"
    assert erased_scenario.search_ids("dinah") == ["4", "d"]


def test_a_later_upload_does_not_restore_an_erased_identity(erased_scenario):
    client = erased_scenario.client
    truth = client.wait_for_job(
        client.post(f"{erased_scenario.route}truth/upload/", file=build_upload(erased_scenario.truth_csv))
    )
    assert truth["outcome"] == "Nothing changed. Rows left out, since they name an erased identity: 1."
    response = client.submit_solution(erased_scenario.dataset, erased_scenario.solution_csv)
    assert client.wait_for_job(response)["outcome"].endswith("erased identity: 2.")
    assert client.get_json(f"solutions/{response.json()['id']}/")["metrics"]["mrr"] == pytest.approx(2.5 / 3)
    assert (
        client.post(
            f"{erased_scenario.route}truth/", pairs=[{"source": erased_scenario.id, "target": "c"}]
        ).status_code
        == 400
    )
    erased_scenario.wait_for_cleanup()
    assert find_stores_containing(erased_scenario.id, erased_scenario.name) == []


@pytest.mark.parametrize(
    "table",
    ["source,target,score\n3,{},1\n", "source,target,score\n3,c,{}\n", "{},b,c,d\n3,c,x,y\n"],
    ids=["on the wrong side", "as a score", "as a header"],
)
def test_an_error_message_does_not_quote_an_erased_id(erased_scenario, table):
    job = erased_scenario.client.wait_for_job(
        erased_scenario.client.submit_solution(erased_scenario.dataset, table.format(erased_scenario.id))
    )
    assert "(an erased id)" in job["error"]
    assert erased_scenario.id not in job["error"]


def test_an_error_message_quotes_other_ids_unless_they_are_truncated(erased_scenario):
    errors = [
        erased_scenario.client.wait_for_job(
            erased_scenario.client.submit_solution(
                erased_scenario.dataset, f"source,target,score\n3,{id},1\n"
            )
        )
        for id in ("o'neil", "x" * 70)
    ]
    assert '"o\'neil" is not an id' in errors[0]["error"]
    assert "(a long value) is not an id" in errors[1]["error"]


def test_a_dataset_is_usable_after_its_entire_test_list_is_erased(owner, scenario):
    for source in ("5", scenario.id, "3", "4"):
        scenario.erase_identities(source=source)
    assert owner.get_json(f"solutions/{scenario.solution}/")["metrics"] == {}
    assert owner.get_json(scenario.route)["counts"]["source"] == {"identities": 1, "edges": 0, "posts": 0}
    for page in ("", "solutions/", "inspect/"):
        assert owner.page_client.get(f"/{scenario.route}{page}").status_code == 200


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's files.")
def test_no_erased_id_remains_in_the_pages_of_a_large_database(owner):
    """SQLite moves rows between pages as its B-trees grow, and may leave stale copies."""
    ids = [generate_unique_word() for _ in range(4000)]
    content = {"source/identities.csv": "\n".join(["id", *ids]), "target/identities.csv": "id\na\n"}
    route = f"datasets/{owner.add_dataset(content)}/identities/erase/"
    owner.wait_for_success(owner.post(route, identities=[{"side": "source", "id": id} for id in ids[::10]]))
    database = b"".join(map(read_in_subprocess, settings.LINKY_HOME.glob("database/*.sqlite3*")))
    stored_ids = set(re.findall("(?=(w[0-9a-f]{10}))", database.decode("latin-1")))
    assert stored_ids & set(ids) == set(ids) - set(ids[::10])


def test_a_deleted_dataset_is_in_no_store(owner, scenario):
    names = [
        owner.get_json(route)["name"].split()[1]
        for route in (scenario.route, f"solutions/{scenario.solution}/")
    ]
    assert owner.delete(scenario.route).status_code == 204
    assert find_stores_containing(scenario.id, scenario.name, *names) == []
    assert is_prefix_deleted(f"datasets/{scenario.dataset}")


def test_a_deleted_workspace_is_in_no_store(owner, scenario):
    route = f"workspaces/{owner.workspace.pk}/"
    owner.patch(route, name=(name := generate_unique_word()))
    owner.set_job_limit(0)
    owner.submit_dataset({"source/identities.csv": f"id\n{scenario.id}\n"})
    assert owner.delete(route).status_code == 204
    assert find_stores_containing(scenario.id, scenario.name, name) == []
    assert owner.get_json("workspaces/")["count"] == 0
