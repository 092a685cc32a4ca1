"""Job registration, cancellation and lost messages, with real workers. tests/faults kills processes."""

import pytest
from django.utils import timezone

from datasets.exceptions import AttemptSupersededError
from datasets.jobs import SHORT_QUEUE, Attempt, JobType, register_job_types
from datasets.jobs.registry import JOB_TYPES
from datasets.jobs.retries import MAX_CRASHES
from datasets.models import Dataset, Job
from datasets.storage import files
from tests.utils.files import is_prefix_deleted
from tests.utils.wait import wait_until

IDENTITY_COUNT = 120_000


@pytest.fixture
def large_dataset_files(owner):
    names = "id,username\n" + "".join(f"{number},name{number}\n" for number in range(IDENTITY_COUNT))
    yield {"source/identities.csv": names, "target/identities.csv": names}
    # Otherwise its search indexing would delay the next test.
    for dataset in owner.get_json("datasets/")["results"]:
        owner.delete(f"datasets/{dataset['id']}/")


def start_import(owner, content):
    """Submit `content`, and return once its import has stored some identities."""
    response = owner.submit_dataset(content)
    dataset = Dataset.objects.get(pk=response.json()["id"])
    wait_until(dataset.get_identities().exists)
    return response, dataset


def test_a_job_type_is_registered_explicitly_and_only_once():
    JobType("unregistered", SHORT_QUEUE, Attempt.mark_done)
    assert "unregistered" not in JOB_TYPES
    with pytest.raises(ValueError, match="'import' is already registered"):
        register_job_types(JobType("import", SHORT_QUEUE, Attempt.mark_done))


def test_every_stored_job_kind_has_a_registered_type():
    assert set(JOB_TYPES) == {
        *("import", "preview", "extend", "erase", "index", "import-truth", "propose-from-bios"),
        *("propose-from-solution", "score", "link", "combine", "rescore"),
        *("measure", "sift", "analyse", "encode", "queue-uncertain", "submit", "rescore-submissions"),
    }


def test_progress_increases_monotonically_to_one(owner, large_dataset_files):
    route = f"jobs/{owner.submit_dataset(large_dataset_files).json()['job']}/"
    snapshots = []
    wait_until(lambda: snapshots.append(job := owner.get_json(route)) or job["finished"])
    fractions = [job["progress"] for job in snapshots]
    assert fractions == sorted(fractions)
    assert (len(set(fractions)) > 3, fractions[-1]) == (True, 1)


def test_cancelling_a_running_import_deletes_its_rows_and_files(owner, large_dataset_files):
    response, dataset = start_import(owner, large_dataset_files)
    job = response.json()["job"]
    assert owner.post(f"jobs/{job}/cancel/").json()["state"] == "cancelled"
    assert owner.get(f"datasets/{dataset.pk}/").status_code == 404
    wait_until(lambda: Job.objects.get(pk=job).tidied)
    assert not dataset.get_identities().exists()
    assert is_prefix_deleted(dataset.storage_prefix)
    assert not files.get_local_path(f"uploads/{job}").exists()
    assert owner.add_dataset()


def test_the_sweep_starts_a_job_whose_message_was_already_consumed(owner):
    owner.set_job_limit(0)
    response = owner.submit_dataset()
    assert owner.get_json(f"jobs/{response.json()['job']}/")["state"] == "queued"
    owner.set_job_limit(1)
    assert owner.wait_for_success(response)


def test_a_job_fails_after_the_maximum_number_of_crashes(owner):
    owner.set_job_limit(0)
    response = owner.submit_dataset()
    stale_heartbeat = timezone.now().replace(year=2000)
    Job.objects.filter(pk=response.json()["job"]).update(
        state="running", attempts=MAX_CRASHES, crashes=MAX_CRASHES - 1, heartbeat=stale_heartbeat
    )
    assert "given up" in owner.wait_for_job(response)["error"]
    assert owner.get(f"datasets/{response.json()['id']}/").status_code == 404


@pytest.mark.parametrize("superseded_by", ["a later attempt", "an erasure"])
def test_a_superseded_attempt_cannot_publish(owner, superseded_by):
    dataset = Dataset.objects.get(pk=owner.add_dataset())
    job = dataset.jobs.create(workspace=owner.workspace, kind="link", state="running", attempts=1)
    attempt = Attempt(job)
    with attempt.open_transaction():
        pass
    if superseded_by == "a later attempt":
        Job.objects.filter(pk=job.pk).update(attempts=2)
    else:
        owner.wait_for_success(
            owner.post(f"datasets/{dataset.pk}/identities/erase/", identities=[{"side": "target", "id": "c"}])
        )
    with pytest.raises(AttemptSupersededError), attempt.publish_results():
        pytest.fail("It published")
    job.delete()
