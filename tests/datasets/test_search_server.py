"""Building, synchronising and dropping the search server's indexes. tests/services covers outages."""

from uuid import UUID

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from elasticsearch.dsl import connections

from datasets.exceptions import AttemptSupersededError
from datasets.jobs import Attempt
from datasets.models import Dataset, IndexedRevision, Job
from datasets.search import indexing, server
from datasets.search.documents import IdentityDocument, IndexEntry
from linky.cli.main import main
from tests.utils.search import (
    BIRD_FILES,
    KESTREL_RESULTS,
    erase_identity,
    get_indexed_terms,
    requires_search_server,
    search_identities,
    search_on_server,
    wait_until_indexed,
)
from tests.utils.wait import wait_until


@pytest.fixture
def indexed_dataset(owner):
    wait_until_indexed(id := owner.add_dataset(BIRD_FILES))
    owner.wait_for_all_jobs()
    return id


def test_a_document_contains_the_terms_of_its_identity():
    assert IdentityDocument().prepare(IndexEntry(2**60 + 1, "target", ["jo", "李明天"])) == {
        "serial": 2**60 + 1,
        "side": "target",
        "terms": [{"text": "jo", "brevity": 998}, {"text": "李明天", "brevity": 997}],
    }


@pytest.mark.skipif(bool(settings.ELASTICSEARCH_URL), reason="A search server is set up.")
def test_with_no_server_nothing_is_indexed(owner, capsys):
    assert not Job.objects.filter(dataset=owner.add_dataset(), kind="index").exists()
    assert main(["reindex"]) == 1
    assert "ELASTICSEARCH_URL is not set" in capsys.readouterr().err
    with pytest.raises(CommandError, match="ELASTICSEARCH_URL is not set"):
        call_command("search_index", "--populate")


@requires_search_server
@pytest.mark.parametrize("flag", ["--populate", "--rebuild"])
def test_the_search_index_command_results_in_a_complete_index(owner, indexed_dataset, flag):
    server.drop_indexes([server.IndexRef(UUID(indexed_dataset), 1)])
    assert "build the missing indexes" in call_command("search_index", flag)
    wait_until(lambda: server.IndexRef(UUID(indexed_dataset), 1) in server.list_indexes())
    owner.wait_for_all_jobs()
    assert search_on_server(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS


@requires_search_server
def test_the_server_executes_the_query_for_both_sides(owner, indexed_dataset):
    def get_query_count():
        statistics = connections.get_connection().indices.stats(
            index=server.IndexRef(UUID(indexed_dataset), 1).name
        )
        return statistics["_all"]["total"]["search"]["query_total"]

    initial_count = get_query_count()
    assert search_on_server(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS
    assert get_query_count() > initial_count


@requires_search_server
def test_an_incomplete_index_is_bypassed_and_rebuilt(owner, indexed_dataset):
    IndexedRevision.objects.filter(pk=indexed_dataset).update(revision=0)
    target_query = {"term": {"side": "target"}}
    index = server.IndexRef(UUID(indexed_dataset), 1).name
    connections.get_connection().options(ignore_status=(404, 409)).delete_by_query(
        index=index, query=target_query, refresh=True
    )
    assert search_identities(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS
    assert search_on_server(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS


@requires_search_server
def test_a_missing_index_is_bypassed_and_rebuilt(owner, indexed_dataset):
    server.drop_indexes([server.IndexRef(UUID(indexed_dataset), 1)])
    assert search_identities(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS
    assert search_on_server(owner, indexed_dataset, "kestrel") == KESTREL_RESULTS


@requires_search_server
def test_an_erased_name_is_unindexed_when_the_job_is_done(owner, indexed_dataset):
    assert "osprey" in get_indexed_terms(indexed_dataset)
    erase_identity(owner, indexed_dataset, "source", "2")
    assert server.IndexRef(UUID(indexed_dataset), 1) not in server.list_indexes()
    wait_until_indexed(indexed_dataset)
    assert get_indexed_terms(indexed_dataset) == {"kestrel", "kestrel2"}


@requires_search_server
def test_deleting_a_dataset_drops_its_index_immediately(owner, indexed_dataset):
    owner.delete(f"datasets/{indexed_dataset}/")
    assert server.IndexRef(UUID(indexed_dataset), 1) not in server.list_indexes()
    assert wait_until(lambda: not IndexedRevision.objects.filter(pk=indexed_dataset).exists())


@requires_search_server
@pytest.mark.parametrize("operation", ["erasure", "deletion"])
@pytest.mark.parametrize("step", ["create_index", "write_entries"])
def test_a_superseded_job_does_not_restore_an_erased_name(
    owner, indexed_dataset, monkeypatch, operation, step
):
    """Run the real job in this process, with an erasure or a deletion injected just before `step`."""
    dataset = Dataset.objects.get(pk=indexed_dataset)
    job = dataset.jobs.create(workspace=owner.workspace, kind="index", state=Job.State.RUNNING)
    original_step = getattr(server, step)

    def inject_operation(*arguments):
        if operation == "erasure":
            erase_identity(owner, indexed_dataset, "source", "2")
        else:
            owner.delete(f"datasets/{indexed_dataset}/")
        original_step(*arguments)

    monkeypatch.setattr(server, step, inject_operation)
    with pytest.raises((AttemptSupersededError, Dataset.DoesNotExist)):
        indexing.INDEX_JOB.run(Attempt(job))
    Job.objects.filter(pk=job.pk).delete()
    assert "osprey" not in get_indexed_terms(indexed_dataset)
    assert wait_until(lambda: server.IndexRef(dataset.pk, 1) not in server.list_indexes())


@requires_search_server
def test_index_jobs_for_one_dataset_are_rate_limited(owner, indexed_dataset):
    for _ in range(indexing.MAX_JOBS_PER_HOUR - 1):
        Job.objects.create(
            workspace=owner.workspace, dataset_id=indexed_dataset, kind="index", state=Job.State.DONE
        )
    server.drop_indexes([server.IndexRef(UUID(indexed_dataset), 1)])
    indexing.sync_indexes()
    assert Job.objects.filter(dataset=indexed_dataset, kind="index").count() == indexing.MAX_JOBS_PER_HOUR
    owner.delete(f"datasets/{indexed_dataset}/")
