"""docs/tutorial.md, step by step: its own code and commands, on a demo that is served as a user serves it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from tests.browser.actions import click_button, click_link, read_secret_field, submit_new_password

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"^```\w+\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
LONG_TIMEOUT_MS = 180_000


def find_code_block(prefix):
    (code,) = (text for text in BLOCKS if text.startswith(prefix))
    return code


class Terminal:
    """A shell in a directory that holds the tutorial's files."""

    def __init__(self, directory):
        self.directory = directory
        for text in BLOCKS:
            if name := re.match(r"# (\w+\.py)\n", text):
                (directory / name[1]).write_text(text)
        excluded_prefixes = ("DJANGO_", "LINKY_", "DATABASE_URL", "REDIS_URL", "ELASTICSEARCH_URL", "S3_URL")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
        }
        self.environment["LINKY_JOB_NICE"] = "0"
        self.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(self, script):
        result = subprocess.run(
            ["bash", "-ec", script], cwd=self.directory, env=self.environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    return Terminal(tmp_path_factory.mktemp("tutorial"))


@pytest.fixture(scope="module")
def demo(terminal):
    """Yield the demo's URL, username and password. It starts once, and so includes step 6's method."""
    overrides = {
        "LINKY_HOME": str(terminal.directory / "home"),
        "LINKY_METHODS": str(terminal.directory / "friends.py"),
    }
    command = ["linky", "serve", "--demo", "--port", "0"]
    with subprocess.Popen(
        command, env=terminal.environment | overrides, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            yield (
                url,
                *re.match(r"Log in as (\S+) with the password (\S+)", process.stdout.readline()).groups(),
            )
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server_url(demo):
    return demo[0]


@pytest.fixture(autouse=True)
def log_in_to_demo(page, demo):
    page.goto("/")
    page.get_by_label("Username").fill(demo[1])
    page.get_by_label("Password").fill(demo[2])
    click_button(page, "Log in")


def open_mislinked_pair(page):
    click_link(page, "Demo")
    click_link(page, "See wrongly linked pairs")
    page.wait_for_selector("#pair[data-drawn]")


def copy_to_clipboard(page, button):
    click_button(page, button)
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def create_export_line(page):
    """Create a token, and return the `export` line that the Tokens page shows."""
    click_link(page, "Tokens")
    page.get_by_label("Name").fill("Training")
    click_button(page, "Make the token")
    token = read_secret_field(page)
    line = page.locator("pre").inner_text().splitlines()[0]
    assert line.endswith(token)
    return line


def locate_precision(page, name):
    cell = page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))
    return cell.locator(".value").first


def test_1_a_wrongly_linked_pair_is_two_clicks_from_the_login(page):
    open_mislinked_pair(page)
    expect(page.locator("#verdict")).to_contain_text("✗ Wrong")
    expect(page.locator("#pair svg")).not_to_have_count(0)
    first = page.locator("#pair").get_attribute("data-drawn")
    page.keyboard.press("t")
    expect(page.locator(".candidate[aria-current]")).to_contain_text("true match")
    page.keyboard.press("j")
    page.wait_for_selector(f"#pair[data-drawn]:not([data-drawn='{first}'])")
    assert page.locator("#evidence svg").count() == 1
    expect(page.locator("#verdict")).to_contain_text("✗")


def test_2_a_matrix_is_compared_with_fusion_over_five_splits(page, terminal):
    terminal.run("python stand_ins.py")
    page.set_input_files("[name=file]", terminal.directory / "bench.mat")
    click_button(page, "Upload")
    expect(page.get_by_text("100 true pairs")).to_be_visible()
    click_button(page, "Import")
    click_link(page, "Run or upload a solution")
    page.set_input_files("#upload-solution [name=file]", terminal.directory / "degrees.npy")
    page.get_by_label("Order").select_option(label="row i is the id i, counting from 1")
    page.get_by_label("A matrix has").select_option(label="a row for each source")
    click_button(page, "Upload and score")
    expect(locate_precision(page, "degrees")).to_be_visible()
    click_link(page, "Series")
    click_button(page, "Run")
    expect(page.locator("#runs .basis")).to_contain_text("over 5 runs", timeout=LONG_TIMEOUT_MS)
    expect(page.locator("[data-job]")).to_have_count(0, timeout=LONG_TIMEOUT_MS)
    table = copy_to_clipboard(page, "Copy LaTeX")
    means = dict(re.findall(r"^(\w+) & \D*(\d\.\d{3}).*pm", table, re.MULTILINE))
    assert "over 5 runs" in table
    assert 1 / 80 < float(means["degrees"]) < float(means["Fusion"])


def test_3_an_invited_viewer_opens_the_address_of_a_pair(page):
    click_link(page, "Invite someone")
    click_button(page, "Make a link")
    invitation = copy_to_clipboard(page, "Copy")
    click_link(page, "Datasets")
    open_mislinked_pair(page)
    page.keyboard.press("t")
    expect(page.locator(".candidate[aria-current]")).to_contain_text("true match")
    names = page.locator("#profiles h3").all_text_contents()
    url = copy_to_clipboard(page, "Copy link")

    page.context.clear_cookies()
    page.goto(invitation)
    click_link(page, "Create an account")
    page.get_by_label("Username").fill("colleague")
    submit_new_password(page)
    expect(page.locator("main")).to_contain_text("2 members, you as viewer")
    page.goto(url)
    expect(page.locator("#profiles h3")).to_have_text(names)
    expect(page.get_by_role("link", name="Correct the truth")).to_have_count(0)


def test_4_a_training_script_pushes_with_a_new_token(page, terminal):
    commands = find_code_block("export LINKY_URL").splitlines()
    stdout = terminal.run("\n".join([create_export_line(page), *commands[1:]]))
    page.goto(stdout.split()[-1])
    click_link(page, "Solutions")
    displayed = locate_precision(page, "Mine").inner_text()
    assert float(displayed) > 0.05
    assert displayed in stdout


def test_5_the_scores_follow_a_corrected_pair(page):
    open_mislinked_pair(page)
    solution = page.locator("#solution option:checked").inner_text()
    candidate_id = page.locator(".candidate").first.get_attribute("data-id")
    click_link(page, "Correct the truth")
    page.locator(".field-right_target .select2-selection").click()
    page.locator(".select2-search__field").fill(candidate_id)
    page.get_by_role("option", name=f"({candidate_id})").click()
    click_button(page, "Save")
    expect(page.locator("#versions")).to_contain_text("Confirmed 1, rejected 1")

    click_link(page, "solutions' scores")
    expect(page.locator(".basis")).to_contain_text("truth version 2")
    expect(page.get_by_text("stale")).to_have_count(0)
    after = float(locate_precision(page, solution).inner_text())
    page.get_by_label("Truth version").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".basis")).to_contain_text("truth version 1")
    assert float(locate_precision(page, solution).inner_text()) < after


def test_6_a_method_in_one_file_scores_alike_on_the_page_in_rest_the_command_and_a_notebook(
    page, server_url, terminal
):
    connect = create_export_line(page)
    by_command = terminal.run(f"{connect}\n{find_code_block('export LINKY_METHODS')}")
    (terminal.directory / "notebook.py").write_text(find_code_block("# In a notebook"))
    precision = float(re.search(r"'prec@1': ([\d.]+)", terminal.run("python notebook.py"))[1])
    assert precision > 0.02
    assert f"{precision:.3f}" in by_command

    click_link(page, "Datasets")
    click_link(page, "Demo")
    route = page.url.replace(server_url, f"{server_url}/api/v1")
    body = {"name": "By REST", "method": "friends", "parameters": {"fewest": 2}}
    headers = {"Authorization": f"Bearer {connect.split('=')[-1]}"}
    assert requests.post(f"{route}solutions/", json=body, headers=headers).status_code == 202
    click_link(page, "Solutions")
    page.locator("#run-friends").get_by_text("Settings").click()
    page.get_by_label("Fewest friends").fill("2")
    click_button(page, "Run Common friends")
    for name in ("By REST", "Common friends"):
        expect(locate_precision(page, name)).to_have_text(f"{precision:.3f}")
