"""The services are really stopped here, or frozen."""

import time
from uuid import UUID

import pytest
from django.db import connection

from datasets.models import IndexedRevision, Job
from datasets.search import documents, server
from linky.cli.main import main
from tests.faults import data
from tests.utils.search import (
    BIRD_FILES,
    KESTREL_RESULTS,
    erase_identity,
    get_indexed_terms,
    search_identities,
    search_on_server,
    wait_until_indexed,
)
from tests.utils.wait import wait_until


@pytest.mark.long
def test_a_restart_of_the_search_server(services, owner, harness, injector, select_cases):
    """All works while it is down, and the index catches up."""
    for _ in select_cases("index"):
        restart_search_server(services, owner, harness, injector)


def restart_search_server(services, owner, harness, injector):
    erased_from = owner.add_dataset(BIRD_FILES)
    deleted = owner.add_dataset(BIRD_FILES)
    for dataset in (erased_from, deleted):
        wait_until_indexed(dataset)
    with injector.suspend_job("index") as indexing, services["opensearch"].simulate_outage():
        injector.resume_job("index")
        assert search_identities(owner, erased_from, "kestrel") == KESTREL_RESULTS
        new = owner.add_dataset(BIRD_FILES)
        erase_identity(owner, erased_from, "source", "2")
        assert owner.delete(f"datasets/{deleted}/").status_code == 204
        assert search_identities(owner, new, "kestrel") == KESTREL_RESULTS
        assert search_identities(owner, erased_from, "osprey") == []
        for page in ("/", f"/datasets/{new}/", "/healthz"):
            assert owner.page_client.get(page).status_code == 200
        owner.wait_for_all_jobs()
        assert {job["state"] for job in owner.get_json("jobs/")["results"]} == {"done"}
    for dataset in (new, erased_from):
        assert search_on_server(owner, dataset, "kestrel") == KESTREL_RESULTS
    assert get_indexed_terms(erased_from) == {"kestrel", "kestrel2"}
    assert wait_until(lambda: not IndexedRevision.objects.filter(pk=deleted).exists())
    assert server.IndexRef(UUID(deleted), 1) not in server.list_indexes()
    wait_until_indexed(str(indexing.dataset_id))
    assert server.count_documents(server.IndexRef(indexing.dataset_id, 1)) == 2 * data.IDENTITY_COUNT
    harness.check_invariants()


def test_a_silent_search_server_is_waited_for_once(services, owner):
    dataset = owner.add_dataset(BIRD_FILES)
    search_on_server(owner, dataset, "kestrel")
    seconds = []
    with services["opensearch"].suspend_process():
        for query_length in range(3, 8):
            start_time = time.monotonic()
            assert search_identities(owner, dataset, "kestrel"[:query_length]) == KESTREL_RESULTS
            seconds.append(time.monotonic() - start_time)
    assert max(seconds[1:]) < server.SEARCH_TIMEOUT <= seconds[0] < 5
    assert search_on_server(owner, dataset, "kestrel") == KESTREL_RESULTS


def test_an_upload_is_accepted_while_redis_is_down_and_runs_afterwards(services, owner):
    with services["redis"].simulate_outage():
        start_time = time.monotonic()
        accepted = owner.submit_dataset()
        assert time.monotonic() - start_time < 3
        assert Job.objects.get(pk=accepted.json()["job"]).state == "queued"
    assert owner.get_json(f"datasets/{owner.wait_for_success(accepted)}/")["state"] == "ready"


def test_a_restart_of_redis(services, harness, injector, select_cases, rng):
    for job_type in select_cases("import", "link", "rescore"):
        with injector.suspend_job(job_type) as job, services["redis"].simulate_outage():
            injector.resume_job(job_type)
            time.sleep(rng.uniform(0, 1))
        harness.check_invariants()
        assert job.attempts == 1
    # A worker whose job ends in the outage must take the next.
    with injector.suspend_job("import"), services["redis"].simulate_outage():
        injector.resume_job("import")
        wait_until(lambda: not harness.workspace.jobs.filter(kind="import", tidied=False).exists())
    harness.start_job("import")
    harness.check_invariants()


def test_a_restart_of_postgresql(services, harness, injector, select_cases, rng):
    harness.client.raise_request_exception = False
    for job_type in select_cases("import", "link", "rescore", "erase", "extend"):
        with injector.suspend_job(job_type) as job, services["postgresql"].simulate_outage():
            injector.resume_job(job_type)
            response = harness.get("jobs/")
            assert (response.status_code, response.json()["code"]) == (503, "no_database")
            connection.close()
            time.sleep(rng.uniform(0, 1))
        harness.check_invariants()
        assert job.crashes == 0


def test_the_index_is_rebuilt_from_the_database(services, owner):
    wait_until_indexed(dataset := owner.add_dataset(BIRD_FILES))
    owner.wait_for_all_jobs()
    index_ref = server.IndexRef(UUID(dataset), 1)
    server.write_entries(index_ref, [documents.IndexEntry(1, "source", ["stray"])])
    assert "stray" in get_indexed_terms(dataset)
    assert main(["reindex"]) == 0
    assert search_on_server(owner, dataset, "kestrel") == KESTREL_RESULTS
    assert get_indexed_terms(dataset) == {"kestrel", "osprey", "kestrel2"}
