"""The storage quota, the queue limit and the fair scheduling of workspaces."""

from django.db import transaction

from accounts.models import Workspace
from datasets import quotas
from datasets.jobs import SHORT_QUEUE, lifecycle
from datasets.models import Job
from linkage.limits import GIGABYTE
from tests.utils.files import DATA_DIRECTORY, build_upload, build_zip

UPLOAD_BYTES = len(build_zip(DATA_DIRECTORY / "tiny"))


def set_storage_quota(client, count):
    Workspace.objects.filter(pk=client.workspace.pk).update(storage_gb=count / GIGABYTE)


def test_an_upload_over_the_quota_is_rejected_and_creates_no_rows(owner):
    set_storage_quota(owner, UPLOAD_BYTES - 1)
    response = owner.submit_dataset()
    assert (response.status_code, response.json()["code"]) == (413, "over_quota")
    assert not owner.workspace.datasets.exists()
    assert not owner.workspace.jobs.exists()


def test_a_queued_upload_counts_towards_the_quota_until_it_is_cancelled(owner):
    owner.set_job_limit(0)
    set_storage_quota(owner, UPLOAD_BYTES * 1.5)
    job = owner.submit_dataset().json()["job"]
    assert owner.submit_dataset().status_code == 413
    owner.post(f"jobs/{job}/cancel/")
    assert quotas.get_used_bytes(owner.workspace) == 0
    assert owner.submit_dataset().status_code == 202


def test_an_import_that_exceeds_the_quota_fails_and_releases_its_storage(owner):
    set_storage_quota(owner, UPLOAD_BYTES + 1)
    assert "does not fit" in owner.wait_for_job(owner.submit_dataset())["error"]
    assert quotas.get_used_bytes(owner.workspace) == 0


def test_a_failed_job_does_not_block_the_next(owner):
    owner.set_job_limit(1)
    invalid_response = owner.post("datasets/", name="Bad", file=build_upload("no zip"))
    valid_response = owner.submit_dataset()
    assert [owner.wait_for_job(response)["state"] for response in (invalid_response, valid_response)] == [
        "failed",
        "done",
    ]


def test_deletion_releases_storage(owner):
    dataset = owner.add_dataset()
    dataset_bytes = quotas.get_used_bytes(owner.workspace)
    solution = owner.add_solution(dataset, DATA_DIRECTORY / "runs" / "clean.csv")
    assert quotas.get_used_bytes(owner.workspace) > dataset_bytes > 0
    owner.delete(f"solutions/{solution}/")
    assert quotas.get_used_bytes(owner.workspace) == dataset_bytes
    owner.delete(f"datasets/{dataset}/")
    assert quotas.get_used_bytes(owner.workspace) == 0


def test_a_workspace_at_its_job_limit_blocks_no_other(owner, outsider):
    owner.set_job_limit(0)
    queued_response = owner.submit_dataset()
    outsider.add_dataset()
    assert owner.get_json(f"jobs/{queued_response.json()['job']}/")["state"] == "queued"
    owner.set_job_limit(1)
    lifecycle.notify_workers_of_due_jobs()
    assert owner.wait_for_job(queued_response)["state"] == "done"


def test_workspaces_are_served_round_robin_within_their_job_limits(owner, outsider):
    # Never committed, so that the real workers do not claim these jobs.
    with transaction.atomic():
        for client, count in ((owner, 4), (outsider, 2)):
            for _ in range(count):
                Job.objects.create(workspace=client.workspace, kind="import-truth", title="Waiting")
        claimed_workspace_ids = [
            job.workspace_id for job in iter(lambda: lifecycle.claim_next_job(SHORT_QUEUE), None)
        ]
        transaction.set_rollback(True)
    workspace_ids = [owner.workspace.pk, outsider.workspace.pk]
    assert [
        workspace for workspace in claimed_workspace_ids if workspace in workspace_ids
    ] == workspace_ids * 2


def test_the_number_of_queued_jobs_is_limited(owner, monkeypatch):
    monkeypatch.setattr(quotas, "MAX_QUEUED_JOBS", 1)
    owner.set_job_limit(0)
    assert [owner.submit_dataset().status_code for _ in range(2)] == [202, 429]


def test_an_owner_cannot_raise_their_own_quota(owner):
    route = f"workspaces/{owner.workspace.pk}/"
    original = owner.get_json(route)
    assert owner.patch(route, storage_gb=999, running_jobs=99).json() == original
