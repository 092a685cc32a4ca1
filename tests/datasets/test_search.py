"""One suite for both back ends. The search server's half runs under `make test-services`."""

import random

import pytest
from django.test import override_settings

from datasets.cache import CacheKey, entries
from datasets.models import Dataset
from datasets.search import MAX_RESULTS
from datasets.search.backends.database import DatabaseBackend, read_terms
from tests.utils.clients import UserClient
from tests.utils.search import erase_identity, requires_search_server, search_identities, search_on_server
from tests.utils.wait import wait_until

PROFILE_FILES = {
    "source/identities.csv": (
        "id,username,name\n007,null,\n7,NA,\n1,jo,\n2,李明,\n3,jonathan,José Álvarez\n4,banjo,\n"
        '5,a*b,\n6,"x"" OR y:[1 TO 2]",\n8,STRASSE,\n9,🙂smile🙂,\nnameless,,\n'
        f"10,longwinded,{'long' * 100}\n"
    ),
    "target/identities.csv": (
        "id,username,name\n007,nan,\n7,None,\na,jo,\nb,小李明天,\nc,jonathon,Søren Straße\nd,50%_off\\,\n"
    ),
}


@pytest.fixture(scope="module")
def profile_dataset(workers):
    researcher = UserClient()
    return researcher, researcher.add_dataset(PROFILE_FILES)


@pytest.fixture(params=["database", pytest.param("server", marks=requires_search_server)])
def search(request):
    def run_search(researcher, dataset, query, **filters):
        if request.param == "server":
            return search_on_server(researcher, dataset, query, **filters)
        with override_settings(ELASTICSEARCH_URL=""):
            return search_identities(researcher, dataset, query, **filters)

    return run_search


@pytest.mark.parametrize(
    ("query", "usernames"),
    [
        ("jo", ["jo", "jo", "jonathan", "jonathon", "banjo"]),
        ("jonat", ["jonathan", "jonathon"]),
        ("natha", ["jonathan"]),
        ("jonathon", ["jonathon", "jonathan"]),
        ("bnajo", ["banjo"]),
        ("jomatham", ["jonathan"]),
        ("JOSE alvarez", ["jonathan"]),
        ("álVAREZ", ["jonathan"]),
        ("soren", ["jonathon"]),
        ("straße", ["STRASSE", "jonathon"]),
        ("李明", ["李明", "小李明天"]),
        ("明", ["李明", "小李明天"]),
        ("le🙂", ["🙂smile🙂"]),
        ("null", ["null"]),
        ("NA", ["NA", "nan", "", "jonathan", "jonathon"]),
        ("nan", ["nan", "NA"]),
        ("None", ["None"]),
        ("007", ["null", "nan"]),
        ("7", ["NA", "None"]),
        ("namel", [""]),
        ("glongl", ["longwinded"]),
        ("*", ["a*b"]),
        ("j*", []),
        ("j?", []),
        (".*", []),
        ("%", ["50%_off\\"]),
        ("_", ["50%_off\\"]),
        ("\\", ["50%_off\\"]),
        ('" OR y:[', ['x" OR y:[1 TO 2]']),
        ("side:source", []),
        ("z" * 200, []),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_query_returns_the_expected_ranking(search, profile_dataset, query, usernames):
    assert [username or "" for _, _, username in search(*profile_dataset, query)] == usernames


def test_a_search_can_be_restricted_to_one_side(search, profile_dataset):
    assert search(*profile_dataset, "jonathan", side="target") == [("target", "c", "jonathon")]


def test_names_of_other_datasets_and_tenants_never_appear(search, owner, outsider):
    def add_named_dataset(researcher, name):
        table = f"id,username\n1,{name}\n"
        return researcher.add_dataset({"source/identities.csv": table, "target/identities.csv": "id\nx\n"})

    dataset = add_named_dataset(owner, "quokka1")
    add_named_dataset(owner, "quokka2")
    add_named_dataset(outsider, "quokka3")
    assert search(owner, dataset, "quokka") == [("source", "1", "quokka1")]
    assert outsider.get(f"datasets/{dataset}/identities/", q="quokka").status_code == 404


def test_an_erased_identity_is_not_found(search, owner):
    dataset = owner.add_dataset(PROFILE_FILES)
    assert search(owner, dataset, "banjo") == [("source", "4", "banjo")]
    erase_identity(owner, dataset, "source", "4")
    assert search(owner, dataset, "banjo") == []
    assert search(owner, dataset, "smile") == [("source", "9", "🙂smile🙂")]


@requires_search_server
def test_both_back_ends_truncate_the_matches_identically(owner):
    rng = random.Random(1)

    def generate_word(min_length):
        return "".join(rng.choices("abcé", k=rng.randint(min_length, 8)))

    def generate_table():
        return "id,username,name\n" + "".join(
            f"{index},{generate_word(2)},{generate_word(2)} {generate_word(2)}\n" for index in range(1500)
        )

    dataset = owner.add_dataset(
        {"source/identities.csv": generate_table(), "target/identities.csv": generate_table()}
    )
    lengths = set()
    for query in [generate_word(1) for _ in range(40)]:
        with override_settings(ELASTICSEARCH_URL=""):
            expected = search_identities(owner, dataset, query)
        assert search_on_server(owner, dataset, query) == expected, query
        lengths.add(len(expected))
    assert min(lengths) < max(lengths) == MAX_RESULTS


@pytest.mark.parametrize("operation", ["erasure", "deletion"])
def test_cached_terms_are_evicted_with_their_revision(owner, operation):
    id = owner.add_dataset(PROFILE_FILES)
    dataset = Dataset.objects.get(pk=id)
    DatabaseBackend().find_candidates(dataset, "jo", ["source"])
    key = CacheKey(dataset.pk, dataset.revision, "source", read_terms)
    assert key in entries
    # In both cases another process does the work: a worker, or the sweep.
    if operation == "erasure":
        erase_identity(owner, id, "source", "1")
    else:
        Dataset.objects.filter(pk=id).update(state=Dataset.State.DELETING)
    assert wait_until(lambda: key not in entries)
