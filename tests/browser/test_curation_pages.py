import pytest
from playwright.sync_api import expect

from tests.utils.clients import UserClient
from tests.utils.curation import CurationDataset


@pytest.fixture
def truth(page, log_in, owner):
    """With the browser at its page in the admin."""
    curated = CurationDataset(owner)
    log_in(owner)
    page.goto(f"/admin/datasets/dataset/{curated.id}/change/")
    return curated


def test_proposals_from_bios_are_reviewed_by_keyboard(page, truth):
    def press_key(key, expected_text):
        expect(page.locator("#review")).to_have_attribute("aria-busy", "false")
        page.keyboard.press(key)
        expect(page.locator("#proposal")).to_contain_text(expected_text)

    page.get_by_role("button", name="Look through the bios").click()
    expect(page.locator(".tiles")).to_contain_text("2 proposed")
    page.get_by_role("link", name="Review proposed pairs").click()
    expect(page.locator("#proposal .box.target")).to_contain_text("cy_c")
    press_key("j", "2 of 2")
    press_key("c", "1 of 1")
    press_key("u", "2 of 2")
    press_key("w", "di_d")
    page.keyboard.type("a crucial clue")
    press_key("Escape", "di_d")
    press_key("r", "cy_c")
    press_key("c", "No pair is waiting")
    pairs = truth.get_pairs()
    assert (pairs["3c"]["status"], pairs["3c"]["origin"]) == ("confirmed", "bio")
    assert (pairs["4d"]["status"], pairs["4d"]["reason"]) == ("rejected", "a crucial clue")


def test_a_pair_is_added_by_autocomplete_and_its_version_reverted(page, truth):
    page.get_by_role("link", name="Add a pair").click()
    for side, label in (("source", "ed (5)"), ("target", "ed_e (e)")):
        page.locator(f".field-{side} .select2-selection").click()
        page.locator(".select2-search__field").fill("ed")
        expect(page.locator(".select2-results__option")).to_have_text([label])
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#result_list")).to_contain_text("ed_e (e)")
    page.goto(f"/admin/datasets/dataset/{truth.id}/change/")
    page.get_by_role("link", name="Version 2").click()
    expect(page.locator("#diff")).to_contain_text("ed_e (e)")
    page.get_by_role("button", name="Revert this change").click()
    expect(page.locator("#versions")).to_contain_text("Reverted version 2")
    assert list(truth.get_statuses()) == ["1a", "2b"]


def test_a_table_is_imported_and_its_conflict_shown(page, truth):
    table = {"name": "pairs.csv", "mimeType": "text/csv", "buffer": b"source,target\n3,a\n"}
    page.get_by_label("Table of pairs").set_input_files(table)
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="2 in conflict").click()
    expect(page.locator("#result_list .field-conflict")).to_have_text(["⚠ shares an identity"] * 2)


def test_an_identity_is_found_and_erased(page, truth):
    page.get_by_role("link", name="Find or erase an identity").click()
    page.locator("#searchbar").fill("bo_b")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.locator(".action-select").first.check()
    page.locator("select[name=action]").select_option("erase")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Erase").click()
    expect(page.locator(".tiles")).to_contain_text("1 confirmed")
    assert list(truth.get_statuses()) == ["1a"]


def test_the_queue_shows_what_another_curator_decided(page, owner, truth, expected_error_statuses):
    expected_error_statuses.add(409)
    truth.set_status("proposed", "3c", "4d")
    page.goto(f"/admin/datasets/dataset/{truth.id}/review/")
    expect(page.locator("#proposal")).to_contain_text("cy_c")
    editor = UserClient("editor").join_workspace(owner.workspace, "editor")
    editor.post(truth.route, pairs=[{"source": "3", "target": "c", "status": "rejected"}])
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#news")).to_contain_text(f"{editor.researcher.username} set it to rejected")
    expect(page.locator("#review")).to_have_attribute("aria-busy", "false")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#proposal")).to_contain_text("No pair is waiting")
    editor.post(truth.route, pairs=[{"source": "4", "target": "d", "status": "rejected"}])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#news")).to_contain_text("set it to rejected in version 5")
    assert list(truth.get_pairs(status="rejected")) == ["3c", "4d"]


def test_the_displayed_threshold_reproduces_its_metrics(page, owner, truth):
    solution = owner.add_solution(truth.id, "source,target,score\n1,a,0.9\n2,b,0.666666\n3,c,0.1\n")
    page.goto(f"/solutions/{solution}/")
    values = page.locator("#decisions dd")
    expect(values).to_have_text(["0.666666", "1.000", "1.000", "1.000", "2", "0", "0"])
    page.get_by_label("Threshold", exact=True).fill("0.666666")
    page.keyboard.press("Tab")
    page.reload()
    expect(page.locator("#decisions dt").first).to_have_text("threshold")
    expect(values).to_have_text(["0.666666", "1.000", "1.000", "1.000", "2", "0", "0"])
