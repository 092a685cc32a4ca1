import re

import pytest
from playwright.sync_api import expect

from accounts.services.researchers import build_password_reset_path, get_or_create_researcher
from tests.browser.actions import click_button, read_secret_field, submit_new_password
from tests.utils.clients import TokenClient, UserClient
from tests.utils.factories import generate_unique_word


def test_an_owner_changes_a_role_and_hands_over(page, log_in, owner, expected_error_statuses):
    expected_error_statuses.add(400)
    member = UserClient("member").join_workspace(owner.workspace, "viewer")
    log_in(owner)
    page.goto(f"/workspaces/{owner.workspace.pk}/")
    click_button(page, "Leave")
    expect(page.get_by_role("alert")).to_contain_text("needs an owner")
    page.get_by_label(f"New role of {member.researcher}").select_option("editor")
    with page.expect_response(re.compile("/members/")):
        click_button(page, "Change")
    expect(page.get_by_role("cell", name="editor", exact=True)).to_be_visible()
    assert member.get_json(f"workspaces/{owner.workspace.pk}/")["role"] == "editor"
    click_button(page, "Hand over")
    expect(page.get_by_text("Invite someone")).to_have_count(0)
    assert member.get_json(f"workspaces/{owner.workspace.pk}/")["role"] == "owner"


def test_a_token_is_made_shown_once_and_revoked(page, log_in, owner):
    log_in(owner)
    page.goto("/tokens/")
    page.get_by_label("Name").fill("Cluster")
    page.get_by_label("Reading only").check()
    click_button(page, "Make the token")
    api = TokenClient(read_secret_field(page))
    assert (api.get("datasets/").status_code, api.post("workspaces/", name="New").status_code) == (200, 403)
    page.reload()
    assert api.token not in page.content()
    click_button(row := page.get_by_role("row", name="Cluster"), "Revoke")
    expect(row).to_have_count(0)
    assert api.get("datasets/").status_code == 401


def test_a_password_is_set_by_link_and_then_logs_in(page):
    page.goto(build_password_reset_path(get_or_create_researcher(name := generate_unique_word())))
    submit_new_password(page)
    page.locator(".menu summary").click()
    click_button(page, "Log out")
    page.get_by_label("Username").fill(name)
    submit_new_password(page)
    expect(page.locator(".menu summary")).to_have_text(name)


def test_an_expired_form_says_what_to_do(page, expected_error_statuses):
    expected_error_statuses.add(403)
    page.goto("/accounts/login/")
    page.context.clear_cookies()
    page.get_by_label("Username").fill("someone")
    submit_new_password(page)
    expect(page.locator("main")).to_contain_text("reload the page")


@pytest.mark.long
def test_the_api_can_be_browsed_and_tried_under_the_content_security_policy(page, log_in, owner):
    log_in(owner)
    page.goto("/api/v1/docs/")
    operation = page.locator("#operations-workspaces-workspaces_create")
    operation.locator(".opblock-summary-control").click()
    click_button(operation, "Try it out")
    click_button(operation, "Execute")
    expect(operation.locator(".live-responses-table")).to_contain_text("201")
    assert owner.get_json("workspaces/")["count"] == 2


def test_a_role_changes_only_after_a_confirmation_that_names_it(page, log_in, owner):
    member = UserClient("member").join_workspace(owner.workspace, "editor")
    log_in(owner)
    page.goto(f"/workspaces/{owner.workspace.pk}/")
    page.evaluate("() => { window.questions = []; window.confirm = (text) => !questions.push(text); }")
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    select = page.get_by_label(re.compile(f"role of {member.researcher}", re.IGNORECASE))
    for key in ("ArrowUp", "End"):
        select.press(key)
    click_button(page, "Change")
    assert page.evaluate("questions") == [f"Change the role of {member.researcher} from editor to owner?"]
    assert "PATCH" not in methods
    assert member.get_json(f"workspaces/{owner.workspace.pk}/")["role"] == "editor"


def test_an_invitation_link_is_shown_with_its_own_role(page, log_in, owner):
    log_in(owner)
    page.goto(f"/workspaces/{owner.workspace.pk}/")
    role = page.locator("#invite select")
    role.select_option("editor")
    click_button(page, "Make a link")
    assert "/join/" in read_secret_field(page)
    expect(role).to_have_value("editor")
    role.select_option("viewer")
    expect(page.locator(".revealed")).to_contain_text("This link admits one editor.")
