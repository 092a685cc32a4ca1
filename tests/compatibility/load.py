"""Background imports, erasures and deletions to run during a backup, and the checks after a restore."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event

from tests.utils.factories import generate_png

IDS = [str(number) for number in range(6)]
RUN = "source,target,score\n" + "".join(f"{identity_id},{identity_id},1\n" for identity_id in IDS)


def build_dataset_files():
    return {
        "source/identities.csv": "id,image\n"
        + "".join(f"{identity_id},{identity_id}.png\n" for identity_id in IDS),
        **{f"source/images/{identity_id}.png": generate_png() for identity_id in IDS},
        "source/posts.csv": "author,text\n" + "".join(f"{identity_id},words\n" for identity_id in IDS),
        "target/identities.csv": "\n".join(["id", *IDS]),
        "truth.csv": "source,target\n" + "".join(f"{identity_id},{identity_id}\n" for identity_id in IDS),
    }


@contextmanager
def run_background_writes(client):
    """Import, erase from and delete datasets in a loop. One dataset with a solution always exists."""
    stopped = Event()

    def add_load_dataset(number):
        client.add_solution(dataset := client.add_dataset(build_dataset_files(), f"Load {number}"), RUN)
        return f"datasets/{dataset}/"

    def write_until_stopped(route):
        for number in count(1):
            for identity_id in IDS[:2]:
                client.wait_for_success(
                    client.post(
                        f"{route}identities/erase/", identities=[{"side": "source", "id": identity_id}]
                    )
                )
            if stopped.is_set():
                return
            route, previous_route = add_load_dataset(number), route
            assert client.delete(previous_route).status_code == 204

    with ThreadPoolExecutor() as pool:
        future = pool.submit(write_until_stopped, add_load_dataset(0))
        try:
            yield
        finally:
            stopped.set()
        future.result()


def verify_and_delete_load_datasets(client):
    """Assert that interrupted jobs finish and that rows match files, then delete the load datasets."""
    client.wait_for_all_jobs()
    assert [job["error"] for job in client.get_json("jobs/")["results"] if job["error"]] == []
    solution_count = 0
    for dataset in (
        item for item in client.get_json("datasets/")["results"] if item["name"].startswith("Load")
    ):
        route = f"datasets/{dataset['id']}/"
        identity_count = dataset["counts"]["source"]["identities"]
        archive = zipfile.ZipFile(io.BytesIO(client.get(f"{route}download/").content))
        assert len(archive.read("source/posts.csv").splitlines()) - 1 == identity_count
        assert sum("/images/" in name for name in archive.namelist()) == identity_count
        for solution in client.get_json(f"{route}solutions/")["results"]:
            assert (solution["total"], solution["metrics"]["mrr"]) == (identity_count, 1)
            assert (
                len(client.get(f"solutions/{solution['id']}/download/").text.splitlines()) - 1
                == identity_count
            )
            solution_count += 1
        assert client.delete(route).status_code == 204
    assert solution_count
