"""The file operations, on the storage back end that the test run uses."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event
from uuid import uuid4

import numpy as np
import polars as pl
import pytest
from django.db import connection

from datasets.locks import lock_storage_exclusive
from datasets.models import Dataset
from datasets.storage import files
from tests.utils.curation import CURATION_FILES, CURATION_SOLUTION
from tests.utils.files import is_prefix_deleted, list_stored_names

FRAME = pl.DataFrame({"a": [1]})


@pytest.fixture
def prefix(database):
    yield (name := f"trial/{uuid4()}")
    files.delete_files(name)


def test_a_write_is_atomic(prefix):
    with pytest.raises(ZeroDivisionError), files.write_atomic(f"{prefix}/a") as temp_path:
        temp_path.write_text("half")
        _ = 1 / 0
    assert list_stored_names(prefix) == []
    assert not files.get_local_path(f"{prefix}/a").exists()
    for text in ("first", "second"):
        with files.write_atomic(f"{prefix}/a") as temp_path:
            temp_path.write_text(text)
        assert files.get_local_path(f"{prefix}/a").read_text() == text


def test_deleting_a_prefix_matches_only_complete_path_components(prefix):
    for name in ("1/a", "1/inner/b", "10/a", "1.parquet"):
        files.write_frame(f"{prefix}/{name}", FRAME)
    files.delete_files(f"{prefix}/1")
    assert list_stored_names(prefix) == ["1.parquet", "10"]


@pytest.mark.long
def test_listing_and_deleting_more_files_than_one_page(prefix, tmp_path):
    (source := tmp_path / "one").write_text("abc")
    files.upload_files({f"{prefix}/{number}": source for number in range(1010)})
    assert (len(list_stored_names(prefix)), files.get_total_size(prefix)) == (1010, 3030)
    files.delete_files(prefix)
    assert is_prefix_deleted(prefix)


def test_a_derived_frame_is_cached_and_does_not_recreate_a_deleted_prefix(prefix):
    files.write_frame(f"{prefix}/original.parquet", FRAME)
    for build_frame in (FRAME.clone, pytest.fail):
        assert files.get_or_build_frame(prefix, "inner/table.parquet", build_frame).equals(FRAME)
    files.delete_files(prefix)
    assert files.get_or_build_frame(prefix, "inner/table.parquet", FRAME.clone).equals(FRAME)
    assert not files.list_files(prefix)


@pytest.mark.parametrize("array", [np.arange(12, dtype=np.uint32), np.eye(3)[:, ::2].T, np.zeros(0)])
def test_an_array_is_stored_as_numpy_would_save_it(prefix, tmp_path, array):
    files.write_array(f"{prefix}/array.npy", array)
    np.save(tmp_path / "expected.npy", array)
    assert (
        files.get_local_path(f"{prefix}/array.npy").read_bytes() == (tmp_path / "expected.npy").read_bytes()
    )


@contextmanager
def lock_storage_in_thread():
    is_locked = Event()
    should_release = Event()

    def hold_lock():
        with closing(connection), lock_storage_exclusive():
            is_locked.set()
            should_release.wait()

    with ThreadPoolExecutor() as pool:
        pool.submit(hold_lock)
        try:
            assert is_locked.wait(60)
            yield
        finally:
            should_release.set()


def test_the_exclusive_storage_lock_blocks_an_erasure_but_not_a_page(owner):
    solution = owner.add_solution(dataset := owner.add_dataset(CURATION_FILES), CURATION_SOLUTION)
    route = f"datasets/{dataset}/"
    storage_prefix = Dataset.objects.get(pk=dataset).storage_prefix
    owner.wait_for_all_jobs()
    with lock_storage_in_thread():
        initial_files = files.list_files(storage_prefix)
        erase_response = owner.post(f"{route}identities/erase/", identities=[{"side": "source", "id": "2"}])
        assert owner.get_json(f"{route}pair/", source="1", solution=solution, links="solution")["candidates"]
        time.sleep(1)
        assert not owner.get_json(f"jobs/{erase_response.json()['job']}/")["finished"]
        assert files.list_files(storage_prefix) == initial_files
    owner.wait_for_success(erase_response)
