from playwright.sync_api import expect

from tests.browser.actions import click_button, click_link, read_secret_field, submit_new_password
from tests.utils.challenges import ChallengeClient, build_leaky_files
from tests.utils.clients import UserClient
from tests.utils.factories import generate_png, generate_unique_word


def submit_run(page, name, content):
    page.set_input_files(
        "[name=file]", {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": content.encode()}
    )
    click_button(page, "Submit")
    return page.locator("#submissions tr", has_text=name)


def test_two_participants_compete_from_opening_to_final_ranking(page, log_in, owner):
    dataset = owner.add_dataset(build_leaky_files(generate_png()))
    ranking = page.locator("#leaderboard tbody tr")
    log_in(owner)
    page.goto(f"/datasets/{dataset}/")
    page.get_by_label("Dataset", exact=True).get_by_role("link", name="Challenges").click()
    page.get_by_label("Name").fill("Spring <b>class</b>")
    page.get_by_label("Closes").fill("2999-01-01T12:00")
    page.get_by_label("Daily limit").fill("3")
    click_button(page, "Create the challenge")
    expect(page.get_by_role("heading", level=1)).to_have_text("Spring <b>class</b> open")
    page.get_by_label("Participants").fill("2")
    click_button(page, "Create a link")
    invitation_url = read_secret_field(page)
    challenge_url = page.url
    challenge = ChallengeClient(owner, dataset, challenge_url.split("/")[-2])
    public = challenge.read_part("public")
    private = challenge.read_part("private")

    log_in(UserClient("first"))
    page.goto(invitation_url)
    page.get_by_role("button", name="Join as").click()
    with page.expect_download() as download:
        click_link(page, "Download the data")
    assert download.value.suggested_filename.endswith(".zip")
    expect(submit_run(page, "Broken", "source,target,score\nid10,id10,1\n")).to_contain_text("is not an id")
    expect(submit_run(page, "Overfitted", challenge.build_run(public))).to_contain_text("1.0000")
    expect(page.locator("#submissions")).to_contain_text("2 submissions left today")

    page.context.clear_cookies()
    page.goto(invitation_url)
    click_link(page, "Create an account")
    page.get_by_label("Username").fill(username := generate_unique_word())
    submit_new_password(page)
    page.get_by_label("Team name").fill("Solvers")
    click_button(page, "Rename the team")
    expect(submit_run(page, "Lucky", challenge.build_run(public[:9]))).to_contain_text("0.7500")
    expect(submit_run(page, "Robust", challenge.build_run(public[:6] + private[:21]))).to_contain_text(
        "0.5000"
    )
    click_button(page, "Select Robust")
    expect(ranking).to_contain_text(["1 Team 1 1.0000", "2 Solvers you 0.5000"])
    participant_cookies = page.context.cookies()

    page.context.clear_cookies()
    log_in(owner)
    page.goto(challenge_url)
    click_button(page, "Close the challenge")
    expect(page.get_by_role("heading", name="Final ranking")).to_be_visible()
    page.goto(f"/datasets/{dataset}/solutions/")
    expect(page.get_by_role("row", name="Robust")).to_contain_text(f"submitted by {username}")

    page.context.clear_cookies()
    page.context.add_cookies(participant_cookies)
    page.goto("/")
    click_link(page, "Challenges")
    click_link(page, "Spring <b>class</b>")
    expect(ranking).to_contain_text(["1 Solvers you 0.7500", "2 Team 1 0.0000"])
    expect(ranking.first.get_by_role("cell").last).to_have_text("Team 1")
    expect(page.get_by_role("button", name="Submit")).to_have_count(0)
