"""A study without a test set: from 15 known pairs to an exported table of links."""

import re
import shutil

import polars as pl
from playwright.sync_api import expect

from tests.utils.curation import CURATION_SOLUTION, CurationDataset

JOB_TIMEOUT = 120_000


def test_a_study_goes_from_15_pairs_to_a_table_of_links(page, log_in, owner, synthetic_directory, tmp_path):
    # Without edges, fusion trains in one round.
    directory = shutil.copytree(
        synthetic_directory, tmp_path / "study", ignore=shutil.ignore_patterns("splits", "edges.*")
    )
    true_pairs = pl.read_csv(directory / "truth.csv", infer_schema=False).select("source", "target")
    true_pairs.head(15).write_csv(directory / "truth.csv")
    matches = dict(true_pairs.rows())
    dataset = owner.add_dataset(directory, "Study")
    rejected_pairs = set()

    def review_queued_pairs(count):
        """Answer the next `count` pairs from the complete truth, and return to the solution."""
        for remaining in range(count, 0, -1):
            expect(page.locator("#position")).to_have_text(f"1 of {remaining}")
            expect(page.locator("#review")).to_have_attribute("aria-busy", "false")
            source, target = (
                re.match(r"id (\S+)", text)[1] for text in page.locator(".facts").all_inner_texts()
            )
            is_true = matches.get(source) == target
            if not is_true:
                rejected_pairs.add((source, target))
            page.keyboard.press("c" if is_true else "r")
        page.get_by_role("link", name="Return to the solution").click()

    log_in(owner)
    page.goto(f"/datasets/{dataset}/solutions/")
    page.get_by_role("button", name="Train on all 15 confirmed pairs").click()
    page.locator("#untested").get_by_role("link").click(timeout=JOB_TIMEOUT)
    expect(page.locator("#held-out")).to_contain_text(
        re.compile(r"no test score\s+Held-out Prec@1 \d\.\d{3}, on 15")
    )

    page.get_by_label("Batch size").fill("10")
    page.get_by_role("button", name="Queue uncertain pairs").click()
    page.get_by_role("link", name="Review 10 proposed pairs").click()
    expect(page.locator("#candidates button")).to_have_count(5)
    expect(page.locator("#review-evidence meter").first).to_be_visible(timeout=JOB_TIMEOUT)
    page.keyboard.press("s")
    review_queued_pairs(9)
    page.get_by_role("button", name="Retrain on all confirmed pairs").click()
    page.get_by_role("link", name="round 1").click(timeout=JOB_TIMEOUT)
    expect(page.locator("#rounds tbody tr td:nth-child(2)")).to_have_text(["0", "10"])
    expect(page.locator("#rounds svg")).to_be_visible()

    with page.expect_response(re.compile(r"rounds/\?precision=0.9$")):
        page.get_by_label("Target precision").fill("0.9")
        page.keyboard.press("Tab")
    expect(page.locator("#audit-form [name=precision]")).to_have_value("0.9")
    page.get_by_label("Sample size").fill("4")
    page.get_by_role("button", name="Start an audit").click()
    page.get_by_role("link", name="Review the sample").click()
    expect(page.locator("#proposal")).to_contain_text("its score is hidden")
    expect(page.locator("#candidates")).to_have_count(0)
    review_queued_pairs(4)
    expect(page.locator("#audits")).to_contain_text("0 unsure, 0 pending")

    link = page.locator("#link-summary").get_by_role("link")
    with page.expect_download() as download:
        link.click()
    table = pl.read_csv(download.value.path(), infer_schema=False)
    assert link.inner_text() == f"Download {table.height} links"
    assert table.columns == ["source", "target", "source_username", "target_username", "score", "status"]
    assert table.filter(status="known").height == 15
    assert table.filter(status="reviewed").height == 13 - len(rejected_pairs)
    assert table.filter(status="predicted").height > 0
    assert rejected_pairs.isdisjoint(table.select("source", "target").rows())


def test_confirming_a_competitor_rejects_the_proposed_pair(page, log_in, owner):
    truth = CurationDataset(owner)
    solution = owner.add_solution(truth.id, "source,target,score\n3,d,0.5\n3,a,0.45\n3,c,0.4\n")
    owner.wait_for_success(owner.post(f"solutions/{solution}/queue/"))
    log_in(owner)
    page.goto(f"/admin/datasets/dataset/{truth.id}/review/")
    expect(page.locator("#candidates bdi")).to_have_text(["di_d", "cy_c"])
    page.locator("#candidates button").last.click()
    expect(page.locator("#proposal .box.target")).to_contain_text("cy_c")
    expect(page.locator("#review")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("c")
    expect(page.locator("#proposal")).to_contain_text("No pair is waiting")
    pairs = truth.get_pairs()
    assert (pairs["3d"]["status"], pairs["3c"]["status"], pairs["3c"]["origin"]) == (
        "rejected",
        "confirmed",
        "review-queue",
    )


def test_the_page_gives_the_reason_why_scores_cannot_be_calibrated(
    page, log_in, owner, expected_error_statuses
):
    expected_error_statuses.add(400)
    solution = owner.add_solution(CurationDataset(owner).id, CURATION_SOLUTION)
    log_in(owner)
    page.goto(f"/solutions/{solution}/")
    page.get_by_role("button", name="Calibrate and select links").click()
    expect(page.locator("#link-summary")).to_contain_text("requires at least 50 confirmed pairs")
    expect(page.locator("#audit-form")).to_be_hidden()
