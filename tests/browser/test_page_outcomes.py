"""Every action has a visible outcome, and every failure a message and a way to continue."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_button, click_link, submit_new_password
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY

CLEAN_RUN = DATA_DIRECTORY / "runs" / "clean.csv"


@pytest.fixture
def dataset(owner, log_in):
    log_in(owner)
    return owner.add_dataset()


def test_the_newest_jobs_are_shown_and_the_rest_counted(page, owner, dataset):
    for number in range(7):
        owner.submit_solution(dataset, "source,target,score\n007,7,nan\n", f"bad {number}")
    owner.wait_for_all_jobs()
    owner.set_job_limit(0)
    owner.submit_solution(dataset, CLEAN_RUN, "new")
    page.goto(f"/datasets/{dataset}/solutions/")
    titles = page.locator(".job strong").filter(visible=True)
    expect(titles).to_have_text(["Score new", *(f"Scoring “bad {number}” failed" for number in (6, 5, 4))])
    page.get_by_text("Earlier jobs: 4").click()
    expect(titles).to_have_count(8)


def test_a_series_is_one_card_with_one_cancel_and_a_repeat_says_so(page, owner, dataset):
    owner.set_job_limit(0)
    page.goto(f"/datasets/{dataset}/series/")
    form = page.locator("#run-series")
    form.locator("[name=method]").select_option("baseline")
    form.locator("[name=shares]").fill("0.5")
    click_button(form, "Run")
    expect(page.locator("#notice")).to_contain_text("Runs started: 5.")
    expect(page.locator(".job")).to_have_text([re.compile("0 of 5 runs finished")])
    click_button(form, "Run")
    expect(page.locator("#notice")).to_contain_text("exists already")
    unrelated_job = owner.submit_solution(dataset, CLEAN_RUN, split="none").json()["job"]
    click_button(page, "Cancel the series")
    expect(page.locator(".job strong")).to_have_text(["Score Solution"])
    assert [job["id"] for job in owner.get_json("jobs/", state="queued")["results"]] == [unrelated_job]


def test_pairs_outside_the_test_list_are_counted_and_a_new_split_covers_them(page, owner, log_in):
    names = "id,username\n" + "".join(f"{key},user{key}\n" for key in range(6))
    dataset = owner.add_dataset(
        {
            "source/identities.csv": names,
            "target/identities.csv": names,
            "truth.csv": "source,target\n" + "".join(f"{key},{key}\n" for key in range(6)),
            "splits/paper.csv": "source,target,split\n0,0,train\n1,1,train\n2,2,test\n3,3,test\n",
        }
    )
    owner.add_solution(dataset, "source,target,score\n2,2,1\n", split="none")
    log_in(owner)
    for url in (f"/admin/datasets/dataset/{dataset}/change/", f"/datasets/{dataset}/solutions/"):
        page.goto(url)
        expect(page.locator("#unlisted-pairs")).to_contain_text("2 confirmed pairs lie outside the test list")
    page.get_by_role("button", name="Create a new split").click()
    expect(page.locator(".basis")).to_contain_text("Split train50-seed0 · truth version 1 · 3 test pairs")
    expect(page.locator("#unlisted-pairs")).to_have_count(0)


@pytest.mark.parametrize(("role", "expected_role"), [("viewer", "editor"), ("owner", "owner")])
def test_an_invitation_promotes_a_member_and_never_demotes_one(page, log_in, owner, role, expected_role):
    member = UserClient("member").join_workspace(owner.workspace, role)
    url = owner.post(f"workspaces/{owner.workspace.pk}/invitations/", role="editor").json()["url"]
    log_in(member)
    page.goto(url[url.index("/join/") :])
    expect(page.locator("main")).to_contain_text(f"You are already a member, as {role}.")
    if role == "viewer":
        page.get_by_role("button", name="Join as").click()
        expect(page.locator("#notice")).to_contain_text("You have joined as editor.")
    else:
        assert (
            member.post("invitations/accept/", secret=url.rstrip("/").rpartition("/")[2]).status_code == 200
        )
    assert member.get_json(f"workspaces/{owner.workspace.pk}/")["role"] == expected_role


def test_a_rejected_export_is_a_page_with_a_way_back(page, owner, dataset, expected_error_statuses):
    expected_error_statuses.add(404)
    solution = owner.add_solution(dataset, CLEAN_RUN)
    page.goto(f"/datasets/{dataset}/solutions/?solutions={solution}")
    owner.delete(f"solutions/{solution}/")
    click_button(page, "Copy LaTeX")
    expect(page.locator("#notice")).to_contain_text("does not exist")
    click_link(page, "Markdown")
    expect(page.get_by_role("heading", name="Error 404")).to_be_visible()
    click_link(page, "Go back")
    expect(page.get_by_text("No solutions under this split yet")).to_be_visible()
    response = owner.client.get(f"/api/v1/solutions/{solution}/", headers={"Accept": "text/html, */*"})
    assert response.json()["code"] == "not_found"


def test_an_ended_session_leads_to_the_login_and_back(page, owner, dataset, expected_error_statuses):
    expected_error_statuses.update([401, 403])
    page.goto(f"/datasets/{dataset}/?k=7")
    page.context.clear_cookies(name="sessionid")
    click_button(page, "Rename")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended.")
    click_link(page, "Log in again")
    page.get_by_label("Username").fill(owner.researcher.username)
    submit_new_password(page)
    expect(page).to_have_url(f"/datasets/{dataset}/?k=7")


def test_a_solution_with_unusual_columns_is_uploaded_without_json_or_flags(page, dataset):
    page.goto(f"/datasets/{dataset}/solutions/")
    file = {
        "name": "run.csv",
        "mimeType": "text/csv",
        "buffer": b"source,target,logit,extra\n007,7,2,0\n007,a,1,9\n",
    }
    page.set_input_files("#upload-solution [name=file]", file)
    click_button(page, "Upload and score")
    expect(page.locator(".job.failed")).to_contain_text("score")
    expect(page.locator(".job.failed")).not_to_contain_text("--")
    page.set_input_files("#upload-solution [name=file]", file)
    page.get_by_text("Columns under other names").click()
    page.get_by_label("Score column").fill("logit")
    click_button(page, "Upload and score")
    expect(page.locator(".leaderboard .value").first).to_have_text("0.250")


def test_the_audit_log_names_actions_in_words(page, owner, dataset):
    page.goto(f"/workspaces/{owner.workspace.pk}/audit/")
    expect(page.get_by_role("cell", name="Dataset imported")).to_be_visible()
