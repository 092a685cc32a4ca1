"""The Dockerfile, the Compose file, and the nginx example of the manual."""

import re
import shutil
import socket
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path
from threading import Timer

import pytest
import requests

from linky.server.supervisor import Supervisor
from tests.services.stack import find_free_port
from tests.utils.files import DATA_DIRECTORY, build_zip
from tests.utils.wait import wait_until

ROOT = Path(__file__).parents[2]


def test_the_image_installs_the_resnet_extra_and_stores_its_weights_in_the_volume():
    dockerfile = (ROOT / "Dockerfile").read_text()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert "onnxruntime" in " ".join(extras[re.search(r"/source\[(\w+)\]", dockerfile)[1]])
    volume = re.search(r"^VOLUME (\S+)", dockerfile, re.MULTILINE)[1]
    assert Path(re.search(r"HF_HOME=(\S+)", dockerfile)[1]).is_relative_to(volume)


def test_the_search_server_is_not_older_than_its_client():
    server = re.search(r"elasticsearch:(\d+)\.(\d+)\.", (ROOT / "docker-compose.yml").read_text())
    client = re.search(r"^elasticsearch==(\d+)\.(\d+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert server[1] == client[1]
    assert int(server[2]) >= int(client[2])


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed.")
def test_the_nginx_example_forwards_an_upload_whose_response_takes_over_a_minute(owner, tmp_path):
    example = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(), re.DOTALL)[1]
    port = find_free_port()
    listener = socket.create_server(("127.0.0.1", 0))
    location = example.replace(":8000", f":{listener.getsockname()[1]}")
    modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = " ".join(f"{module}_temp_path {tmp_path};" for module in modules)
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} "
        f"http {{ access_log off; {temp_paths} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )

    def is_listening():
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    session = requests.Session()
    session.trust_env = False
    session.headers["Authorization"] = f"Bearer {owner.token}"
    supervisors = []
    # The request waits in the listener's backlog until the web server starts.
    timer = Timer(62, lambda: supervisors.append(Supervisor(["web"], listener)))
    with listener, subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            wait_until(is_listening)
            timer.start()
            upload = {"file": ("tiny.zip", build_zip(DATA_DIRECTORY / "tiny"))}
            response = session.post(
                f"http://127.0.0.1:{port}/api/v1/datasets/", {"name": "Tiny"}, files=upload
            )
        finally:
            timer.cancel()
            nginx.terminate()
            for supervisor in supervisors:
                supervisor.__exit__()
    assert response.elapsed.total_seconds() > 60
    owner.wait_for_success(response)
