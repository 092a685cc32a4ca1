"""The Why page under tied scores, and with attributes that identify users."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_button, click_link, save_svg
from tests.utils.clients import UserClient

SIZE = 24


def build_identities(prefix):
    rows = (
        f"{key},{prefix}name{key},user{key}@{prefix}.example,{'Oslo' if key < 12 else f'Town{key}'}\n"
        for key in range(SIZE)
    )
    return f"id,username,{prefix}mail,location\n{''.join(rows)}"


def build_solution(correct, tied, confident_error=""):
    rows = [f"{key},{key},1" for key in (*correct, *tied)] + [f"{key},{key + 1},1" for key in tied]
    return "\n".join(["source,target,score", *rows, confident_error])


@pytest.fixture(scope="module")
def stored_dataset(workers):
    user = UserClient()
    truth = "source,target\n" + "".join(f"{key},{key}\n" for key in range(SIZE))
    dataset = user.add_dataset(
        {
            "source/identities.csv": build_identities("a"),
            "target/identities.csv": build_identities("b"),
            "truth.csv": truth,
        }
    )
    user.add_solution(dataset, build_solution(range(6), range(6, 10), "20,21,5"), "First")
    user.add_solution(dataset, build_solution([0, 6, 10], [1, 2, 11]), "Second")
    return user, f"/datasets/{dataset}"


@pytest.fixture(autouse=True)
def open_why_page(page, log_in, stored_dataset):
    log_in(stored_dataset[0])
    page.goto(f"{stored_dataset[1]}/why/")


def test_ties_are_a_category_and_all_numbers_follow_one_rule(page):
    cells = page.locator("#agreement td a")
    expect(cells).to_have_text(["1", "2", "3", "1", "0", "3", "1", "1", "12"])
    expect(page.locator("#findings")).to_contain_text(
        f"First has Prec@1 {8 / SIZE:.3f}, and Second has Prec@1 0.188."
    )
    expect(page.locator("#findings")).to_contain_text("not significant (paired randomisation test")
    # 12 sources are wrong in both, 4 are tied at best and 8 are correct: the oracle is (8 + 4 / 2) / 24.
    expect(page.locator("#difficulty dl")).to_contain_text(
        "every solution is wrong50.0%on which the best result is a tie16.7%Oracle Prec@10.417"
    )
    cells.nth(1).click()
    expect(page.locator("#slice")).to_contain_text("First is correct and Second is tied")
    expect(page.locator("#side-list ol bdi")).to_have_text(["aname1", "aname2"])
    click_link(page, "Show all")
    expect(page.locator(".lists strong")).to_have_text(["5", "2", "1", "16", "7", "24"])


def test_disagreements_stay_listed_while_they_await_review(page):
    click_button(page, "Send it to the curators' queue")
    expect(page.locator("#disagreements")).to_contain_text("1 pair of these is in the curators' queue")
    page.reload()
    expect(page.locator("#disagreements")).to_contain_text(re.compile("with the truth: 1.*awaits review"))
    expect(page.locator("#disagreements button")).to_have_count(0)


def test_charts_name_no_individual_and_have_axis_titles_and_a_legend(page):
    page.get_by_text("Prec@1 by degree, activity and attributes").click()
    figure = save_svg(page, page.locator(".slice", has_text="location").first)
    for text in ("Oslo", "Prec@1, with its 95% interval", "attribute “location”", ">First<", ">Second<"):
        assert text in figure
    assert not re.search(r"Town|\.example", figure + page.locator("main").text_content())


def test_publication_mode_survives_navigation_with_stable_pseudonyms(page):
    page.get_by_label("For publication").check()
    source_link = page.locator("#disagreements td a")
    expect(source_link).to_have_text(re.compile(r"^S-\w{6}$"))
    pseudonym = source_link.inner_text()
    assert not re.search(r"Oslo|[ab]name\d", page.locator("main").text_content())
    click_link(page, "Overview")
    click_link(page, "See wrongly linked pairs")
    expect(page.locator("#side-list ol")).to_contain_text(pseudonym)
    assert not re.search(r"Oslo|[ab]name\d", page.locator("main").text_content())
    page.get_by_label("For publication").uncheck()
    click_link(page, "Why")
    expect(source_link).to_have_text("aname20")
