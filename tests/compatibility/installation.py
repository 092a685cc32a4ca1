"""Separate installations, controlled through the `linky` command and HTTP."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.utils.clients import PASSWORD, TokenClient
from tests.utils.files import list_files

ROOT = Path(__file__).parents[2]


class Installation:
    def __init__(self, home, **variables):
        self.home = home
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(("HF_", "LINKY_MODELS"))},
            "PATH": os.environ["PATH"],
            "HOME": str(Path.home()),
            "PYTHONPATH": str(ROOT),
            "AWS_EC2_METADATA_DISABLED": "true",
            "LINKY_HOME": str(home),
            "LINKY_WEB_PROCESSES": "1",
            "LINKY_JOB_NICE": "0",
            "LINKY_STALE_SECONDS": "9",
            **variables,
        }

    def start_command(self, *arguments, **options):
        command = [sys.executable, "-m", "linky", *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, text=True, stdout=subprocess.PIPE, **options)

    def run_command(self, *arguments):
        process = self.start_command(*arguments)
        stdout = process.communicate()[0]
        assert process.returncode == 0
        return stdout.strip()

    def run_failing_command(self, *arguments):
        process = self.start_command(*arguments, stderr=subprocess.PIPE)
        stderr = process.communicate()[1]
        assert (process.returncode, "Traceback" in stderr) == (1, False), stderr
        return stderr

    @contextmanager
    def run_services(self, *services):
        """Run `services`, and yield the base URL if they include `web`."""
        with self.start_command("serve", "--port", 0, "--only", *services) as process:
            try:
                yield "web" in services and re.search(r"http://[\d.:]+", process.stdout.readline())[0]
            finally:
                process.terminate()

    def list_stored_files(self, directory="files"):
        return list_files(self.home / directory / "datasets")


class HttpClient(TokenClient):
    """An HTTP client whose token and session persist when `base_url` changes."""

    def __init__(self, base_url, token):
        self.base_url = base_url
        self.token = token
        self.session = requests.Session()
        self.session.trust_env = False

    def _send_request(self, method, route, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.session.request(method, f"{self.base_url}/api/v1/{route}", headers=headers, **options)

    def get(self, route, **query):
        return self._send_request("GET", route, params=query)

    def post(self, route, file=None, **body):
        content = {"data": body, "files": {"file": (file.name, file.read())}} if file else {"json": body}
        return self._send_request("POST", route, **content)

    def delete(self, route):
        return self._send_request("DELETE", route)

    def get_page(self, path):
        return self.session.get(self.base_url + path, allow_redirects=False)

    def submit_form(self, path, **fields):
        form = self.session.get(self.base_url + path)
        fields["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        assert self.session.post(form.url, fields, allow_redirects=False).status_code == 302

    def log_in(self, name):
        self.submit_form("/accounts/login/", login=name, password=PASSWORD)
        return self
