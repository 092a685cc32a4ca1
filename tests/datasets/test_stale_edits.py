"""Two curators edit the same pairs."""

import re

import pytest

from datasets.models import Pair, TruthVersion
from tests.utils.clients import UserClient
from tests.utils.curation import CurationDataset

PAIRS_URL = "/admin/datasets/pair/"


@pytest.fixture
def truth(owner):
    dataset = CurationDataset(owner)
    dataset.set_status("proposed", "3c", "4d")
    return dataset


@pytest.fixture
def editor(owner, truth):
    return UserClient("editor").join_workspace(owner.workspace, "editor")


def reject_pair(user, truth):
    pair = {"source": "3", "target": "c", "status": "rejected", "reason": "Other city"}
    assert user.post(truth.route, pairs=[pair]).status_code == 200


def get_pair_pk(truth):
    return Pair.objects.get(dataset=truth.id, source__id="3").pk


def test_a_stale_decision_is_rejected_with_the_other_decision(owner, editor, truth):
    reject_pair(editor, truth)
    response = owner.post(truth.route, pairs=[{"source": "3", "target": "c"}], base_version=2)
    assert (response.status_code, response.json()["code"]) == (409, "stale_edit")
    assert (
        f'{editor.researcher.username} set it to rejected in version 3 (reason: "Other city")'
        in response.json()["detail"]
    )
    assert owner.post(truth.route, pairs=[{"source": "4", "target": "d"}], base_version=2).status_code == 200
    assert truth.get_statuses() == {"1a": "confirmed", "2b": "confirmed", "3c": "rejected", "4d": "confirmed"}
    assert owner.post(truth.route, pairs=[{"source": "4", "target": "d"}], base_version=9).status_code == 400


def test_a_revert_overwrites_another_curator_only_if_their_version_was_seen(owner, editor, truth):
    truth.set_status("confirmed", "3c")
    reject_pair(editor, truth)
    route = f"{truth.route}versions/3/revert/"
    assert [owner.post(route, **body).status_code for body in ({}, {"base_version": 3})] == [409, 409]
    assert truth.get_statuses()["3c"] == "rejected"
    assert owner.post(route, base_version=4).status_code == 200
    assert truth.get_statuses()["3c"] == "proposed"


def test_the_pair_form_shows_the_other_decision_before_it_overwrites(owner, editor, truth):
    url = f"{PAIRS_URL}{get_pair_pk(truth)}/change/"
    assert 'name="base_version" value="2"' in owner.page_client.get(url).text
    reject_pair(editor, truth)
    page = owner.page_client.post(url, {"status": "confirmed", "base_version": 2}).text
    assert "set it to rejected in version 3" in page
    assert 'name="base_version" value="3"' in page
    assert truth.get_statuses()["3c"] == "rejected"
    owner.page_client.post(url, {"status": "confirmed", "base_version": 3})
    assert truth.get_statuses()["3c"] == "confirmed"


def test_a_bulk_action_from_a_stale_list_changes_nothing(owner, editor, truth):
    listed_at = re.search(r'name="listed_at" value="([\d.]+)"', owner.page_client.get(PAIRS_URL).text)[1]
    form = {
        "action": "confirm",
        "index": 0,
        "_selected_action": [get_pair_pk(truth)],
        "listed_at": listed_at,
    }
    reject_pair(editor, truth)
    assert "set it to rejected in version 3" in owner.page_client.post(PAIRS_URL, form, follow=True).text
    assert truth.get_statuses()["3c"] == "rejected"
    unchanged_pk = Pair.objects.get(dataset=truth.id, source__id="4").pk
    owner.page_client.post(PAIRS_URL, form | {"_selected_action": [unchanged_pk]})
    assert truth.get_statuses()["4d"] == "confirmed"


def test_the_revert_question_counts_the_pairs(owner, truth):
    truth.set_status("rejected", "1a")
    version = TruthVersion.objects.get(dataset=truth.id, number=1)
    question = owner.page_client.get(f"/admin/datasets/truthversion/{version.pk}/change/").context[
        "revert_question"
    ]
    assert "removed from the truth: 2 of 4" in question
    assert "overwritten: 1" in question


def test_a_correction_names_the_new_pair_and_its_conflict(owner, truth):
    form = {
        "status": "proposed",
        "right_target": Pair.objects.get(dataset=truth.id, source__id="1").target_id,
    }
    page = owner.page_client.post(f"{PAIRS_URL}{get_pair_pk(truth)}/change/", form, follow=True).text
    assert "Rejected cy and cy_c, and confirmed cy and ann_a instead." in page
    assert "cy and ann_a is in conflict" in page
