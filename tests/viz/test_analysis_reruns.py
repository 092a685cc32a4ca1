"""An analysis survives changes to its dataset, the deletion of its solution, and an aborted rerun."""

import pytest

from datasets.storage import files
from tests.utils.files import build_upload
from tests.utils.wait import wait_until
from viz.models import Analysis

CONTENT = {
    "source/edges.csv": "from,to\n1,2\n2,1\n2,3\n3,2\n3,1\n4,2\n",
    "target/edges.csv": "from,to\na,b\nb,c\nd,b\n",
    "truth.csv": "source,target\n1,a\n2,b\n3,c\n4,d\n",
}


class Study:
    """A dataset with one analysis, whose solution links three of the four true pairs."""

    def __init__(self, user):
        self.user = user
        dataset = user.add_dataset(CONTENT)
        self.dataset_route = f"datasets/{dataset}/"
        self.solution = user.add_solution(dataset, "source,target,score\n1,a,1\n2,b,1\n3,c,1\n")
        fields = {"kind": "friends", "solution": self.solution, "parameters": {"top_k": 1}}
        self.id = user.wait_for_success(user.post(f"{self.dataset_route}analyses/", **fields))
        self.route = f"analyses/{self.id}/"

    def add_post(self):
        upload = build_upload("author,text\n1,hello\n")
        return self.user.post(f"{self.dataset_route}parts/", file=upload, part="source/posts")

    def erase_identity(self):
        identities = [{"side": "source", "id": "3"}]
        return self.user.post(f"{self.dataset_route}identities/erase/", identities=identities)

    def delete_solution(self):
        assert self.user.delete(f"solutions/{self.solution}/").status_code == 204

    def cancel_rerun(self):
        job = self.user.workspace.jobs.get(subject_id=self.id, state="queued")
        assert self.user.post(f"jobs/{job.pk}/cancel/").status_code == 200

    def get_state(self):
        """Return is_stale, rerun_count, and the number of linked people or None if there are no results."""
        wait_until(lambda: not self.user.workspace.jobs.filter(tidied=False).exists())
        row = Analysis.objects.get(pk=self.id)
        assert row.stored_bytes == files.get_total_size(row.storage_prefix)
        analysis = self.user.get_json(self.route)
        assert analysis["parameters"]["top_k"] == 1
        linked_count = analysis["report"] and analysis["report"]["figures"]["linked people"]
        return analysis["is_stale"], analysis["rerun_count"], linked_count

    def get_page(self, route):
        return self.user.page_client.get(f"/{route}").text


@pytest.fixture
def study(owner):
    return Study(owner)


def test_an_analysis_is_rerun_on_the_links_of_its_deleted_solution(study, owner):
    study.delete_solution()
    assert "rerun" not in study.get_page(study.route)
    owner.wait_for_success(study.add_post())
    assert study.get_state() == (False, 1, 3)
    assert "This is a rerun after parts were added" in study.get_page(study.route)
    owner.wait_for_success(study.erase_identity())
    assert study.get_state() == (False, 2, 2)
    assert "This is a rerun after an erasure" in study.get_page(study.route)
    assert files.read_frame(Analysis.objects.get(pk=study.id).links_name).height == 2


def test_cancelling_the_rerun_after_an_erasure_retains_the_analysis(study, owner):
    study.delete_solution()
    owner.set_job_limit(0)
    owner.wait_for_success(study.erase_identity())
    study.cancel_rerun()
    assert study.get_state() == (True, 0, None)
    assert "Run again" in study.get_page(f"{study.dataset_route}analyses/")
    owner.set_job_limit(1)
    owner.wait_for_success(owner.post(f"{study.route}rerun/"))
    assert study.get_state() == (False, 1, 2)
    assert owner.get_json(study.route)["rerun_reason"] == "erasure"
    owner.wait_for_success(owner.post(f"{study.route}rerun/"))
    assert study.get_state() == (False, 2, 2)
    assert owner.get_json(study.route)["rerun_reason"] == "request"


def test_an_analysis_without_stored_links_gets_them_when_its_solution_is_deleted(study, owner):
    # Release 0.1.0 stored no links.
    files.delete_files(Analysis.objects.get(pk=study.id).links_name)
    study.delete_solution()
    owner.wait_for_success(study.add_post())
    assert study.get_state() == (False, 1, 3)


def test_the_results_remain_if_the_rerun_after_added_parts_fails(study, owner):
    study.delete_solution()
    files.delete_files(Analysis.objects.get(pk=study.id).links_name)
    owner.wait_for_success(study.add_post())
    assert study.get_state() == (True, 0, 3)
    assert "has been deleted" in owner.workspace.jobs.get(state="failed").error
    assert "Parts were added to the dataset after" in study.get_page(study.route)
    assert owner.get_json(f"{study.route}tables/reasons/")["count"] > 0
