import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.actions import WIDTHS

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return {
        **browser_type_launch_args,
        "executable_path": shutil.which("chromium"),
        "args": ["--disable-gpu"],
    }


@pytest.fixture
def browser_context_args(browser_context_args, server_url):
    return {
        **browser_context_args,
        "base_url": server_url,
        "viewport": {"width": 1280, "height": 720},
        "permissions": ["clipboard-read", "clipboard-write"],
    }


@pytest.fixture
def expected_error_statuses():
    """The statuses that a test provokes. A browser logs each as an error, though the page shows it well."""
    return set()


@pytest.fixture
def page(page, server_url, expected_error_statuses):
    """A page that fails its test on a console error or a request to another host."""
    errors = []

    def record_console_error(message):
        is_expected = any(f"status of {status}" in message.text for status in expected_error_statuses)
        if message.type == "error" and (not is_expected or "/static/" in message.location["url"]):
            errors.append(f"{page.url} {message.location['url']}: {message.text}")

    def record_external_request(request):
        if not request.url.removeprefix("blob:").startswith((server_url, "data:")):
            errors.append(request.url)

    def accept_dialog(dialog):
        if dialog.type == "alert":
            errors.append(f"alert: {dialog.message}")
        dialog.accept()

    page.on("console", record_console_error)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", record_external_request)
    page.on("dialog", accept_dialog)
    yield page
    assert not errors, "\n".join(errors)


@pytest.fixture
def log_in(page, server_url):
    """Return a function that gives the browser a user's session cookie."""

    def use_session(user):
        session = user.page_client.cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": server_url}])

    return use_session


@pytest.fixture(params=WIDTHS)
def window_width(request, page):
    """Run the test at the width of a phone, a tablet and a desktop."""
    page.set_viewport_size({"width": request.param, "height": 800})
    return request.param
