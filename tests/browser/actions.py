"""What a researcher does on the pages, for several tests."""

from playwright.sync_api import expect

from tests.utils.clients import PASSWORD

WIDTHS = (390, 1024, 1440)


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def click_link(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def read_secret_field(page):
    field = page.locator(".revealed input")
    expect(field).to_be_visible()
    return field.input_value()


def submit_new_password(page):
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    page.keyboard.press("Enter")


def upload_dataset(page, name, content):
    page.set_input_files(
        "[name=file]", {"name": f"{name}.zip", "mimeType": "application/zip", "buffer": content}
    )
    click_button(page, "Upload")


def save_svg(page, chart):
    with page.expect_download() as download:
        chart.get_by_role("button", name="Save SVG").click()
    return download.value.path().read_text()
