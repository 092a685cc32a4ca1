import re

import pytest
from playwright.sync_api import expect

from tests.utils.clients import UserClient


@pytest.fixture(scope="module")
def analyst(workers, synthetic_directory):
    user = UserClient("analyst")
    user.dataset = user.add_dataset(synthetic_directory, "Invented")
    return user


@pytest.fixture
def run_analysis(page, log_in, analyst):
    """Runs an analysis from its form, and opens its findings."""

    def submit_form(kind, title, **settings):
        log_in(analyst)
        page.goto(f"/datasets/{analyst.dataset}/analyses/")
        form = page.locator(f"#run-{kind}")
        form.get_by_text("Settings").click()
        for name, value in settings.items():
            form.locator(f"[data-parameter={name}]").fill(value)
        form.get_by_role("button").click()
        page.locator("#analyses").get_by_role("link", name=title).click(timeout=90_000)

    return submit_form


def test_friends_shows_charts_that_save_and_reasons_that_open_in_the_inspector(page, run_analysis):
    run_analysis("friends", "Friend transfer", alpha="0.3")
    expect(page.locator("#basis")).to_contain_text("(alpha): 0.3")
    expect(page.locator("#charts svg")).to_have_count(4)
    with page.expect_download() as download:
        page.locator("[data-chart=precision-at-k]").get_by_text("Save SVG").click()
    assert "simple combination" in download.value.path().read_text()
    page.locator("#table-reasons header a").click()
    page.get_by_role("link", name="Next").click()
    recommended = page.locator("table.findings td:nth-child(2) a").first
    name = recommended.inner_text()
    page.get_by_label("Username or id").fill(name)
    page.get_by_role("button", name="Filter").click()
    download_link = page.get_by_role("link", name="Download these rows")
    with page.expect_download() as download:
        download_link.click()
    expect(page.locator("table.findings tbody tr").filter(has_not_text=name)).to_have_count(0)
    row_count = len(download.value.path().read_text().splitlines()) - 1
    expect(page.get_by_label("Pages", exact=True)).to_contain_text(re.compile(rf"of {row_count}\b"))
    recommended = page.get_by_role("link", name=name, exact=True).first
    recommended.click()
    expect(page.locator(".profile").first).to_contain_text(name)


def test_communities_shows_each_ones_heat_map_and_members(page, run_analysis):
    run_analysis("communities", "Temporal communities", topics="10")
    heat_map = page.locator("[data-chart=topics-over-time]")
    heat_map.get_by_role("combobox").select_option("1")
    expect(heat_map.locator("svg")).to_contain_text("community 1:")
    row = page.locator("#table-summary tbody tr").last
    members = int(row.locator("td").nth(1).inner_text())
    row.get_by_role("link").click()
    expect(page.get_by_label("Pages", exact=True)).to_contain_text(f"of {members}")


def test_images_shows_contact_sheets_and_the_pictures_of_a_pair(page, run_analysis):
    run_analysis("images", "Shared images", attribute="location")
    for table in ("labels", "reasons"):
        image = page.locator(f"#table-{table} img").first
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("naturalWidth", 128)
    expect(page.locator("#table-methods")).to_contain_text("KS: Kolmogorov-Smirnov distance")
    expect(page.locator("#table-inferred")).to_contain_text("no facts")
    expect(page.locator("[data-chart=similarity-of-pairs] svg")).to_contain_text("unconnected")
