"""`rediss://` against a Redis server with a self-signed certificate for 127.0.0.1."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.services.stack import find_free_port
from tests.utils.wait import wait_until

CONNECT_SCRIPT = "from linky.celery import app; app.connection_for_write().ensure_connection(max_retries=0)"


@pytest.fixture(scope="module")
def tls_server(services, tmp_path_factory):
    """Yield the server's port and the path of its certificate."""
    programs = services["redis"].programs / "bin"
    directory = tmp_path_factory.mktemp("redis-tls")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=linky"
    command = [programs / "openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    port = find_free_port()
    options = (
        f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --logfile log "
        "--tls-cert-file certificate.pem --tls-key-file key.pem"
    )
    log_path = directory / "log"
    with subprocess.Popen([programs / "redis-server", *options.split()], cwd=directory) as process:
        try:
            wait_until(lambda: log_path.exists() and "Ready to accept" in log_path.read_text())
            yield port, directory / "certificate.pem"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("url", "expected_error"),
    [
        ("rediss://127.0.0.1:{port}/0", "self-signed certificate"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={certificate}", "Hostname mismatch"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}", ""),
    ],
    ids=["untrusted", "wrong host", "trusted"],
)
def test_the_certificate_and_the_host_name_are_verified(tls_server, tmp_path, url, expected_error):
    port, certificate = tls_server
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "LINKY_HOME": str(tmp_path),
        "REDIS_URL": url.format(port=port, certificate=certificate),
    }
    command = [sys.executable, "-c", CONNECT_SCRIPT]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode == 0) == (not expected_error), result.stderr
    assert expected_error in result.stderr
