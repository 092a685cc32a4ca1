"""Test the training record in the upload form and in a solution's download."""

import zipfile

from playwright.sync_api import expect

from tests.utils.files import DATA_DIRECTORY


def test_downloaded_record_prevents_an_upload_under_another_split(
    page, owner, log_in, expected_error_statuses, tmp_path
):
    expected_error_statuses.add(400)
    dataset = owner.add_dataset(DATA_DIRECTORY / "faults" / "leak-column")
    solution = owner.wait_for_success(owner.post(f"datasets/{dataset}/solutions/", name="CNL", method="cnl"))
    log_in(owner)
    page.goto(f"/solutions/{solution}/")
    expect(page.locator("#solution")).to_contain_text("masked the key column 'person_id'")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path)

    page.goto(f"/datasets/{dataset}/solutions/")
    form = page.locator("#upload-solution")
    form.locator("[name=file]").set_input_files(tmp_path / "solution.csv")
    form.locator("[name=training]").set_input_files(tmp_path / "solution.csv.training.json")
    form.locator("[name=split]").select_option("none")
    form.get_by_role("button", name="Upload and score").click()
    expect(form.get_by_role("alert")).to_contain_text("Its training pairs are those of the split 'default'")
    expect(form.locator("[name=name]")).to_have_value("solution")
    form.locator("[name=training]").set_input_files([])
    form.locator("[name=split]").select_option("default")
    form.get_by_role("button", name="Upload and score").click()
    expect(page.get_by_role("link", name="solution", exact=True)).to_be_visible()
