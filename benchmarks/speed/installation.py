"""A temporary installation in the embedded configuration, served on the loopback interface."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import perf_counter, sleep
from typing import Any
from uuid import uuid4

import psutil
import requests

from benchmarks.speed.timing import LINKY, RunResult
from linky.client import Client

RESEARCHER_COUNT = 50
_POLL_SECONDS = 0.1
_WORKER_STARTUP_SECONDS = 8
_DISABLED_SERVICES = dict.fromkeys(
    ("DATABASE_URL", "REDIS_URL", "ELASTICSEARCH_URL", "S3_URL", "LINKY_URL"), ""
)


@dataclass(frozen=True)
class Installation:
    api: Client
    session_ids: list[str]

    def create_session(self, researcher_index: int = 0) -> requests.Session:
        """Return an HTTP session that is logged in as the researcher `researcher_index`."""
        session = requests.Session()
        session.trust_env = False
        session.cookies["sessionid"] = self.session_ids[researcher_index]
        return session

    def upload_file(self, route: str, path: Path, **fields: Any) -> dict[str, str]:
        """Post `path` to `route`, and return the body of the 202 response."""
        return dict(self.api.upload_file(route, {"name": path.name, **fields}, path, uuid4().hex))

    def import_dataset(self, path: Path) -> dict[str, str]:
        (workspace,) = self.api.list_all("workspaces/")
        return self.upload_file("datasets/", path, workspace=workspace["id"])

    def wait_for_job(self, accepted: dict[str, str]) -> str:
        """Wait for the job of the 202 response body `accepted`, and return the id of what it created.

        The backoff of `Client.wait_for_job` would inflate the measured time.
        """
        while (job := self.api.get(f"jobs/{accepted['job']}/"))["state"] in ("queued", "running"):
            sleep(_POLL_SECONDS)
        if job["state"] != "done":
            sys.exit(f"Job {accepted['job']} failed: {job['error']}")
        return accepted.get("id", "")

    def time_until_idle(self, send_request: Callable[[], object]) -> float:
        """Return the seconds from the call of `send_request` until no job is queued or running."""
        start_time = perf_counter()
        send_request()
        while active_jobs := [job for job in self.api.get("jobs/")["results"] if not job["finished"]]:
            self.wait_for_job({"job": active_jobs[0]["id"]})
        return perf_counter() - start_time

    def measure_job(self, submit_job: Callable[[], dict[str, str]]) -> RunResult:
        """Return the time from `submit_job` until its job is done, the job's peak RSS, and the created id."""
        peaks = [0]
        stop_event = Event()

        def sample_peaks() -> None:
            while not stop_event.wait(_POLL_SECONDS):
                peaks.extend(_read_job_process_peaks())

        Thread(target=sample_peaks).start()
        start_time = perf_counter()
        try:
            created_id = self.wait_for_job(submit_job())
        finally:
            stop_event.set()
        return RunResult(perf_counter() - start_time, max(peaks), created_id)


def _read_job_process_peaks() -> Iterator[int]:
    """Yield the peak RSS in bytes of each job process. The kernel's VmHWM misses no peak between samples."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, OSError):
            if "datasets.job_process" in process.cmdline():
                status = Path(f"/proc/{process.pid}/status").read_text()
                yield from (1024 * int(kilobytes) for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status))


@contextmanager
def start_installation(temp_directory: Path) -> Iterator[Installation]:
    """Serve a new installation with two long-queue workers, so that an import and a method run at once."""
    with TemporaryDirectory(dir=temp_directory) as home, ExitStack() as stack:
        options: dict[str, Any] = {
            "env": os.environ | _DISABLED_SERVICES | {"LINKY_HOME": home},
            "text": True,
        }
        token = subprocess.check_output([sys.executable, *LINKY, "token", "timer"], **options).strip()
        login_command = [sys.executable, "-m", "benchmarks.speed.logins", "timer", str(RESEARCHER_COUNT)]
        session_ids = json.loads(subprocess.check_output(login_command, **options))
        for arguments in (["--only", "long"], ["--port", "0"]):
            command = [sys.executable, *LINKY, "serve", *arguments]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
            stack.callback(server.terminate)
        assert server.stdout
        (server_url,) = re.findall(r"http://[\d.:]+", server.stdout.readline())
        sleep(_WORKER_STARTUP_SECONDS)
        yield Installation(Client(server_url, token), session_ids)
