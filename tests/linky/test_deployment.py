"""Test the effective settings, in a new process that has only the environment variables of the test."""

import json
import os
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from django.test import Client, override_settings
from django.urls import reverse

ROOT = Path(__file__).parents[2]
HTTPS = {"LINKY_URL": "https://linky.example.org"}


@pytest.fixture
def minimal_environment(tmp_path):
    return {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}


def run_manage_command(environment, *args):
    command = [sys.executable, ROOT / "manage.py", *args]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def get_setting(environment, name):
    script = (
        "import django, json; from django.conf import settings; "
        f"django.setup(); print(json.dumps(settings.{name}))"
    )
    environment = environment | {"DJANGO_SETTINGS_MODULE": "linky.settings"}
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=ROOT))


def test_importing_the_settings_creates_no_file(minimal_environment, tmp_path):
    subprocess.run(
        [sys.executable, "-c", "import linky.settings"], env=minimal_environment, cwd=ROOT, check=True
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("email_url", "silenced_count"), [("smtp+tls://mail.invalid", 0), ("", 1)])
def test_the_production_set_up_passes_django_s_deployment_check(
    minimal_environment, email_url, silenced_count
):
    # The check connects to none of these.
    services = {
        "DATABASE_URL": "postgres://linky:secret@postgres.invalid/linky",
        "REDIS_URL": "redis://:secret@redis.invalid/0",
        "ELASTICSEARCH_URL": "http://elastic:secret@elasticsearch.invalid:9200",
        "EMAIL_URL": email_url,
    }
    report = run_manage_command(
        minimal_environment | services | HTTPS, "check", "--deploy", "--fail-level=WARNING"
    )
    assert f"no issues ({silenced_count} silenced)" in report


def test_by_default_the_secret_key_is_generated_persisted_and_private(minimal_environment, tmp_path):
    key = get_setting(minimal_environment, "SECRET_KEY")
    assert len(key) >= 50
    assert get_setting(minimal_environment, "SECRET_KEY") == key
    assert get_setting(minimal_environment | {"LINKY_HOME": str(tmp_path / "another")}, "SECRET_KEY") != key
    assert stat.S_IMODE((tmp_path / ".linky").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / ".linky/secret-key").stat().st_mode) == 0o600


def test_a_secret_key_from_the_environment_is_used_and_not_stored(minimal_environment, tmp_path):
    assert get_setting(minimal_environment | {"LINKY_SECRET_KEY": "provided"}, "SECRET_KEY") == "provided"
    assert not (tmp_path / ".linky/secret-key").exists()


def test_by_default_debug_is_off(minimal_environment):
    assert get_setting(minimal_environment, "DEBUG") is False


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux routes 127.0.0.2 to the loopback interface.")
def test_by_default_the_server_binds_to_loopback_and_allows_no_inline_script(minimal_environment):
    command = [sys.executable, "-m", "linky", "serve", "--port", "0", "--only", "web"]
    with subprocess.Popen(command, env=minimal_environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))/", process.stdout.readline()).groups()
            # This bind would fail if the server listened on all interfaces.
            socket.create_server(("127.0.0.2", int(port))).close()
            session = requests.Session()
            session.trust_env = False
            policy = session.get(url).headers["Content-Security-Policy"]
        finally:
            process.terminate()
    directives = dict(directive.split(" ", 1) for directive in policy.split("; "))
    assert directives.get("script-src", directives["default-src"]) == "'self'"


@pytest.mark.parametrize(
    ("variables", "proxy_count"),
    [({}, 0), (HTTPS, 1), (HTTPS | {"LINKY_PROXIES": "2"}, 2), ({"LINKY_URL": "http://lab.example.org"}, 0)],
)
def test_a_proxy_is_trusted_only_where_one_is_declared(minimal_environment, variables, proxy_count):
    assert get_setting(minimal_environment | variables, "ALLAUTH_TRUSTED_PROXY_COUNT") == proxy_count


def is_throttled(number, peer, forwarded):
    """Attempt a login under a unique username, so that only the per-IP rate limit can apply."""
    client = Client(REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded})
    response = client.post(reverse("account_login"), {"login": f"nobody{peer}-{number}", "password": "wrong"})
    return b"Too many failed login attempts" in response.content


def test_with_no_proxy_failed_logins_count_against_the_peer_despite_forwarded_headers(database):
    throttled = [is_throttled(number, "192.0.2.1", f"198.51.100.{number}") for number in range(11)]
    assert throttled == [False] * 10 + [True]
    assert not is_throttled(11, "192.0.2.2", "198.51.100.10")


@override_settings(ALLAUTH_TRUSTED_PROXY_COUNT=1)
def test_behind_a_proxy_failed_logins_count_against_the_address_that_it_reports(database):
    proxy = "192.0.2.3"
    throttled = [is_throttled(number, proxy, f"198.51.100.{number}, 203.0.113.1") for number in range(11)]
    assert throttled == [False] * 10 + [True]
    assert not is_throttled(11, proxy, "203.0.113.2")
