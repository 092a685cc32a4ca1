"""Read an installation's contents through its interfaces, in a form that is stable across versions."""

import hashlib
import io
import json
import zipfile

import polars as pl

from tests.utils.files import build_upload
from tests.utils.wait import wait_until

RESEARCHER = "kept"
METRICS = ("prec@1", "hits@10", "mrr")


def load_expected_snapshot(fixture_directory):
    return json.loads((fixture_directory / "holdings.json").read_text())


def take_snapshot(client):
    return {
        item["name"]: _snapshot_dataset(client, item["id"]) for item in _list_results(client, "datasets/")
    }


def _list_results(client, route, **query):
    return client.get_json(route, page_size=200, **query)["results"]


def _snapshot_dataset(client, id):
    dataset = client.get_json(route := f"datasets/{id}/")
    versions = range(1, dataset["truth_version"] + 1)
    with zipfile.ZipFile(io.BytesIO(_download_file(client, f"{route}download/"))) as archive:
        download = {name: archive.read(name) for name in archive.namelist()}
    return {
        "id": id,
        "counts": dataset["counts"],
        "tables": {
            name: _fingerprint_table(text) for name, text in download.items() if name.endswith(".csv")
        },
        "pictures": _compute_digest(
            sorted(_compute_digest(file) for name, file in download.items() if "/images/" in name)
        ),
        "truth": [
            _fingerprint_table(_download_file(client, f"{route}truth/download/", version=version))
            for version in versions
        ],
        "solutions": {
            item["name"]: _snapshot_solution(client, item["id"], versions)
            for item in _list_results(client, f"{route}solutions/", split="default")
        },
        "analyses": {
            item["id"]: _snapshot_analysis(client, item["id"])
            for item in _list_results(client, f"{route}analyses/")
        },
    }


def _snapshot_solution(client, id, versions):
    evaluations = [
        client.get_json(f"solutions/{id}/", split="default", **query)
        for query in ({}, *({"truth_version": version} for version in versions))
    ]
    return {
        "id": id,
        "scores": [
            [item["total"], *(round(item["metrics"][name], 9) for name in METRICS)] for item in evaluations
        ],
        "download": _fingerprint_table(_download_file(client, f"solutions/{id}/download/")),
    }


def _snapshot_analysis(client, id):
    tables = client.get_json(f"analyses/{id}/")["report"]["tables"]
    return {
        name: _fingerprint_table(_download_file(client, f"analyses/{id}/tables/{name}/download/"))
        for name in tables
    }


def _download_file(client, route, **query):
    response = client.get(route, **query)
    assert response.status_code == 200, (route, response.content)
    return response.content


def _fingerprint_table(csv):
    """Return a fingerprint of `csv` that is independent of row order and quoting."""
    rows = pl.read_csv(csv, infer_schema=False).fill_null("").rows()
    return f"{len(rows)} rows, {_compute_digest(sorted(rows))}"


def _compute_digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def visit_dataset_pages(client, dataset):
    """Request every page and view of `dataset`, an entry of a snapshot."""
    route = f"datasets/{dataset['id']}/"
    solutions = [item["id"] for item in dataset["solutions"].values()]
    pages = ["", "admin/datasets/pair/", *(f"solutions/{id}/?split=default" for id in solutions)]
    pages += [route + page for page in ("", "solutions/", "series/", "inspect/", "why/", "analyses/")]
    for id, tables in dataset["analyses"].items():
        pages += [f"analyses/{id}/", *(f"analyses/{id}/tables/{name}/" for name in tables)]
    assert [page for page in pages if client.get_page(f"/{page}").status_code != 200] == []

    wait_until(lambda: client.get(f"{route}difficulty/", split="default").status_code == 200)
    pair = _list_results(client, f"{route}truth/")[0]
    for solution in solutions:
        query = {"solution": solution, "split": "default"}
        assert client.get_json(f"{route}pair/", source=pair["source"], **query)["candidates"]
        client.get_json(f"{route}why/", **query)
    client.get_json(f"{route}evidence/", source=pair["source"], target=pair["target"])
    identity_with_image = next(
        item for item in _list_results(client, f"{route}identities/") if item["picture"]
    )
    assert client.get_page(identity_with_image["picture"]).headers["Content-Type"] == "image/webp"
    assert identity_with_image in _list_results(
        client, f"{route}identities/", q=identity_with_image["username"]
    )


def assert_installation_intact(client, fixture_directory):
    expected = load_expected_snapshot(fixture_directory)
    assert take_snapshot(client) == expected["datasets"]
    visit_dataset_pages(client, dataset := expected["datasets"]["Generated"])
    route = f"datasets/{dataset['id']}/truth/"
    target = client.get_json(route)["results"][0]["target"]
    response = client.post(
        f"{route}upload/", file=build_upload(f"source,target\n{expected['erased']},{target}\n")
    )
    assert client.wait_for_job(response)["outcome"].endswith("erased identity: 1.")
