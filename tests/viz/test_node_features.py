"""Test the node features of stored datasets, including those stored in format 1."""

from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from django.apps import apps
from django.db import connection
from scipy import io

import linkage
from datasets.models import Dataset, Identity
from datasets.storage import files
from tests.utils.files import read_download
from tests.utils.wait import wait_until

NODE_COUNT = 24
ONE_HOT = np.eye(4)[np.arange(NODE_COUNT) % 4]


@pytest.fixture
def dataset(owner, tmp_path):
    """Upload two rings with a one-hot matrix `label` and an integer column `attr`."""
    ring = np.roll(np.eye(NODE_COUNT), 1, axis=1) + np.roll(np.eye(NODE_COUNT), -1, axis=1)
    ages = 20 + np.arange(NODE_COUNT)[:, None] % 3
    variables = {"A1": ring, "A2": ring, "label1": ONE_HOT, "label2": ONE_HOT, "attr1": ages, "attr2": ages}
    (directory := tmp_path / "rings").mkdir()
    io.savemat(directory / "rings.mat", variables | {"gnd": [[0, 0], [1, 1], [2, 2]]})
    return Dataset.objects.get(pk=owner.add_dataset(directory))


def download_features(owner, dataset, tmp_path):
    (tmp_path / "export.zip").write_bytes(read_download(owner.get(f"datasets/{dataset.pk}/download/")))
    with linkage.unpacked(tmp_path / "export.zip") as directory:
        return linkage.as_arrays(linkage.read_dataset(directory))["source_features"]


def test_migration_restores_a_one_hot_matrix_and_leaves_numbers(owner, dataset, tmp_path):
    expected = download_features(owner, dataset, tmp_path)
    np.testing.assert_equal(expected[:, 1:], ONE_HOT)
    for identity in Identity.objects.filter(dataset=dataset):
        identity.extra["attributes"]["label"] = identity.attributes["label"].removesuffix(" of 4")
        identity.save(update_fields=["extra"])
    assert download_features(owner, dataset, tmp_path).shape == (NODE_COUNT, 2)

    (path,) = Path(apps.get_app_config("datasets").path).glob("migrations/*_one_hot_widths.py")
    import_module(f"datasets.migrations.{path.stem}").add_one_hot_widths(apps, connection.schema_editor())
    np.testing.assert_equal(download_features(owner, dataset, tmp_path), expected)


def test_evidence_has_features_although_stored_evidence_lacks_them(owner, dataset):
    no_signals = pl.DataFrame(schema={"signal": str, "width": int})
    files.write_frame(f"{dataset.revision_prefix}/evidence/signals.parquet", no_signals)
    route = f"datasets/{dataset.pk}/evidence/"
    wait_until(lambda: owner.get(route, source="1", target="13").status_code != 202)
    signals = owner.get_json(route, source="1", target="13")["signals"]
    assert {row["signal"]: row["similarity"] for row in signals}["features"] == pytest.approx(1, abs=1e-4)
