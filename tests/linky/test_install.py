"""Install Linky from a wheel and from a git URL into new environments, and run it outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
import zipfile
from contextlib import contextmanager
from html import unescape
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest
import requests
from django.urls import resolve

from tests.accounts.permission_matrix import PAGES
from tests.utils.files import DATA_DIRECTORY

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "VIRTUAL_ENV")
}
# No page links to the health check. The other two require an invitation or a pending upload.
ROUTES_NOT_IN_DEMO = {"challenge", "health", "join", "preview"}


def run_command(*args, **options):
    return subprocess.check_output(list(map(str, args)), text=True, **{"env": ENVIRONMENT, **options})


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Commit the working tree to a new repository, which excludes ignored build artifacts."""
    directory = tmp_path_factory.mktemp("repository")
    for name in run_command(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    git = ["git", "-c", "user.name=Tests", "-c", "user.email=tests@example.org", "-c", "commit.gpgsign=false"]
    for args in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=All"]):
        run_command(*git, *args, cwd=directory)
    return directory


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Build the wheel from the source distribution."""
    output_directory = tmp_path_factory.mktemp("dist")
    run_command(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", output_directory, repository)
    return next(output_directory.glob("*.whl"))


class Installation:
    """A virtual environment in `directory`, with `requirement` installed."""

    def __init__(self, requirement, directory):
        self.executable = directory / "venv/bin/linky"
        self.working_directory = directory / "elsewhere"
        self.options = {
            "env": ENVIRONMENT | {"LINKY_HOME": str(directory / "home"), "LINKY_JOB_NICE": "0"},
            "cwd": self.working_directory,
        }
        self.working_directory.mkdir()
        run_command(UV, "venv", "--quiet", "--python", sys.executable, directory / "venv")
        constraint_args = ["--constraint", ROOT / "constraints.txt"]
        run_command(
            UV, "pip", "install", "--quiet", "--python", directory / "venv", *constraint_args, requirement
        )

    def list_contents(self):
        """Return the version of each package and the hash of each of Linky's files."""
        (packages,) = self.executable.parents[1].glob("lib/*/site-packages")
        (record,) = packages.glob("linky-*.dist-info/RECORD")
        linky_files = {line for line in record.read_text().splitlines() if line.split("/")[0] in PACKAGES}
        return linky_files | {item.name for item in packages.glob("*.dist-info")}

    def run_linky(self, *args):
        return run_command(self.executable, *args, **self.options)

    @contextmanager
    def serve_demo(self):
        """Run `linky serve --demo`, and yield its URL and a session that uses the printed credentials."""
        command = [self.executable, "serve", "--demo", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **self.options) as server:
            try:
                base_url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
                login = re.fullmatch(r"Log in as (\S+) with the password (\S+)\n", server.stdout.readline())
                yield base_url, create_logged_in_session(base_url, *login.groups())
            finally:
                server.terminate()
        assert server.returncode == 0
        with pytest.raises(requests.ConnectionError):
            requests.get(f"{base_url}/healthz")


@pytest.fixture(scope="module")
def wheel_installation(wheel, tmp_path_factory):
    return Installation(wheel, tmp_path_factory.mktemp("wheel"))


def create_logged_in_session(base_url, name, password):
    session = requests.Session()
    session.get(f"{base_url}/accounts/login/")
    form = {"login": name, "password": password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    assert "synthetic" in session.post(f"{base_url}/accounts/login/", form).text
    return session


def crawl_site(session, base_url):
    """Fetch one page of each route and every script and style sheet, and return their names."""
    visited = set()
    queue = [f"{base_url}/"]
    while queue:
        url = queue.pop(0)
        path = urlsplit(url).path
        name = path if path.startswith("/static/") else resolve(path).view_name
        if name in visited or (name.startswith("api:") and name != "api:docs"):
            continue
        visited.add(name)
        response = session.get(url)
        assert response.status_code == 200, url
        if path.endswith(".js"):
            links = re.findall(r'^(?:import|\} from) [^"]*"([./][^"]+)"', response.text, re.MULTILINE)
        else:
            links = map(unescape, re.findall(r'(?:href|src)="(/[^"]*)"', response.text))
        queue += [urljoin(url, link) for link in links]
    return visited


def test_the_wheel_contains_the_product_and_its_licences_and_nothing_else(wheel, repository):
    wheel_files = set(zipfile.ZipFile(wheel).namelist())
    tracked = run_command("git", "ls-files", *PACKAGES, "templates", cwd=repository).splitlines()
    product = {f"linky/{name}" if name.startswith("templates/") else name for name in tracked}
    vendored = ("d3.min.js", "d3.LICENSE.txt", "d3-cloud.js", "d3-cloud.LICENSE.txt")
    metadata = {name for name in wheel_files if ".dist-info/" in name}
    assert wheel_files - metadata == product | {f"linky/static/vendor/{name}" for name in vendored}
    assert {Path(name).suffix for name in product} <= {".py", ".html", ".txt", ".js", ".css", ".svg"}
    assert any(name.endswith("/licenses/LICENSE") for name in metadata)


def test_the_demo_serves_every_page_with_its_scripts_and_runs_a_job(wheel_installation):
    with wheel_installation.serve_demo() as (base_url, session):
        visited = crawl_site(session, base_url)
        assert {call.route for call in PAGES} - ROUTES_NOT_IN_DEMO - visited == set()
        assert {"api:docs", "admin:index", "/static/vendor/d3-cloud.js", "/static/linky/dom.js"} <= visited

        api = f"{base_url}/api/v1"
        session.headers["Authorization"] = f"Bearer {wheel_installation.run_linky('token', 'demo').strip()}"
        (dataset,) = session.get(f"{api}/datasets/").json()["results"]
        route = f"{api}/datasets/{dataset['id']}"
        solutions = {
            item["name"]: item["id"] for item in session.get(f"{route}/solutions/").json()["results"]
        }
        params = {"solution": solutions["Baseline"], "versus": solutions["Shared words"]}
        counts = session.get(f"{route}/outcomes/", params=params).json()["counts"]
        assert min(count for name, count in counts.items() if name != "tied") > 20

        response = session.post(f"{route}/solutions/", {"name": "Again", "method": "baseline"}).json()
        while not (job := session.get(f"{api}/jobs/{response['job']}/").json())["finished"]:
            time.sleep(0.1)
        assert job["state"] == "done", job["error"]
        results = [
            session.get(f"{api}/solutions/{id}/").json() for id in (response["id"], solutions["Baseline"])
        ]
        assert results[0]["metrics"] == results[1]["metrics"] != {}

        assert (
            "Set your password"
            in requests.Session().get(wheel_installation.run_linky("invite", "ada").strip()).text
        )


def test_link_and_score_work_with_no_server(wheel_installation):
    assert wheel_installation.run_linky("--version") == f"linky {PROJECT['project']['version']}\n"
    wheel_installation.run_linky("link", DATA_DIRECTORY / "tiny", "--method", "baseline", "--out", "run.csv")
    result = json.loads(wheel_installation.run_linky("score", DATA_DIRECTORY / "tiny", "run.csv", "--json"))
    assert (result["prec@1"], result["total"]) == (0.75, 4)


def test_a_git_url_installs_the_same_files(wheel_installation, repository, tmp_path):
    git_installation = Installation(f"git+{repository.as_uri()}", tmp_path)
    assert git_installation.list_contents() == wheel_installation.list_contents()
    assert any(
        line.startswith("linky/static/vendor/d3.min.js,sha256=") for line in git_installation.list_contents()
    )
    assert git_installation.run_linky("--version") == wheel_installation.run_linky("--version")
