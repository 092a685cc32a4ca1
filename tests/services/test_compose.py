"""docker-compose.yml, with no Docker engine: Compose reads it, and its commands run on the local services."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from tests.services.stack import find_free_port
from tests.utils.files import build_zip
from tests.utils.search import BIRD_FILES
from tests.utils.wait import wait_until

ROOT = Path(__file__).parents[2]
WORKERS = ("short-worker", "long-worker", "sweep")
PASSWORDS = {f"{name}_PASSWORD": f"{name.lower()}123" for name in ("POSTGRES", "REDIS", "ELASTIC")}


@pytest.fixture
def compose(services):
    def compose(**variables):
        program = services["redis"].programs / "bin/docker-compose"
        command = [program, "--env-file", ".env.example", "config", "--format", "json"]
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    return compose


@pytest.fixture
def containers(compose):
    result = compose(**PASSWORDS)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(compose, missing):
    result = compose(**PASSWORDS | {missing: ""})
    assert result.returncode != 0
    assert missing in result.stderr


def test_only_the_web_port_is_published_and_on_loopback(containers):
    published = [
        (name, port["host_ip"])
        for name, container in containers.items()
        for port in container.get("ports", [])
    ]
    assert published == [("web", "127.0.0.1")]


@pytest.mark.long
def test_its_commands_make_a_working_installation(containers, services, tmp_path):
    port = str(find_free_port())
    base_environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "DJANGO_SETTINGS_MODULE": "tests.settings",
        "LINKY_TEST_HOME": str(tmp_path),
        "TEST_DATABASE_URL": services["postgresql"].create_database("composed"),
        "TEST_REDIS_URL": services["redis"].url.removesuffix("0") + "1",
        "TEST_ELASTICSEARCH_URL": services["opensearch"].url,
        "TEST_SEARCH_IS_OPENSEARCH": "1",
    }

    def build_environment(name):
        return base_environment | {"LINKY_PULSE_FILE": str(tmp_path / f"{name}.pulse")}

    def is_healthy(name):
        script = containers[name]["healthcheck"]["test"][1].replace("$$", "$")
        return (
            subprocess.run(["sh", "-c", script], env=build_environment(name), capture_output=True).returncode
            == 0
        )

    assert not any(map(is_healthy, WORKERS))
    with ExitStack() as stack:
        for name in ("web", *WORKERS):
            # The last of a repeated flag counts, which keeps the test on loopback.
            command = [*containers[name]["command"], "--host", "127.0.0.1", "--port", port]
            process = stack.enter_context(
                subprocess.Popen(command, env=build_environment(name), cwd=tmp_path)
            )
            stack.callback(process.terminate)
        _, _, *check = (
            argument.replace("8000", port) for argument in containers["web"]["healthcheck"]["test"]
        )
        wait_until(
            lambda: (
                subprocess.run([sys.executable, *check], env=base_environment, capture_output=True).returncode
                == 0
            )
        )

        session = requests.Session()
        api = f"http://127.0.0.1:{port}/api/v1"
        session.trust_env = False
        token = subprocess.check_output(["linky", "token", "ada"], env=base_environment, text=True).strip()
        session.headers["Authorization"] = f"Bearer {token}"

        def count_finished_jobs():
            jobs = session.get(f"{api}/jobs/", params={"state": "done"}).json()["results"]
            return len(jobs)

        content = build_zip(BIRD_FILES | {"truth.csv": "source,target\n1,a\n"})
        dataset = session.post(f"{api}/datasets/", {"name": "Birds"}, files={"file": content}).json()["id"]
        # The import, and the indexing.
        wait_until(lambda: count_finished_jobs() == 2)
        ranking = {"file": ("run.csv", "source,target,score\n1,a,1\n")}
        solution = session.post(f"{api}/datasets/{dataset}/solutions/", {"name": "Run"}, files=ranking).json()
        wait_until(lambda: count_finished_jobs() == 3)
        assert session.get(f"{api}/solutions/{solution['id']}/").json()["metrics"]["mrr"] == 1
        assert session.get(f"{api}/datasets/{dataset}/identities/?q=kestrel").json()["count"] == 2
        wait_until(lambda: all(map(is_healthy, WORKERS)))
