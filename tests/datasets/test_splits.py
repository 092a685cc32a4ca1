import pytest

from datasets.models import Dataset, Job
from tests.utils.files import list_stored_names

INDICES = range(8)
DATASET_FILES = {
    "source/identities.csv": "id\n" + "".join(f"s{index}\n" for index in INDICES),
    "target/identities.csv": "id\n" + "".join(f"t{index}\n" for index in INDICES),
    "truth.csv": "source,target\n" + "".join(f"s{index},t{index}\n" for index in INDICES),
}
SOLUTION_CSV = "source,target,score\n" + "".join(f"s{index},t{index},1\n" for index in INDICES)
SPLIT_NAME = "train50-seed0"


@pytest.fixture
def dataset_id(owner):
    return owner.add_dataset(DATASET_FILES)


def create_split(owner, dataset_id):
    """Create a split of `dataset`, and return its route."""
    (split,) = owner.post(f"datasets/{dataset_id}/splits/", shares=[0.5]).json()["splits"]
    owner.wait_for_all_jobs()
    return f"datasets/{dataset_id}/splits/{split['id']}/"


def test_split_deletion_cascades_to_solutions_only_on_request(owner, dataset_id):
    route = create_split(owner, dataset_id)
    trained, untrained = (
        owner.add_solution(dataset_id, SOLUTION_CSV, split=split) for split in (SPLIT_NAME, "none")
    )
    owner.wait_for_all_jobs()
    response = owner.delete(route)
    assert (response.status_code, response.json()["code"]) == (409, "in_use")
    assert owner.get_json(f"solutions/{trained}/")["total"] == 4

    assert owner.delete(f"{route}?with_solutions=true").status_code == 204
    assert owner.get_json(f"datasets/{dataset_id}/")["splits"] == []
    assert [row["id"] for row in owner.get_json(f"datasets/{dataset_id}/solutions/")["results"]] == [
        untrained
    ]
    (group,) = owner.get_json(f"datasets/{dataset_id}/runs/")["groups"]
    assert [run["split"] for run in group["runs"]] == ["none"]
    prefix = Dataset.objects.get(pk=dataset_id).revision_prefix
    assert list_stored_names(f"{prefix}/splits") == []
    assert list_stored_names(f"{prefix}/solutions") == [untrained]


def test_recreated_split_name_is_scored_on_its_new_pairs(owner, dataset_id):
    route = create_split(owner, dataset_id)
    solution = owner.add_solution(dataset_id, SOLUTION_CSV, split="none")
    rejected = [{"source": f"s{index}", "target": f"t{index}", "status": "rejected"} for index in INDICES[4:]]
    owner.post(f"datasets/{dataset_id}/truth/", pairs=rejected)
    owner.wait_for_all_jobs()

    def get_test_sources():
        outcomes = owner.get_json(f"datasets/{dataset_id}/outcomes/", solution=solution, split=SPLIT_NAME)
        return {row["source"]["id"] for row in outcomes["results"]}

    sources_before = get_test_sources()
    assert owner.delete(route).status_code == 204
    create_split(owner, dataset_id)
    assert get_test_sources() != sources_before
    assert len(get_test_sources()) == owner.get_json(f"solutions/{solution}/", split=SPLIT_NAME)["total"] == 2


def test_split_cannot_be_deleted_while_a_job_is_running(owner, dataset_id):
    route = create_split(owner, dataset_id)
    job = owner.workspace.jobs.create(dataset_id=dataset_id, kind="rescore", state=Job.State.RUNNING)
    assert owner.delete(route).status_code == 409
    job.delete()
    assert owner.delete(route).status_code == 204
