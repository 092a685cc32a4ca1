import pytest
from django.db import transaction

from tests.utils.curation import CURATION_FILES, CURATION_SOLUTION, CurationDataset
from tests.utils.files import build_upload, read_download

INITIAL_STATUSES = {"1a": "confirmed", "2b": "confirmed"}


@pytest.fixture
def truth(owner):
    return CurationDataset(owner)


def upload_truth(truth, table, **fields):
    return truth.user.wait_for_job(
        truth.user.post(f"{truth.route}upload/", file=build_upload(table), **fields)
    )


def test_batch_of_decisions_creates_one_version_with_author_and_reason(owner, truth):
    assert truth.set_status("rejected", "1a", "3c", reason="Other city").json() == {
        "truth_version": 2,
        "changed": 2,
    }
    decisions = [
        (pair["status"], pair["origin"], pair["reason"], pair["decided_by"])
        for pair in truth.get_pairs().values()
    ]
    name = owner.researcher.username
    assert decisions == [
        ("rejected", "import", "Other city", name),
        ("confirmed", "import", "", name),
        ("rejected", "curator", "Other city", name),
    ]


def test_no_op_decision_creates_no_version(truth):
    assert truth.set_status("confirmed", "1a").json() == {"truth_version": 1, "changed": 0}
    assert truth.set_status(None, "3c").json() == {"truth_version": 1, "changed": 0}


def test_unknown_id_rejects_the_whole_batch(truth):
    assert (
        truth.set_status("confirmed", "3c", "4z").json()["detail"]
        == "'z' is not an id of the target network."
    )
    assert truth.get_statuses() == INITIAL_STATUSES


def test_pairs_that_share_an_identity_conflict_until_one_is_rejected(truth):
    truth.set_status("proposed", "3a")
    assert list(truth.get_pairs(conflicts=True)) == ["1a", "3a"]
    truth.set_status("rejected", "3a")
    assert truth.get_pairs(conflicts=True) == {}


def test_version_has_diff_and_reverts_without_undoing_later_versions(owner, truth):
    changes = [{"source": 1, "target": "a", "status": None}, {"source": 3, "target": "c"}]
    owner.post(truth.route, pairs=changes)
    truth.set_status("confirmed", "4d")
    diff = owner.get_json(f"{truth.route}versions/2/")["results"]
    assert [(row["source"], row["status_before"], row["status"]) for row in diff] == [
        ("1", "confirmed", None),
        ("3", None, "confirmed"),
    ]
    assert owner.post(f"{truth.route}versions/2/revert/").json() == {"truth_version": 4, "changed": 2}
    assert truth.get_statuses() == INITIAL_STATUSES | {"4d": "confirmed"}
    assert truth.get_pairs()["1a"]["origin"] == "import"
    assert owner.post(f"{truth.route}versions/2/revert/").status_code == 400


def test_import_adds_or_replaces_pairs_as_one_version(truth):
    assert (
        upload_truth(truth, "source,target,status\n2,b,rejected\n3,c,\n")["outcome"]
        == "Version 2 changed 2 pairs."
    )
    assert truth.get_statuses() == {"1a": "confirmed", "2b": "rejected", "3c": "confirmed"}
    upload_truth(truth, "source,target\n3,c\n", replace=True)
    assert (truth.get_statuses(), truth.truth_version) == ({"3c": "confirmed"}, 3)


@pytest.mark.parametrize(
    ("table", "message"),
    [("source,target\n3,c\n4,z\n", "line 3: 'z' is not"), ("source,target\n", "no rows")],
)
def test_invalid_import_changes_nothing(truth, table, message):
    assert message in upload_truth(truth, table, replace=True)["error"]
    assert truth.get_statuses() == INITIAL_STATUSES


def test_export_of_any_version_can_be_reimported(owner, truth):
    truth.set_status("rejected", "1a", reason='=1+1, "said" she')
    latest, first = (
        read_download(owner.get(f"{truth.route}download/", version=version)) for version in (2, 1)
    )
    assert b"'=1+1" in latest
    assert upload_truth(truth, latest, replace=True)["outcome"] == "Nothing changed."
    upload_truth(truth, first, replace=True)
    assert truth.get_statuses() == INITIAL_STATUSES


def test_metrics_are_stale_until_rescored_and_old_versions_stay_available(owner, truth):
    route = f"solutions/{owner.add_solution(truth.id, CURATION_SOLUTION)}/"

    def get_metric_state(**query):
        solution = owner.get_json(route, **query)
        return solution["metrics"]["prec@1"], solution["truth_version"], solution["stale"]

    # Workers cannot see the rescoring job until this transaction commits.
    with transaction.atomic():
        truth.set_status("rejected", "2b")
        assert get_metric_state() == (0.5, 1, True)
    owner.wait_for_all_jobs()
    assert get_metric_state() == (1, 2, False)
    assert get_metric_state(truth_version=1) == (0.5, 1, False)


def test_bio_proposals_skip_rejected_pairs(owner, truth):
    owner.wait_for_success(owner.post(f"{truth.route}propose-from-bios/"))
    assert {
        name: (pair["origin"], pair["reason"]) for name, pair in truth.get_pairs(status="proposed").items()
    } == {
        "3c": ("bio", "The source's profile names the target by its address."),
        "4d": ("bio", "The target's profile names the source by its handle."),
    }
    truth.set_status("rejected", "3c")
    assert owner.wait_for_job(owner.post(f"{truth.route}propose-from-bios/"))["outcome"].endswith(
        "Nothing changed."
    )


def test_bio_proposals_are_empty_for_dataset_with_only_ids(owner):
    truth = CurationDataset(owner, CURATION_FILES | {"source/identities.csv": "id\n1\n2\n"})
    assert "other: 0." in owner.wait_for_job(owner.post(f"{truth.route}propose-from-bios/"))["outcome"]


@pytest.mark.parametrize("origin", ["solution", "inspector"])
def test_suggested_pair_is_a_test_pair_only_on_request(owner, truth, origin):
    solution = owner.add_solution(truth.id, CURATION_SOLUTION)
    if origin == "solution":
        owner.wait_for_success(owner.post(f"solutions/{solution}/propose/"))
    else:
        owner.post(f"datasets/{truth.id}/pair/propose/", source="5", target="e", solution=solution)
    assert truth.get_statuses() == INITIAL_STATUSES | {"5e": "proposed"}
    truth.set_status("confirmed", "5e")
    assert (truth.get_pairs()["5e"]["origin"], truth.get_pairs()["5e"]["origin_id"]) == (origin, solution)
    owner.wait_for_all_jobs()
    default_result, result_with_suggested = (
        owner.get_json(f"solutions/{solution}/", with_suggested=flag) for flag in (False, True)
    )
    assert (default_result["total"], default_result["suggested"], default_result["metrics"]["prec@1"]) == (
        2,
        1,
        0.5,
    )
    assert (result_with_suggested["total"], result_with_suggested["metrics"]["prec@1"]) == (
        3,
        pytest.approx(2 / 3),
    )


def test_method_masks_mentions_by_default(owner, truth):
    assert owner.get_json(f"solutions/{owner.add_solution(truth.id)}/")["parameters"]["mask_mentions"] is True
