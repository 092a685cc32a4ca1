import pytest

import linkage
from datasets.models import Dataset
from datasets.storage import files
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY, build_upload, list_stored_names, read_download
from tests.utils.wait import wait_until

RUNS_DIRECTORY = DATA_DIRECTORY / "runs"
TWO_SPLITS = {
    "source/identities.csv": "id,username\n1,annabel\n2,annabelle\n3,bob\n",
    "target/identities.csv": "id,username\na,annabel\nb,annabella\nc,bob\n",
    "truth.csv": "source,target\n1,a\n2,b\n3,c\n",
    "splits/first.csv": "source,target,split\n1,a,train\n",
    "splits/last.csv": "source,target,split\n3,c,train\n",
}
# Under the split "first", target a is a training target, so b is ranked first.
A_BEFORE_B = "source,target,score\n2,a,2\n2,b,1\n"


@pytest.fixture(scope="module")
def user(workers):
    return UserClient()


@pytest.fixture(scope="module")
def tiny_dataset_id(user):
    return user.add_dataset()


@pytest.mark.parametrize(
    ("file", "precision", "mrr", "answered"),
    [
        ("clean.csv", 1 / 2, 17 / 24, 4),
        ("ranks-only.tsv", 1 / 2, 17 / 24, 4),
        ("run.trec", 1 / 2, 17 / 24, 4),
        ("ties.csv", 1 / 12, 11 / 72, 1),
        ("partial.csv", 1 / 2, 1 / 2, 2),
        ("close-scores.csv", 1 / 4, 1 / 4, 1),
        ("negative.csv", 1 / 2, 1 / 2, 2),
    ],
)
def test_upload_is_scored_when_its_job_is_done(user, tiny_dataset_id, file, precision, mrr, answered):
    solution = user.get_json(f"solutions/{user.add_solution(tiny_dataset_id, RUNS_DIRECTORY / file)}/")
    assert (solution["metrics"]["prec@1"], solution["metrics"]["mrr"]) == pytest.approx((precision, mrr))
    basis = [solution[name] for name in ("answered", "total", "split", "truth_version")]
    assert basis == [answered, 4, "none", 1]


@pytest.mark.parametrize(
    ("file", "message"), [("refuse-nan.csv", "line 2"), ("refuse-duplicate.csv", "lines 2 and 4")]
)
def test_invalid_upload_reports_line_numbers_and_cleans_up(user, tiny_dataset_id, file, message):
    accepted = user.submit_solution(tiny_dataset_id, RUNS_DIRECTORY / file)
    job = user.wait_for_job(accepted)
    assert (job["state"], job["error"].startswith(file), message in job["error"]) == ("failed", True, True)
    assert user.get(f"solutions/{accepted.json()['id']}/").status_code == 404
    assert wait_until(lambda: not files.get_local_path(f"uploads/{job['id']}").exists())


@pytest.mark.parametrize("file", ["clean.csv", "ranks-only.tsv", "refuse-distances.csv", "close-scores.csv"])
def test_downloaded_solution_scores_the_same_as_its_upload(user, tiny_dataset_id, file):
    first = user.add_solution(tiny_dataset_id, RUNS_DIRECTORY / file, lower_is_better="distances" in file)
    second = user.add_solution(tiny_dataset_id, read_download(user.get(f"solutions/{first}/download/")))
    original, reuploaded = (user.get_json(f"solutions/{solution_id}/") for solution_id in (first, second))
    assert (reuploaded["metrics"], reuploaded["measure"]) == (original["metrics"], original["measure"])


def test_baseline_job_matches_the_library(owner, synthetic_directory):
    solution_id = owner.add_solution(owner.add_dataset(synthetic_directory), parameters={"top_k": 10})
    dataset = linkage.read_dataset(synthetic_directory)
    expected = linkage.link(dataset, top_k=10)
    assert (
        read_download(owner.get(f"solutions/{solution_id}/download/")).decode()
        == expected.table(dataset).write_csv()
    )
    solution = owner.get_json(f"solutions/{solution_id}/")
    assert solution["metrics"] == linkage.score(dataset, expected).metrics
    assert (solution["trained_on"], solution["parameters"]["top_k"]) == ("default", 10)
    assert solution["lower_bounds"] == []


def test_baseline_links_names_shorter_than_a_trigram(user, tiny_dataset_id):
    solution = user.add_solution(tiny_dataset_id)
    for source, target in (("9007199254740993", "a"), ("9007199254740992", "b")):
        pair = user.get_json(f"datasets/{tiny_dataset_id}/pair/", solution=solution, source=source)
        assert (pair["shown"]["identity"]["id"], pair["shown"]["score"]) == (target, 1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "either a file or a method"),
        ({"method": "baseline", "file": build_upload(A_BEFORE_B)}, "either a file or a method"),
        ({"method": "magic"}, "method"),
        ({"method": "baseline", "parameters": {"top_k": 0}}, "top_k must be in [1, 1000], got 0"),
        ({"method": "baseline", "parameters": {"depth": 3}}, "no parameter 'depth'"),
        ({"method": "baseline", "split": "other"}, "no split 'other'"),
        ({"method": "baseline", "link": "javascript:alert(1)"}, "link"),
    ],
)
def test_invalid_request_is_rejected_before_a_job_starts(user, tiny_dataset_id, fields, message):
    response = user.post(f"datasets/{tiny_dataset_id}/solutions/", name="Wrong", **fields)
    assert (response.status_code, message in response.json()["detail"]) == (400, True)


def test_method_reports_unmet_requirement_before_starting(owner):
    edges = "from,to\n1,2\n"
    dataset = owner.add_dataset({"source/edges.csv": edges, "target/edges.csv": edges})
    assert "needs usernames" in owner.submit_solution(dataset).json()["detail"]
    assert "needs usernames" in owner.page_client.get(f"/datasets/{dataset}/solutions/").text


def test_solution_is_evaluated_only_on_its_training_split(owner):
    dataset = owner.add_dataset(TWO_SPLITS)
    assert "several splits" in owner.submit_solution(dataset, A_BEFORE_B).json()["detail"]
    trained = owner.add_solution(dataset, A_BEFORE_B, "Trained", split="first")
    owner.add_solution(dataset, A_BEFORE_B, "Untrained", split="none")

    def get_leaderboard(split):
        rows = owner.get_json(f"datasets/{dataset}/solutions/", split=split)["results"]
        return {row["name"]: (row["metrics"]["mrr"], row["total"]) for row in rows}

    assert get_leaderboard("first") == {"Trained": (1 / 2, 2), "Untrained": (1 / 2, 2)}
    assert get_leaderboard("last") == {"Untrained": (1 / 4, 2)}
    assert get_leaderboard("none") == {"Untrained": (pytest.approx(1 / 6), 3)}
    assert owner.get(f"solutions/{trained}/", split="last").status_code == 400
    assert (
        "trained on another split" in owner.page_client.get(f"/datasets/{dataset}/solutions/?split=last").text
    )


def test_dataset_without_truth_accepts_solutions(owner):
    dataset = owner.add_dataset({name: text for name, text in TWO_SPLITS.items() if "identities" in name})
    solution = owner.add_solution(dataset)
    assert owner.get_json(f"solutions/{solution}/")["metrics"] == {}
    assert "no test pairs" in owner.page_client.get(f"/datasets/{dataset}/solutions/").text
    assert owner.get_json(f"datasets/{dataset}/outcomes/", solution=solution)["count"] == 0
    assert owner.get_json(f"datasets/{dataset}/pair/", solution=solution, source="3")["role"] == "untested"


def test_method_without_candidates_scores_zero(owner):
    dataset = owner.add_dataset(TWO_SPLITS | {"target/identities.csv": "id,username\na,xxx\nb,yyy\nc,zzz\n"})
    solution = owner.get_json(f"solutions/{owner.add_solution(dataset, split='first')}/")
    assert (solution["metrics"]["mrr"], solution["answered"]) == (0, 0)


def test_deleting_a_solution_frees_its_storage(owner):
    dataset = Dataset.objects.get(pk=owner.add_dataset())
    solution = owner.add_solution(dataset.pk, RUNS_DIRECTORY / "clean.csv")
    assert owner.get_json(f"datasets/{dataset.pk}/")["stored_bytes"] > dataset.stored_bytes
    assert owner.delete(f"solutions/{solution}/").status_code == 204
    assert owner.get_json(f"datasets/{dataset.pk}/")["stored_bytes"] == dataset.stored_bytes
    assert list_stored_names(f"{dataset.revision_prefix}/solutions") == []


def test_removed_pair_is_dropped_from_test_pairs_and_downloads(owner, tmp_path):
    identity_files = {name: text for name, text in TWO_SPLITS.items() if "identities" in name}
    dataset = owner.add_dataset(
        identity_files | {"truth.csv": "source,target,split\n1,a,train\n2,b,test\n3,c,test\n"}
    )
    solution = owner.add_solution(dataset, A_BEFORE_B)
    owner.post(f"datasets/{dataset}/truth/", pairs=[{"source": "3", "target": "c", "status": None}])
    owner.wait_for_all_jobs()
    assert owner.get_json(f"solutions/{solution}/")["total"] == 1
    (tmp_path / "downloaded.zip").write_bytes(read_download(owner.get(f"datasets/{dataset}/download/")))
    downloaded = linkage.read_dataset(tmp_path / "downloaded.zip")
    assert linkage.score(downloaded, linkage.link(downloaded)).basis["total"] == 1
