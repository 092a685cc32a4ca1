"""JSON columns. PostgreSQL's jsonb sorts keys and rejects NUL, so these tests also run on the services."""

import io
import json
import re
from importlib import import_module

import polars as pl
import pytest
from django.apps import apps
from django.utils.html import strip_tags

from datasets.jobs.lifecycle import notify_workers_of_due_jobs
from datasets.models import Dataset
from tests.utils.files import build_upload, build_zip

CONTENT = {
    "source/identities.csv": "id,username,location,bio\nid-1,username-1,location-1,bio-1\n",
    "target/identities.csv": "id\nid-2\n",
}


def read_preview_cells(user, dataset):
    """Return the first table of the preview page that has a bio, as a mapping from header to cell."""
    page = user.page_client.get(f"/datasets/{dataset}/preview/").text
    table = next(table for table in re.findall(r"<table.*?</table>", page, re.DOTALL) if "bio-1" in table)
    headers = [strip_tags(cell).split()[0] for cell in re.findall(r"<th[ >].*?</th>", table, re.DOTALL)]
    return dict(zip(headers, re.findall(r"<td[^>]*>(.*?)</td>", table), strict=True))


def assert_headers_match_cells(user, dataset):
    expected = {column: f"{column}-1" for column in ("id", "username", "location", "bio")}
    assert read_preview_cells(user, dataset) == expected


def test_the_preview_shows_each_cell_under_its_header(owner):
    assert_headers_match_cells(owner, owner.add_dataset(CONTENT, preview=True))


def test_the_migration_repairs_a_preview_whose_keys_were_sorted(owner):
    dataset = Dataset.objects.get(pk=owner.add_dataset(CONTENT, preview=True))
    for file in dataset.report["files"]:
        del file["column_order"]
        file["columns"] = dict(sorted(file["columns"].items(), key=lambda item: (len(item[0]), item[0])))
    dataset.save()
    import_module("datasets.migrations.0008_order_report_columns").order_report_columns(apps, None)
    notify_workers_of_due_jobs()
    owner.wait_for_all_jobs()
    assert_headers_match_cells(owner, dataset.pk)


def build_parquet(columns):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("identities.jsonl", json.dumps({"id": "1", "p\0et": "c\0at"})),
        ("identities.parquet", build_parquet({"id": ["1"], "p\0et": ["c\0at"]})),
    ],
    ids=["json", "parquet"],
)
def test_a_nul_in_a_key_is_dropped(owner, name, content):
    files = {f"source/{name}": content, "target/identities.csv": "id\na\n"}
    dataset = Dataset.objects.get(pk=owner.add_dataset(files))
    assert dataset.get_identity("source", "1").attributes == {"pet": "cat"}
    assert "\\u0000" not in json.dumps([dataset.networks, dataset.report, dataset.notes])


def test_a_nul_in_a_correction_is_rejected(owner):
    upload = build_upload(build_zip(CONTENT), "dataset.zip")
    response = owner.post("datasets/", name="Tiny", file=upload, columns=json.dumps({"i\0d": "id"}))
    assert response.status_code == 400


def test_attributes_are_listed_in_the_order_of_their_columns(owner):
    content = CONTENT | {"source/identities.csv": "id,zodiac sign,pet\n1,leo,cat\n"}
    (identity,) = owner.get_json(f"datasets/{owner.add_dataset(content)}/identities/", side="source")[
        "results"
    ]
    assert list(identity["attributes"]) == ["zodiac sign", "pet"]
