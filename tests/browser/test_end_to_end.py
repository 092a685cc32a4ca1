"""From logging in to a pair on which two solutions disagree, by the pages alone."""

import re

import pytest
from playwright.sync_api import expect

import linkage
from tests.browser.actions import upload_dataset
from tests.utils.clients import PASSWORD
from tests.utils.files import DATA_DIRECTORY, build_zip


def upload_solution(page, path):
    page.set_input_files("#upload-solution [name=file]", path)
    page.get_by_role("button", name="Upload and score").click()


def locate_column(page, number):
    return page.locator(f".leaderboard tbody td:nth-child({number})")


def run_workflow(page, owner, directory, solution):
    page.goto("/")
    page.get_by_label("Username").fill(owner.researcher.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    upload_dataset(page, directory.name, build_zip(directory))
    page.get_by_role("button", name="Import").click(timeout=120_000)
    page.get_by_role("link", name="Run or upload a solution").click()
    page.locator("#run-baseline").get_by_role("button", name="Run").click()
    expect(locate_column(page, 1)).to_have_count(1, timeout=120_000)
    upload_solution(page, solution)
    expect(locate_column(page, 1)).to_have_count(2)


@pytest.mark.long
def test_the_workflow_on_tiny(page, owner):
    run_workflow(page, owner, DATA_DIRECTORY / "tiny", DATA_DIRECTORY / "runs" / "partial.csv")
    expect(locate_column(page, 1)).to_have_text([re.compile("Baseline"), re.compile("partial")])
    expect(locate_column(page, 2).locator(".value")).to_have_text(["0.750", "0.500"])
    expect(locate_column(page, 7)).to_have_text(["3 of 4 answered", "2 of 4 answered"])
    expect(page.locator(".basis")).to_contain_text("No training · truth version 1 · 4 test pairs")

    page.get_by_role("button", name="Prec@1").click()
    expect(locate_column(page, 2).locator(".value")).to_have_text(["0.500", "0.750"])
    page.get_by_role("button", name="Coverage").click()
    expect(locate_column(page, 2).locator(".value")).to_have_text(["0.750", "0.500"])

    page.get_by_role("link", name="Baseline", exact=True).click()
    expect(page.locator("#verdict")).to_contain_text("Correct")
    page.keyboard.press("s")
    expect(page.locator("#verdict")).to_contain_text("partial lists no candidate")


@pytest.mark.parametrize(
    ("name", "precision"), [("beer-bicycles", None), ("twitter-lastfm", 0.62), ("flickr-lastfm", 0.59)]
)
@pytest.mark.long
def test_the_workflow_on_published_data(page, owner, benchmarks_directory, tmp_path, name, precision):
    dataset = linkage.read_dataset(benchmarks_directory / name)
    rankings = linkage.link(dataset, top_k=3).table(dataset)
    rankings.with_columns(-rankings["score"]).write_csv(tmp_path / "reversed.csv")
    run_workflow(page, owner, benchmarks_directory / name, tmp_path / "reversed.csv")
    scores = [float(cell.get_attribute("data-value")) for cell in locate_column(page, 2).all()]
    assert scores[0] > scores[1]
    assert precision in (None, round(scores[0], 2))

    page.get_by_role("link", name="Baseline", exact=True).click()
    expect(page.locator("[data-list=only-this]")).to_have_attribute("aria-current", "true")
    expect(page.locator("#verdict")).to_contain_text("Correct")
    expect(page.locator("#words")).to_have_count(int(dataset.source.posts.height > 0))
    # Or later tests that search every store would have to read it.
    url = page.url
    page.goto("about:blank")
    owner.delete(re.search(r"datasets/[^/]+/", url)[0])


def test_a_refused_dataset_names_file_line_and_cause(page, owner, log_in):
    log_in(owner)
    page.goto("/")
    edges = {"source/edges.csv": "from,to,weight\n1,2,heavy\n", "target/edges.csv": "from,to\na,b\n"}
    upload_dataset(page, "Broken", build_zip(edges))
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"source/edges\.csv, line 2: .*heavy"))
    page.get_by_role("button", name="Discard it now").click()
    expect(page.get_by_text("No datasets yet")).to_be_visible()


def test_an_import_shows_its_progress_and_can_be_cancelled(page, owner, log_in):
    owner.set_job_limit(0)
    owner.submit_dataset()
    log_in(owner)
    page.goto("/")
    expect(page.get_by_role("progressbar", name="Progress of Import Tiny")).to_be_visible()
    page.locator("[data-job]").get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("No datasets yet")).to_be_visible()
    assert owner.get_json("jobs/")["results"][0]["state"] == "cancelled"


def test_a_dataset_is_summarised_renamed_downloaded_and_deleted(page, owner, log_in):
    log_in(owner)
    page.goto(f"/datasets/{owner.add_dataset()}/")
    expect(page.get_by_role("row", name="bios")).to_contain_text(re.compile(r"100\.0%\s+60\.0%"))
    expect(page.locator("#degrees")).to_contain_text("Target (2 with none)")
    page.get_by_label("Name").fill("<b>Renamed</b>")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("h1")).to_have_text("<b>Renamed</b>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert len(linkage.read_dataset(download.value.path()).target) == 5
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No datasets yet")).to_be_visible()


def test_a_solution_keeps_its_description_link_and_parameters(page, owner, log_in):
    log_in(owner)
    page.goto(f"/datasets/{owner.add_dataset()}/solutions/")
    form = page.locator("#upload-solution")
    form.get_by_text("Description, link and parameters").click()
    form.locator("[name=description]").fill("<i>Trained for long</i>")
    form.locator("[name=link]").fill("https://code.example/run")
    form.get_by_label("Parameters").fill("epochs 10")
    upload_solution(page, DATA_DIRECTORY / "runs" / "clean.csv")
    expect(form.get_by_role("alert")).to_contain_text("parameters")
    form.get_by_label("Parameters").fill("epochs = 10")
    page.get_by_role("button", name="Upload and score").click()
    page.get_by_role("link", name="Details of clean").click()
    page.get_by_text("Parameters and records").click()
    for text in ("<i>Trained for long</i>", "https://code.example/run", '"epochs": 10', "0.708"):
        expect(page.locator("#solution")).to_contain_text(text)
