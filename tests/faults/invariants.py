"""Assertions that must hold after any fault. The library recomputes rankings and metrics from downloads."""

import io
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from django.conf import settings
from django.db.models import Sum

import linkage
from datasets.models import Dataset, Identity, Job
from datasets.storage import networks
from linkage.dataset import SIDES
from solutions.models import Solution
from tests.faults import data
from tests.utils.files import list_stored_names, read_download
from tests.utils.wait import wait_until

# The quota usage of the first import in this process, which is the reference for all later imports.
_reference_bytes = {}


def assert_all_jobs_finish(harness):
    harness.wait_for_all_jobs()
    wait_until(lambda: not harness.workspace.jobs.filter(tidied=False).exists())


def assert_job_outcome(harness, job, allowed_error):
    """Assert that `job` succeeded, or failed with `allowed_error`. A system job must always succeed."""
    payload = harness.get_json(f"jobs/{job.pk}/")
    if allowed_error and not job.is_upkeep and payload["state"] == "failed":
        assert allowed_error in payload["error"]
    else:
        assert (payload["state"], payload["error"]) == ("done", "")


def assert_listings_are_complete(harness):
    """Assert that the API lists only complete datasets and solutions. This also holds while a job runs."""
    for dataset in harness.get_json("datasets/")["results"]:
        assert Job.objects.get(subject_id=dataset["id"]).state == "done"
        for solution in harness.get_json(f"datasets/{dataset['id']}/solutions/", split="first")["results"]:
            assert Job.objects.get(subject_id=solution["id"]).state == "done"
            assert solution["metrics"]


def assert_no_partial_results(harness):
    assert_listings_are_complete(harness)
    workspace = harness.workspace
    assert not workspace.jobs.filter(is_upkeep=True).exclude(state="done").exists()
    wait_until(lambda: not workspace.datasets.exclude(state="ready").exists())
    assert {str(dataset.pk) for dataset in workspace.datasets.all()} <= harness.expected_datasets.keys()
    for dataset_id, expected in harness.expected_datasets.items():
        solution_ids = {str(solution.pk) for solution in Solution.objects.filter(dataset=dataset_id)}
        assert solution_ids <= expected.solutions.keys()


def assert_published_once(harness):
    """Assert that no retry has repeated a version, an audit entry, an identity row or a quota charge."""
    for dataset in harness.workspace.datasets.all():
        expected = harness.expected_datasets[str(dataset.pk)]
        assert (dataset.truth_version, dataset.revision) == (expected.truth_version, expected.revision)
        audit_entries = harness.workspace.audit_entries.filter(
            action="dataset.imported", subject_id=dataset.pk
        )
        assert audit_entries.count() == 1
        identity_count = Identity.objects.filter(dataset=dataset).count()
        assert identity_count == 2 * data.IDENTITY_COUNT - len(expected.erased_ids)
        if dataset.revision == 1:
            solution_bytes = dataset.solutions.aggregate(total=Sum("stored_bytes", default=0))["total"]
            import_bytes = dataset.stored_bytes - solution_bytes
            assert import_bytes == pytest.approx(
                _reference_bytes.setdefault("import", import_bytes), rel=0.01
            )


def assert_no_data_loss(harness):
    """Assert that the downloads contain every acknowledged table row, image and solution."""
    for dataset_id, expected in harness.expected_datasets.items():
        archive = zipfile.ZipFile(io.BytesIO(read_download(harness.get(f"datasets/{dataset_id}/download/"))))
        for name, table in expected.tables.items():
            actual = pl.read_csv(archive.read(name), infer_schema=False).select(table.columns)
            assert _have_same_rows(actual, _exclude_ids(table, expected.erased_ids)), name
        actual_images = {name: archive.read(name) for name in archive.namelist() if "/images/" in name}
        expected_images = {
            name: content
            for name, content in data.generate_images().items()
            if Path(name).stem not in expected.erased_ids
        }
        assert actual_images == expected_images
        if expected.solutions:
            with TemporaryDirectory() as directory:
                archive.extractall(directory)
                _assert_solutions_match(harness, expected, linkage.read_dataset(Path(directory)))


def _assert_solutions_match(harness, expected, dataset):
    for solution_id, expected_rankings in expected.solutions.items():
        rankings = pl.read_parquet(
            read_download(harness.get(f"solutions/{solution_id}/download/", form="parquet"))
        )
        if expected_rankings is None and not expected.erased_ids:
            expected_rankings = linkage.link(dataset, "baseline", "none").table(dataset)
        elif expected_rankings is None:
            # The scores depend on whether the method ran before or after the erasure.
            expected_rankings = rankings
            assert rankings["source"].n_unique() == len(dataset.source)
        assert _have_same_rows(rankings, _exclude_ids(expected_rankings, expected.erased_ids))
        expected.solutions[solution_id] = rankings
        solution = linkage.solution_from(rankings, dataset)
        for split in ("first", "none"):
            payload = harness.get_json(f"solutions/{solution_id}/", split=split)
            assert (payload["stale"], payload["truth_version"]) == (False, expected.truth_version)
            assert payload["metrics"] == pytest.approx(linkage.score(dataset, solution, split).metrics)


def _exclude_ids(table, ids):
    return table.filter(~pl.any_horizontal(pl.col(pl.String).is_in(ids).fill_null(False))) if ids else table


def _have_same_rows(left, right):
    return left.sort(pl.all()).equals(right.sort(pl.all()))


def assert_no_orphaned_files(harness):
    # Some files are deleted only by the periodic maintenance.
    deadline = time.monotonic() + 3 * settings.LINKY_STALE_SECONDS
    while (orphans := _find_orphaned_files(harness)) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert orphans == set()


def list_unowned_files():
    """Return the files that belong to no dataset. There should be none unless a job is queued or running."""
    dataset_ids = {str(pk) for pk in Dataset.objects.values_list("pk", flat=True)}
    return {
        *(f"uploads/{name}" for name in list_stored_names("uploads")),
        *(f"datasets/{name}" for name in set(list_stored_names("datasets")) - dataset_ids),
        *map(str, settings.FILE_UPLOAD_TEMP_DIR.iterdir()),
        *map(str, settings.LINKY_HOME.glob("broker/*.unsent")),
    }


def _find_orphaned_files(harness):
    orphans = list_unowned_files() - harness.preexisting_files
    for dataset in harness.workspace.datasets.all():
        digests = {digest for side in SIDES for digest in networks.read_image_digests(dataset, side).values()}
        expected_names = {
            dataset.storage_prefix: {"pictures", "revisions"},
            f"{dataset.storage_prefix}/revisions": {Path(dataset.revision_prefix).name},
            f"{dataset.storage_prefix}/pictures": digests,
            f"{dataset.revision_prefix}/splits": {f"{split.pk}.parquet" for split in dataset.splits.all()},
            f"{dataset.revision_prefix}/solutions": {
                str(solution.pk) for solution in dataset.solutions.all()
            },
        }
        for prefix, names in expected_names.items():
            orphans |= {f"{prefix}/{name}" for name in set(list_stored_names(prefix)) - names}
        orphans |= set(_iter_temp_files(dataset.revision_prefix))
    return orphans


def _iter_temp_files(prefix):
    for name in list_stored_names(prefix):
        if name.startswith("."):
            yield f"{prefix}/{name}"
        elif "." not in name:
            yield from _iter_temp_files(f"{prefix}/{name}")
