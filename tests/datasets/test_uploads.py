"""Test previews, parts added to an existing dataset, and export formats."""

import io
import os
import subprocess
import sys
from datetime import timedelta

import numpy as np
import openpyxl
import polars as pl
from django.utils import timezone

from datasets.maintenance import run_maintenance
from datasets.models import Dataset
from tests.utils.factories import generate_png, generate_unique_word
from tests.utils.files import build_upload, build_zip, read_download
from tests.utils.stores import find_stores_containing
from tests.utils.wait import wait_until

CYCLE_EDGES = "0 1\n1 2\n2 0\n0 2\n"


def test_preview_is_corrected_and_then_imported(owner):
    files = {"cats.edges": CYCLE_EDGES, "dogs.edges": CYCLE_EDGES, "pairs.txt": "0 1\n1 2\n"}
    accepted = owner.submit_dataset(files, preview=True)
    route = f"datasets/{accepted.json()['id']}/"
    assert "--source" in owner.wait_for_job(accepted)["error"]
    assert owner.get(f"{route}truth/").status_code == 409
    owner.wait_for_success(owner.post(f"{route}preview/", source="dogs"))
    report = owner.get_json(route)["report"]
    assert report["outline"]["sides"][0]["name"] == "dogs"
    assert report["files"][-1]["first_rows"][0] == ["0", "1"]
    owner.wait_for_success(owner.post(f"{route}import/"))
    dataset = owner.get_json(route)
    assert (dataset["state"], dataset["networks"]["source"]["name"]) == ("ready", "dogs")
    assert [file["first_rows"] for file in dataset["report"]["files"]] == [[]] * 3
    assert owner.post(f"{route}import/").status_code == 409


def test_unconfirmed_upload_is_deleted(owner):
    word = generate_unique_word()
    dataset_id = owner.wait_for_success(owner.submit_dataset({"users.csv": f"id\n{word}\n"}, preview=True))
    assert find_stores_containing(word)
    Dataset.objects.filter(pk=dataset_id).update(created=timezone.now() - timedelta(days=2))
    run_maintenance()
    assert wait_until(lambda: not find_stores_containing(word))


def test_added_parts_do_not_restore_an_erased_identity(owner):
    erased_id = generate_unique_word()
    files = {
        "source/identities.csv": f"id,image\n{erased_id},\n1,\n2,two.png\n",
        "source/edges.csv": f"from,to\n{erased_id},{erased_id}\n1,2\n",
        "target/identities.csv": "id\na\nb\n",
        "truth.csv": "source,target\n1,a\n2,b\n",
    }
    dataset_id = owner.add_dataset(files)
    route = f"datasets/{dataset_id}/"
    assert f"'{erased_id}', '{erased_id}'" in [
        example for note in owner.get_json(route)["report"]["notes"] for example in note["examples"]
    ]
    solution = owner.add_solution(dataset_id, "source,target,score\n2,a,2\n2,b,1\n")
    owner.wait_for_success(
        owner.post(f"{route}identities/erase/", identities=[{"side": "source", "id": erased_id}])
    )
    parts = {
        "source/edges.csv": f"from,to\n1,2\n2,1\n{erased_id},1\n",
        "source/posts.csv": f"author,text\n2,Hi\n{erased_id},{erased_id}\n",
        "source/images/two.png": generate_png(),
        "splits/late.csv": "source,target,split\n1,a,train\n",
    }
    owner.wait_for_success(owner.post(f"{route}parts/", file=build_upload(build_zip(parts), "parts.zip")))
    dataset = owner.get_json(route)
    assert dataset["revision"] == 3
    assert dataset["counts"]["source"] == {"identities": 2, "edges": 2, "posts": 1}
    assert owner.get_json(f"solutions/{solution}/", split="late")["metrics"]["mrr"] == 1
    assert owner.get_json(f"{route}identities/", q="2")["results"][0]["picture"]
    assert wait_until(lambda: not find_stores_containing(erased_id))


def test_every_page_renders_for_a_single_network_dataset(owner):
    posts = build_upload("user_id;text\n1;Hello there\n-1;Lost\n", "tweets.csv")
    dataset_id = owner.wait_for_success(owner.post("datasets/", name="Alone", file=posts))
    for page in ("", "solutions/", "series/", "why/", "inspect/", "aliases/?name=1"):
        assert owner.page_client.get(f"/datasets/{dataset_id}/{page}").status_code == 200
    for route in (
        "download/",
        "truth/download/",
        "identities/?q=1",
        "pair/?source=1",
        "difficulty/",
        "runs/",
    ):
        assert owner.client.get(f"/api/v1/datasets/{dataset_id}/{route}").status_code < 500
    assert "only one network" in owner.submit_solution(dataset_id).json()["detail"]


def test_pulled_dataset_round_trips_as_matrix_and_exports_in_every_format(owner, server_url, tmp_path):
    dataset_id = owner.add_dataset()
    argv = ["pull", "Tiny", "--out", tmp_path / "tiny", "--arrays", tmp_path / "tiny.npz", "--with-test"]
    environment = {**os.environ, "LINKY_URL": server_url, "LINKY_TOKEN": owner.token}
    subprocess.run([sys.executable, "-m", "linky", *argv], env=environment, check=True)
    assert ",'=1+1" in (tmp_path / "tiny/source/identities.csv").read_text()
    arrays = np.load(tmp_path / "tiny.npz")
    scores = np.zeros((4, 5))
    scores[*arrays["test_pairs"].T] = 1
    np.savez(
        tmp_path / "run.npz", scores=scores, source_ids=arrays["source_ids"], target_ids=arrays["target_ids"]
    )
    route = f"solutions/{owner.add_solution(dataset_id, tmp_path / 'run.npz')}/"
    solution = owner.get_json(route)
    assert (solution["metrics"]["mrr"], solution["report"]["layout"]) == (1, "a score matrix")

    assert read_download(owner.get(f"{route}download/", form="trec")).startswith(b"007 Q0 7 1 1.0 linky\n")
    assert b"007 0 7 1\n" in read_download(owner.get(f"datasets/{dataset_id}/truth/download/", form="trec"))
    assert b"mrr 007 1.0\n" in read_download(owner.get(f"{route}results/download/", form="trec"))
    results = pl.read_parquet(read_download(owner.get(f"{route}results/download/", form="parquet")))
    assert sorted(results["source"]) == sorted(arrays["source_ids"])
    workbook = openpyxl.load_workbook(io.BytesIO(read_download(owner.get(f"{route}download/", form="xlsx"))))
    assert "9007199254740993" in [cell.value for cell in workbook.active["A"]]
