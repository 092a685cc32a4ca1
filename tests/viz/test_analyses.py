import subprocess
import sys

import polars as pl
import pytest

from accounts.models import Workspace
from datasets.storage import files
from tests.utils.factories import generate_png, generate_unique_word
from tests.utils.files import list_files, read_download
from tests.utils.stores import find_stores_containing
from tests.utils.wait import wait_until


def build_triangle_dataset(first_id="1"):
    """Return a dataset with a triangle of users, and a fourth user whose id is a spreadsheet formula."""
    edges = f"from,to\n{first_id},2\n2,{first_id}\n2,3\n3,2\n3,{first_id}\n=4+4,2\n"
    return {
        "source/identities.csv": f"id\n{first_id}\n2\n3\n=4+4\n",
        "source/edges.csv": edges,
        "target/edges.csv": "from,to\na,b\nb,c\nd,b\n",
        "truth.csv": f"source,target\n{first_id},a\n2,b\n3,c\n=4+4,d\n",
    }


def start_analysis(user, dataset, kind="friends", **fields):
    return user.post(f"datasets/{dataset}/analyses/", kind=kind, **fields)


def find_stored_files(dataset, pattern):
    directory = files.get_local_directory(f"datasets/{dataset}")
    return [path for path in list_files(directory) if path.match(pattern)]


def get_stored_bytes(user, dataset):
    return user.get_json(f"datasets/{dataset}/")["stored_bytes"]


def test_an_analysis_is_run_read_downloaded_and_deleted(owner):
    dataset = owner.add_dataset(build_triangle_dataset())
    initial_bytes = get_stored_bytes(owner, dataset)
    solution = owner.add_solution(dataset, "source,target,score\n1,a,1\n2,b,1\n3,d,1\n")
    response = start_analysis(owner, dataset, solution=solution, parameters={"top_k": 1})
    route = f"analyses/{owner.wait_for_success(response)}/"
    owner.delete(f"solutions/{solution}/")
    assert [row["true pairs"] for row in owner.get_json(route)["report"]["tables"]["cost"]["rows"]] == [4, 2]
    (row,) = owner.get_json(f"{route}tables/reasons/", identity="1")["results"]
    assert (row["recommended"], row["account there"], row["why"]) == ("2", "b", "they follow each other")
    table = pl.read_csv(read_download(owner.get(f"{route}tables/reasons/download/")), infer_schema=False)
    assert table["id", "recommended", "account there"].row(0) == ("1", "2", "b")
    assert owner.get_json(f"{route}tables/transfer/", where="tie=mutual")["count"] == 2
    assert owner.get(f"{route}tables/absent/").status_code == 404
    assert b"a deleted solution" in owner.page_client.get(f"/{route}").content
    assert get_stored_bytes(owner, dataset) > initial_bytes
    assert owner.delete(route).status_code == 204
    assert get_stored_bytes(owner, dataset) == initial_bytes
    assert not find_stored_files(dataset, "report.json")


def test_invalid_cancelled_and_over_quota_analyses_leave_no_rows_or_files(owner):
    dataset = owner.add_dataset(build_triangle_dataset())
    assert "alpha" in start_analysis(owner, dataset, parameters={"alpha": 2}).json()["detail"]
    owner.set_job_limit(0)
    cancelled = start_analysis(owner, dataset)
    too_large = start_analysis(owner, dataset)
    assert owner.get(f"analyses/{cancelled.json()['id']}/tables/reasons/").status_code == 409
    owner.post(f"jobs/{cancelled.json()['job']}/cancel/")
    Workspace.objects.filter(pk=owner.workspace.pk).update(storage_gb=0, running_jobs=1)
    assert "does not fit" in owner.wait_for_job(too_large)["error"]
    assert owner.get_json(f"datasets/{dataset}/analyses/")["count"] == 0
    wait_until(lambda: not find_stored_files(dataset, "report.json"))


def test_an_erasure_reruns_the_analysis_without_the_erased_identity(owner):
    erased_id = generate_unique_word()
    dataset = owner.add_dataset(build_triangle_dataset(erased_id))
    route = f"analyses/{owner.wait_for_success(start_analysis(owner, dataset))}/"
    owner.wait_for_success(
        owner.post(f"datasets/{dataset}/identities/erase/", identities=[{"side": "source", "id": erased_id}])
    )
    owner.wait_for_all_jobs()
    assert owner.get_json(route)["report"]["figures"]["linked people"] == 3
    table = pl.read_csv(
        read_download(owner.get(f"{route}tables/recommendations/download/")), infer_schema=False
    )
    assert ("'=4+4", "2") in table["id", "recommended"].rows()
    assert find_stores_containing(erased_id) == []


def test_a_web_process_loads_no_heavy_library():
    code = "import sys, linky.wsgi, linky.urls; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numba", "sklearn", "onnxruntime", "linkage.analyses"} & {*module_names} == {"linkage.analyses"}


@pytest.mark.long
def test_the_embedding_cache_is_scoped_to_a_workspace_and_drops_erased_identities(
    owner, outsider, resnet_weights
):
    images = {f"source/images/{name}.png": generate_png() for name in "abc"}
    content = {"source/posts.csv": "author,image\n1,a.png\n2,b.png\n3,c.png\n", **images}

    def run_image_analysis(user):
        """Return a new dataset, and the count of encoded images that the note of its analysis gives."""
        dataset = user.add_dataset(content)
        analysis = user.wait_for_success(
            start_analysis(user, dataset, "images", parameters={"encoder": "resnet18"})
        )
        return dataset, user.get_json(f"analyses/{analysis}/")["report"]["notes"][0].split()[2]

    _, first_count = run_image_analysis(owner)
    _, second_count = run_image_analysis(owner)
    dataset, outsider_count = run_image_analysis(outsider)
    assert (first_count, second_count, outsider_count) == ("3.", "0.", "3.")
    outsider.wait_for_success(
        outsider.post(f"datasets/{dataset}/identities/erase/", identities=[{"side": "source", "id": "1"}])
    )
    outsider.wait_for_all_jobs()
    (cache_file,) = find_stored_files(dataset, "cache/*")
    assert set(pl.read_parquet(cache_file)["digest"]) == set(files.list_names(f"datasets/{dataset}/pictures"))
    assert pl.read_parquet(cache_file).height == 2
