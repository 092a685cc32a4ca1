import pytest

from accounts.models import Researcher
from datasets.models import Dataset, Pair
from tests.utils.clients import UserClient
from tests.utils.curation import CurationDataset

PAIRS_URL = "/admin/datasets/pair/"


@pytest.fixture
def truth(owner):
    return CurationDataset(owner)


@pytest.fixture
def operator(workers):
    user = UserClient("operator")
    Researcher.objects.filter(pk=user.researcher.pk).update(is_operator=True)
    return user


def get_pair_pks(truth):
    return [str(pair.pk) for pair in Pair.objects.filter(dataset=truth.id).order_by("source", "target")]


def autocomplete_identities(truth, side, term):
    params = {"app_label": "datasets", "model_name": "pair", "field_name": side, "dataset": truth.id}
    return truth.user.page_client.get("/admin/autocomplete/", {**params, "term": term}).json()["results"]


def post_bulk_action(user, action, pks, query="", **fields):
    form = {"action": action, "index": 0, "_selected_action": pks, **fields}
    return user.page_client.post(PAIRS_URL + query, form)


def list_pairs(user, **params):
    return [str(pair) for pair in user.page_client.get(PAIRS_URL, params).context["cl"].result_list]


def test_a_pair_is_added_with_autocomplete_on_each_side(owner, truth):
    matches = {side: autocomplete_identities(truth, side, "cy")[0] for side in ("source", "target")}
    assert [match["text"] for match in matches.values()] == ["cy (3)", "cy_c (c)"]
    form = {side: match["id"] for side, match in matches.items()} | {
        "status": "confirmed",
        "reason": "Same photo",
    }
    url = f"{PAIRS_URL}add/?dataset={truth.id}"
    assert owner.page_client.post(url, form).status_code == 302
    assert (truth.get_pairs()["3c"]["reason"], truth.truth_version) == ("Same photo", 2)
    assert "already exists" in owner.page_client.post(url, form).text


def test_a_pair_joins_a_source_and_a_target_of_one_dataset(owner, truth):
    dataset = Dataset.objects.get(pk=truth.id)
    second_dataset = Dataset.objects.get(pk=CurationDataset(owner).id)
    for target in (dataset.get_identity("source", "4"), second_dataset.get_identity("target", "c")):
        form = {"source": dataset.get_identity("source", "3").pk, "target": target.pk, "status": "confirmed"}
        assert (
            "Select a valid choice"
            in owner.page_client.post(f"{PAIRS_URL}add/?dataset={truth.id}", form).text
        )
    assert truth.truth_version == 1


def test_editing_and_deleting_each_create_a_version_in_the_pair_history(owner, truth):
    first_pk, second_pk = get_pair_pks(truth)
    owner.page_client.post(f"{PAIRS_URL}{first_pk}/change/", {"status": "rejected", "reason": "Other city"})
    owner.page_client.post(f"{PAIRS_URL}{second_pk}/delete/", {"post": "yes"})
    assert (truth.get_statuses(), truth.truth_version) == ({"1a": "rejected"}, 3)
    history = owner.page_client.get(f"{PAIRS_URL}{first_pk}/history/").context["changes"]
    assert [(change.version, change.reason) for change in history] == [(2, "Other city"), (1, "")]


@pytest.mark.parametrize(
    ("action", "statuses"),
    [("confirm", {"confirmed"}), ("reject", {"rejected"}), ("propose", {"proposed"}), ("remove", set())],
)
def test_a_bulk_action_is_one_version(owner, truth, action, statuses):
    truth.set_status("proposed", "3c", "4d")
    post_bulk_action(owner, action, get_pair_pks(truth))
    assert (set(truth.get_statuses().values()), truth.truth_version) == (statuses, 3)


def test_a_bulk_action_that_includes_a_foreign_pair_returns_404_and_changes_nothing(owner, outsider, truth):
    foreign_truth = CurationDataset(outsider)
    assert (
        post_bulk_action(owner, "reject", get_pair_pks(truth) + get_pair_pks(foreign_truth)[:1]).status_code
        == 404
    )
    assert (truth.truth_version, foreign_truth.truth_version) == (1, 1)
    post_bulk_action(owner, "reject", get_pair_pks(truth)[:1], select_across=1)
    assert (set(truth.get_statuses().values()), foreign_truth.truth_version) == ({"rejected"}, 1)


def test_select_across_respects_the_changelist_filters(owner, truth):
    truth.set_status("proposed", "3c", "4d")
    post_bulk_action(owner, "remove", get_pair_pks(truth)[2:3], "?status__exact=proposed", select_across=1)
    assert list(truth.get_statuses()) == ["1a", "2b"]


def test_the_list_filters_by_conflict_and_origin(owner, truth):
    truth.set_status("proposed", "3a")
    assert list_pairs(owner, dataset=truth.id, conflict="yes") == ["ann and ann_a", "cy and ann_a"]
    assert list_pairs(owner, origin="curator") == ["cy and ann_a"]


def test_a_quota_change_by_the_operator_appears_in_the_audit_log(owner, operator):
    url = f"/admin/accounts/workspace/{owner.workspace.pk}/change/"
    route = f"workspaces/{owner.workspace.pk}/"
    operator.page_client.post(url, {"storage_gb": 5, "running_jobs": 3})
    for invalid_quota in (-1, 1e308):
        operator.page_client.post(url, {"storage_gb": invalid_quota, "running_jobs": 1})
    assert (owner.get_json(route)["storage_gb"], owner.get_json(route)["running_jobs"]) == (5, 3)
    entry = owner.get_json(f"{route}audit/")["results"][0]
    assert (entry["action"], entry["actor"]) == ("quota.changed", operator.researcher.username)


def test_the_operator_can_suspend_a_researcher_and_set_nothing_else(owner, operator):
    row = Researcher.objects.filter(pk=owner.researcher.pk).values()
    original_values = row.get()
    form = {"password": "x", "email": "x@example.org", "username": "x", "is_superuser": 1, "is_operator": 1}
    operator.page_client.post(f"/admin/accounts/researcher/{owner.researcher.pk}/change/", form)
    assert row.get() == original_values | {"is_active": False}
    assert owner.page_client.get("/").status_code == 302


def test_the_operator_cannot_suspend_themselves(operator):
    operator.page_client.post(f"/admin/accounts/researcher/{operator.researcher.pk}/change/")
    assert operator.page_client.get("/admin/accounts/researcher/?is_active__exact=1").status_code == 200


def test_the_operator_has_no_page_for_memberships_passwords_or_email_addresses(owner, operator):
    paths = ["accounts/membership/add/", "account/emailaddress/", "auth/group/", "accounts/token/add/"]
    paths.append(f"accounts/researcher/{owner.researcher.pk}/password/")
    assert {operator.page_client.get(f"/admin/{path}").status_code for path in paths} == {404}


@pytest.mark.parametrize(
    "query",
    ["researcher/?password__startswith=m", "researcher/?email__gt=a", "workspace/?datasets__isnull=0"],
)
def test_the_operator_cannot_read_a_hidden_column_by_filtering_on_it(operator, query):
    assert operator.page_client.get(f"/admin/accounts/{query}").status_code == 400


def test_pair_search_matches_a_name_on_either_side(owner):
    names = {"source": "1,kestrel\n2,heron\n", "target": "1,osprey\n2,plover\n"}
    content = {f"{side}/identities.csv": f"id,username\n{rows}" for side, rows in names.items()}
    dataset = owner.add_dataset(content | {"truth.csv": "source,target\n1,2\n2,1\n"})
    expected_by_query = {"kestrel": ["kestrel and plover"], "OSPRE": ["heron and osprey"], "wren": []}
    for query, expected in expected_by_query.items():
        assert list_pairs(owner, dataset=dataset, q=query) == expected
