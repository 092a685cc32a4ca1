import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from linky.cli.main import main
from linky.server.bootstrap import get_site_url
from linky.server.home import acquire_file_lock
from tests.services.stack import find_free_port
from tests.utils.wait import wait_until

ROOT = Path(__file__).parents[2]
SERVE_COMMAND = [sys.executable, "-m", "linky", "serve", "--port", "0", "--only", "web"]


def test_serve_rejects_a_port_in_use_with_a_hint(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *args: None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert main(["serve", "--port", str(listener.getsockname()[1])]) == 1
    assert "Choose another port with --port" in capsys.readouterr().err


def build_environment(tmp_path, **variables):
    return {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "LINKY_HOME": str(tmp_path), **variables}


@pytest.mark.parametrize("value", ["0", "two"])
def test_serve_rejects_an_invalid_web_process_count(value, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *args: None)
    monkeypatch.setenv("LINKY_WEB_PROCESSES", value)
    assert main(["serve", "--port", "0"]) == 1
    assert f"LINKY_WEB_PROCESSES must be a positive integer, got '{value}'" in capsys.readouterr().err


def test_serve_exits_with_the_cause_if_the_web_server_cannot_start(tmp_path):
    environment = build_environment(tmp_path, GUNICORN_CMD_ARGS="--worker-class=absent.Worker")
    result = subprocess.run(SERVE_COMMAND, env=environment, capture_output=True, text=True, timeout=180)
    assert result.returncode == 1
    assert "No module named 'absent'" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("linky: The web server cannot start")
    assert result.stdout == ""


def test_the_site_url_is_saved_while_serve_waits_for_the_migration(tmp_path, settings):
    settings.LINKY_HOME = tmp_path
    port = find_free_port()
    command = [*SERVE_COMMAND, "--port", str(port)]
    with (
        acquire_file_lock(tmp_path, "migrate"),
        subprocess.Popen(command, env=build_environment(tmp_path)) as process,
    ):
        try:
            wait_until(lambda: get_site_url() == f"http://127.0.0.1:{port}")
        finally:
            process.terminate()
