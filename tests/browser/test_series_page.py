import re

from playwright.sync_api import expect


def test_a_grid_with_costs_conventions_and_a_validation_split(page, log_in, owner, synthetic_directory):
    log_in(owner)
    page.goto(f"/datasets/{owner.add_dataset(synthetic_directory)}/series/")
    page.locator("#run-series [name=method]").select_option("baseline")
    page.get_by_label("Repeats").fill("1")
    page.get_by_text("Vary the method's settings").click()
    page.get_by_label("Parameter grid").fill("top_k = 5, 50")
    page.get_by_role("button", name="Run", exact=True).click()
    cells = page.locator("#runs tbody td")
    expect(cells).to_have_text([re.compile(r"0\.\d{3}")] * 2, timeout=60_000)
    expect(page.locator("#runs thead")).to_contain_text("20% training")

    page.get_by_text("Evaluation conventions").click()
    page.locator("#runs [name=candidates]").select_option("all")
    expect(page.locator("#runs .basis")).to_contain_text("all candidates")
    page.locator("#runs [name=metric]").select_option("peak_mb")
    expect(cells.first).to_have_text(re.compile(r"^\s*\d{2,4}\s*$"))

    page.get_by_text("Add a validation split").click()
    page.get_by_label("Validation pairs of").select_option("default")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("link", name="default-valid")).to_be_visible()
