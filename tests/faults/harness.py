"""A client that starts jobs, and tracks the state that the server has acknowledged."""

from dataclasses import dataclass, field

import polars as pl

from datasets.models import Job
from linkage.dataset import SIDES
from tests.faults import data, invariants
from tests.utils.clients import UserClient
from tests.utils.files import build_upload, build_zip
from tests.utils.wait import wait_until


@dataclass
class ExpectedDataset:
    """The state that a dataset must have once its acknowledged jobs are done."""

    tables: dict = field(default_factory=lambda: dict(data.generate_tables()))
    truth_version: int = 1
    revision: int = 1
    erased_ids: list = field(default_factory=list)
    # Maps a solution's id to None until its first check, and then to its rankings at the latest check.
    solutions: dict = field(default_factory=dict)


class FaultHarness(UserClient):
    def __init__(self):
        super().__init__("faults")
        self.expected_datasets = {}
        self.unchecked_jobs = []
        self.posts_by_job = {}
        self.preexisting_files = invariants.list_unowned_files()
        self._dataset_id = None

    def ensure_dataset(self):
        """Return the id of the dataset that all jobs except imports use, and import it if necessary."""
        if self._dataset_id not in self.expected_datasets:
            self._dataset_id = str(self.start_import().dataset_id)
            self.wait_for_all_jobs()
        return self._dataset_id

    def prepare_job(self, job_type):
        """Create the prerequisites of a job of `job_type`, so that no other job is active when it starts."""
        if job_type not in ("import", "index"):
            dataset_id = self.ensure_dataset()
            if job_type != "link" and not self.expected_datasets[dataset_id].solutions:
                assert self.post(f"datasets/{dataset_id}/splits/", shares=[0.5], repeats=4).status_code == 201
                self.start_link()
        self.wait_for_all_jobs()

    def start_job(self, job_type):
        return getattr(self, f"start_{job_type}")()

    def track_job(self, response):
        """Return the job of the 202 `response`, and add its result to the expected state."""
        assert response.status_code == 202, response.content
        job = Job.objects.get(pk=response.json()["job"])
        self.unchecked_jobs.append(job)
        if job.kind == "import":
            self.expected_datasets[str(job.subject_id)] = ExpectedDataset()
        elif job.kind == "link":
            self.expected_datasets[str(job.dataset_id)].solutions[str(job.subject_id)] = None
        return job

    def upload_dataset(self, headers=None):
        upload = build_upload(data.build_archive(), "faults.zip")
        return self.post("datasets/", headers, name="Faults", file=upload)

    def start_import(self):
        return self.track_job(self.upload_dataset())

    def start_index(self):
        index_jobs = Job.objects.filter(dataset=self.start_import().dataset_id, kind="index")
        return wait_until(index_jobs.first, max_interval=0.02)

    def start_link(self):
        return self.track_job(self.submit_solution(self.ensure_dataset(), split="none"))

    def start_rescore(self):
        self.change_truth()
        job = Job.objects.filter(dataset=self.ensure_dataset(), kind="rescore").first()
        self.unchecked_jobs.append(job)
        return job

    def start_erase(self):
        dataset_id = self.ensure_dataset()
        expected = self.expected_datasets[dataset_id]
        # The identities from source1 onward have an image, a true pair and a row in the split.
        identity_id = f"source{len(expected.erased_ids) + 1}"
        expected.erased_ids.append(identity_id)
        expected.revision += 1
        identities = [{"side": "source", "id": identity_id}]
        return self.track_job(self.post(f"datasets/{dataset_id}/identities/erase/", identities=identities))

    def start_extend(self):
        posts = pl.DataFrame({"author": ["target0"], "text": [f"Added as number {len(self.posts_by_job)}"]})
        upload = build_upload(build_zip({"target/posts.csv": posts.write_csv()}), "parts.zip")
        job = self.track_job(self.post(f"datasets/{self.ensure_dataset()}/parts/", file=upload))
        self.posts_by_job[job.pk] = posts
        return job

    def change_truth(self):
        """Confirm one more pair."""
        dataset_id = self.ensure_dataset()
        expected = self.expected_datasets[dataset_id]
        pair = {side: f"{side}{data.PAIR_COUNT + expected.truth_version}" for side in SIDES}
        expected.truth_version += 1
        response = self.post(f"datasets/{dataset_id}/truth/", pairs=[pair])
        assert response.json() == {"truth_version": expected.truth_version, "changed": 1}
        new_row = pl.DataFrame([pair | {"status": "confirmed"}])
        expected.tables["truth.csv"] = expected.tables["truth.csv"].vstack(new_row)

    def delete_dataset(self, dataset_id):
        assert self.delete(f"datasets/{dataset_id}/").status_code == 204
        del self.expected_datasets[str(dataset_id)]
        self.unchecked_jobs = [job for job in self.unchecked_jobs if str(job.dataset_id) != str(dataset_id)]

    def wait_for_all_jobs(self):
        wait_until(lambda: not self.workspace.jobs.filter(state__in=Job.ACTIVE).exists(), timeout=120)

    def check_invariants(self, may_fail_with=None):
        """Refresh each tracked job, assert every invariant, and delete what the next round does not use.

        A job may have failed only with an error that contains the text `may_fail_with`.
        """
        invariants.assert_all_jobs_finish(self)
        for job in self.unchecked_jobs:
            job.refresh_from_db()
            invariants.assert_job_outcome(self, job, may_fail_with)
            self._apply_job_outcome(job)
        self.unchecked_jobs = []
        invariants.assert_no_partial_results(self)
        invariants.assert_published_once(self)
        invariants.assert_no_data_loss(self)
        invariants.assert_no_orphaned_files(self)
        for dataset_id in self.expected_datasets.keys() - {self._dataset_id}:
            self.delete_dataset(dataset_id)
        for expected in self.expected_datasets.values():
            for solution_id in list(expected.solutions)[1:]:
                assert self.delete(f"solutions/{solution_id}/").status_code == 204
                del expected.solutions[solution_id]

    def _apply_job_outcome(self, job):
        """Add the posts of a successful extension to the expected state, or remove a failed job's result."""
        expected = self.expected_datasets.get(str(job.dataset_id))
        if job.state == "done" and job.kind == "extend":
            expected.revision += 1
            posts = expected.tables["target/posts.csv"]
            expected.tables["target/posts.csv"] = posts.vstack(self.posts_by_job[job.pk])
        elif job.state != "done" and job.kind == "import":
            del self.expected_datasets[str(job.subject_id)]
        elif job.state != "done" and job.kind == "link":
            del expected.solutions[str(job.subject_id)]
