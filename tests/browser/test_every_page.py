"""Every page, in light and dark: accessible by axe-core's rules, no wider than the window, with no logged
error and no request to another host. The permission matrix, which holds every route, lists them."""

import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from accounts.models import Researcher
from tests.accounts import permission_matrix
from tests.browser.actions import WIDTHS
from tests.utils.factories import Tenant

ROOT = Path(__file__).parents[2]
# Routes whose GET response is not a page.
NO_PAGES = {
    "health", "icon", "admin:jsi18n", "admin:autocomplete", "admin:login", "admin:logout",
    "admin:password_change", "admin:datasets_dataset_pair",
}  # fmt: skip
# Parts of the login library that Linky's settings turn off.
TURNED_OFF = {
    "account_confirm_login_code", "account_request_reauthentication_code",
    "account_confirm_reauthentication_code",
}  # fmt: skip
ANONYMOUS_ROUTES = {"account_login", "account_signup", "account_reset_password", "account_inactive"}
# One call for each route, so a route that is added to the table is walked too.
PAGES = {
    call.route: call
    for call in reversed(permission_matrix.CALLS)
    if call.method == "GET"
    and call.allowed != permission_matrix.NO_ROLES
    and call.route not in NO_PAGES | TURNED_OFF
    and (call.route == "api:docs" or not call.route.startswith("api:"))
}
BUSY = "[aria-busy=true], progress:indeterminate, #api-docs:not(:has(.opblock))"
# A request for JSON, a command-line flag, or a parameter under its internal name.
INTERNAL_TEXT = r"[Aa]s JSON|(?<![\w-])--[a-z][\w-]+|\b[a-z]+_[a-z]+=\w+"
# The text of the page, including collapsed sections, without code samples and the API reference.
PROSE = """() => {
  const body = document.body.cloneNode(true);
  for (const node of body.querySelectorAll("pre, script, #api-docs")) node.remove();
  return body.textContent;
}"""
AUDIT = """async (only) => {
  for (const item of document.getAnimations()) if (item instanceof CSSTransition) item.finish();
  // Preloading would add style sheets, which the content security policy refuses.
  const options = { resultTypes: ["violations"], preload: false, ...(only && { runOnly: only }) };
  const { violations } = await axe.run(options);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return serious.flatMap(({ id, nodes }) => nodes.slice(0, 3).map(({ target }) => `${id}: ${target}`));
}"""


@pytest.fixture(scope="module")
def axe():
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(["npm", "ci", *options], cwd=ROOT, check=True)
    return (ROOT / "node_modules/axe-core/axe.min.js").read_text()


@pytest.fixture(scope="module")
def tenant(workers):
    tenant = Tenant()
    Researcher.objects.filter(pk=tenant.owner.researcher.pk).update(is_operator=True)
    return tenant


@pytest.fixture
def audit_page(page, axe):
    def run_audit(url=None):
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 720})
        if url:
            assert page.goto(url).status == 200, url
        expect(page.locator(BUSY)).to_have_count(0)
        page.evaluate(axe)
        errors = page.evaluate(AUDIT)
        page.emulate_media(color_scheme="dark")
        for width in reversed(WIDTHS):
            page.set_viewport_size({"width": width, "height": 720})
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                errors.append(f"wider than a window of {width} px")
        errors += page.evaluate(AUDIT, ["color-contrast", "scrollable-region-focusable"])
        errors += [f"shows {text}" for text in re.findall(INTERNAL_TEXT, page.evaluate(PROSE))]
        return [f"{page.url} {error}" for error in errors]

    return run_audit


def test_every_route_that_is_a_page(page, log_in, tenant, audit_page):
    errors = []
    for route, call in PAGES.items():
        page.context.clear_cookies()
        if route not in ANONYMOUS_ROUTES:
            log_in(tenant.owner)
        url = call.build_path(tenant.fields)
        errors += audit_page(
            f"{url}?{urlencode(permission_matrix.fill_placeholders(call.query, tenant.fields))}"
        )
    assert not errors, "\n".join(errors)
