import re

import pytest
from playwright.sync_api import expect

import linkage
from linkage.synthetic import shared_words
from tests.browser.actions import save_svg
from tests.utils.clients import UserClient


@pytest.fixture(scope="module")
def stored_solutions(workers, synthetic_directory):
    user = UserClient()
    content = linkage.read_dataset(synthetic_directory)
    dataset = user.add_dataset(synthetic_directory, "Invented")
    names = user.add_solution(dataset, name="Names")
    user.add_solution(dataset, shared_words(content).table(content).write_csv(), "Words")
    user.add_solution(
        dataset,
        content.with_ids(content.truth.head(1)).select("source", "target", score=1).write_csv(),
        "Poor",
    )
    return user, f"/datasets/{dataset}", names, content


@pytest.fixture
def demo(stored_solutions, log_in):
    log_in(stored_solutions[0])
    return stored_solutions[1:]


def test_from_three_solutions_to_latex_under_a_convention(page, demo):
    page.goto(f"{demo[0]}/solutions/")
    expect(page.locator(".leaderboard tbody tr td:nth-child(2) sup")).to_have_text(["c", "c"])
    page.get_by_text("Evaluation conventions").click()
    page.get_by_label("Direction").select_option("backward")
    expect(page.locator(".basis")).to_contain_text("target to source")
    expect(page.get_by_text("Not exact")).to_be_visible()
    for name in ("Names", "Poor"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Show only the selected").click()
    page.get_by_role("link", name="LaTeX").click()
    expect(page.locator("body")).to_contain_text(
        re.compile(r"target to source.*\(a\) Names.*\(b\) Poor", re.DOTALL)
    )


def test_a_click_on_a_bar_opens_its_pairs(page, demo):
    page.goto(f"{demo[0]}/why/")
    expect(page.locator("#findings")).to_contain_text(
        "Names succeeds mostly on pairs with high name similarity"
    )
    page.get_by_text("Prec@1 by the similarity of the true pair").click()
    chart = page.locator(".slice").first
    assert "Invented: split default, truth version 1" in save_svg(page, chart)
    bar = chart.locator("a.bar-row").first
    count = re.search(r"n = (\d+)", bar.text_content())[1]
    bar.click()
    expect(page.locator("#slice")).to_contain_text("whose name similarity is 0")
    expect(page.locator("[data-list=all] strong")).to_have_text(count)
    expect(page.locator("#evidence")).to_contain_text("similarity 0.00")


def test_the_evidence_marks_shared_trigrams_and_words(page, log_in, owner):
    content = {
        "source/identities.csv": "id,username,bio\n1,roy_lee87,Plays the Oboe badly\n2,x,\n",
        "target/identities.csv": "id,username,bio\n1,RoyLewis,oboe teacher\n2,y,\n",
    }
    log_in(owner)
    page.goto(f"/datasets/{owner.add_dataset(content)}/inspect/?source=1&candidate=1")
    expect(page.locator("#profiles mark")).to_have_text(["roy", "le", "Oboe", "RoyLe", "oboe"])


def test_the_publication_switch_names_nobody_on_the_page_or_in_its_figures(page, demo):
    route, _, content = demo
    page.goto(f"{route}/inspect/?list=both-right")
    expect(page.locator("#profiles img")).to_have_count(2)
    page.get_by_label("For publication").check()
    expect(page.locator("#profiles h3")).to_have_text([re.compile(r"^S-\w{6}$"), re.compile(r"^T-\w{6}$")])
    expect(page.locator("#evidence")).to_have_attribute("aria-busy", "false")
    figures = [save_svg(page, chart) for chart in page.locator("#pair [data-chart]").all()]
    page.locator(".neighbour .mark").first.hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)
    expect(page.locator("#side-list ol a").first).to_have_text(re.compile(r"^S-\w{6}✓ 1✓ 1$"))
    visible_text = "\n".join(
        [
            page.locator("main").text_content(),
            *(re.sub(r'\b(d|transform)="[^"]*"', "", svg) for svg in figures),
        ]
    )
    assert len(figures) >= 3
    for network in content.networks.values():
        for column in ("id", "username", "name", "bio"):
            assert not [
                value
                for value in network.identities[column].drop_nulls()
                if len(value) > 5 and re.search(rf"(?<![\w.-]){re.escape(value)}(?![\w-])", visible_text)
            ]


def test_a_solutions_page_shows_it_as_a_decision(page, demo):
    page.goto(f"/solutions/{demo[1]}/")
    expect(page.locator("#decisions svg")).to_have_count(2)
    page.get_by_label("Threshold", exact=True).fill("5")
    page.keyboard.press("Tab")
    expect(page.locator("#decisions")).to_contain_text("No pair is linked at this threshold")


@pytest.mark.long
def test_a_series_gives_means_and_a_curve(page, log_in, owner, synthetic_directory):
    log_in(owner)
    page.goto(f"/datasets/{owner.add_dataset(synthetic_directory)}/series/")
    page.get_by_label("Training shares").fill("0.1, 0.5")
    page.get_by_label("Repeats").fill("2")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#runs tbody td")).to_have_text([re.compile(r"0\.\d{3} ± 0\.\d{3}")] * 2)
    expect(page.locator("#curve .whisker")).to_have_count(2)


def test_a_split_is_deleted_from_the_series_page(page, log_in, owner, synthetic_directory):
    dataset = owner.add_dataset(synthetic_directory)
    log_in(owner)
    page.goto(f"/datasets/{dataset}/series/")
    page.get_by_text("Delete a split").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete default").click()
    expect(page.get_by_role("heading", name="Splits", exact=True)).to_have_count(0)
    assert owner.get_json(f"datasets/{dataset}/")["splits"] == []


def test_selected_solutions_are_combined(page, log_in, owner):
    dataset = owner.add_dataset()
    for name in "ab":
        owner.add_solution(dataset, f"source,target,score\n007,{name},2\n007,7,1\n", name)
    log_in(owner)
    page.goto(f"/datasets/{dataset}/solutions/")
    for name in "ab":
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Combine the selected").click()
    expect(page.locator(".leaderboard tbody tr").first).to_contain_text(
        re.compile(r"Rank fusion\s+a \+ b\s+0\.250")
    )
