"""The split, the solutions, the conventions, the selection and the names survive navigation."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_button, click_link
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY

RUNS_DIRECTORY = DATA_DIRECTORY / "runs"
SPLIT = "train50-seed1"


def add_dataset_with_solutions(user):
    dataset = user.add_dataset()
    assert user.post(f"datasets/{dataset}/splits/", shares=[0.5], repeats=2).status_code < 300
    solutions = [
        user.add_solution(dataset, RUNS_DIRECTORY / f"{name}.csv", name, split="none")
        for name in ("clean", "partial")
    ]
    return dataset, solutions


@pytest.fixture(scope="module")
def stored_dataset(workers):
    user = UserClient()
    return user, add_dataset_with_solutions(user)[0]


def test_state_survives_changing_tabs(page, log_in, stored_dataset, window_width):
    user, dataset = stored_dataset
    log_in(user)
    page.goto(f"/datasets/{dataset}/solutions/?ties=worst")
    with page.expect_navigation():
        page.locator("#leaderboard [name=split]").select_option(SPLIT)
    page.get_by_label("Select partial").check()
    page.locator(".leaderboard th button").first.click(click_count=2)
    click_link(page, "Why")
    with page.expect_navigation():
        page.locator("#solution").select_option(label="partial")
    for tab in ("Series", "Inspector"):
        click_link(page, tab)
    expect(page.locator("#verdict")).to_contain_text(f"split {SPLIT}")
    expect(page.locator("#solution option:checked")).to_have_text("partial")
    click_link(page, "Solutions")
    expect(page.locator(".basis")).to_contain_text(f"Split {SPLIT}")
    expect(page.locator("[name=ties]")).to_have_value("worst")
    expect(page.get_by_label("Select partial")).to_be_checked()
    expect(page.locator(".leaderboard .name a")).to_have_text(["partial", "clean"])
    expect(page.locator("#run-baseline [name=split]")).to_have_value(SPLIT)


def test_a_solutions_page_follows_the_split_and_keeps_its_threshold(page, log_in, stored_dataset):
    user, dataset = stored_dataset
    log_in(user)
    page.goto(f"/datasets/{dataset}/solutions/?split={SPLIT}")
    click_link(page, "Details of clean")
    expect(page.locator(".basis")).to_contain_text(f"Split {SPLIT}")
    expect(page.locator("#decisions svg").first).to_contain_text(f"split {SPLIT}")
    page.get_by_label("Threshold", exact=True).fill("0.25")
    page.keyboard.press("Tab")
    page.locator("#solution [name=split]").select_option(label="No training")
    expect(page.locator(".basis")).to_contain_text("No training · truth version 1 · 4 test pairs")
    expect(page.get_by_label("Threshold", exact=True)).to_have_value("0.25")


def test_state_survives_a_jobs_end_and_a_rename_reaches_every_label(page, log_in, owner):
    dataset, (clean, _) = add_dataset_with_solutions(owner)
    log_in(owner)
    page.goto(f"/datasets/{dataset}/solutions/")
    page.get_by_label("Select clean").check()
    page.get_by_text("Evaluation conventions").click()
    baseline = owner.add_solution(dataset, name="Baseline", split=SPLIT, parameters={"top_k": 5})
    click_button(page, "Run Baseline")
    expect(page.locator(".leaderboard .name")).to_have_count(3)
    expect(page.locator(".basis")).to_contain_text("Split train50-seed0")
    expect(page.get_by_label("Select clean")).to_be_checked()
    expect(page.get_by_label("Direction")).to_be_visible()

    owner.wait_for_success(owner.post(f"datasets/{dataset}/combinations/", solutions=[clean, baseline]))
    page.goto(f"/solutions/{baseline}/")
    page.get_by_label("Name", exact=True).fill("Trigrams")
    click_button(page, "Save")
    expect(page).to_have_title(re.compile("^Trigrams"))
    expect(page.locator("[data-confirm^='Delete Trigrams']")).to_have_count(1)
    click_link(page, "Series")
    label = "Trigrams (Candidates per source: 5)"
    expect(page.locator("#runs tbody th")).to_have_text(
        ["clean", "partial", label, "Baseline", f"Rank fusion ({label} + clean)"]
    )
