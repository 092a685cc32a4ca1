"""Supervise the services of `linky serve`: the web server, one worker per queue, and maintenance."""

import logging
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from typing import Self

from django.conf import settings

from linkage.exceptions import InputError

logger = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT = 10
_RESTART_DELAY = 1
# The web server is abandoned after this many consecutive errors within _STARTUP_SECONDS of their start.
_MAX_FAILED_STARTS = 2
_STARTUP_SECONDS = 60


class Supervisor:
    """Runs each of `services` in a child process, and passes the `listener` socket to the web server.

    A child exits when its stdin closes, so none outlives the supervisor.
    """

    def __init__(self, services: Iterable[str], listener: socket.socket | None = None) -> None:
        services = list(services)
        if "sweep" in services and settings.ELASTICSEARCH_URL:
            services.append("index")
        self._descriptors = [listener.fileno()] if listener else []
        self._start_times: dict[str, float] = {}
        self._failed_start_count = 0
        self.processes = {service: self._start_service(service) for service in services}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        for process in self.processes.values():
            assert process.stdin
            process.stdin.close()
        for process in self.processes.values():
            try:
                process.wait(_SHUTDOWN_TIMEOUT)
            except subprocess.TimeoutExpired:
                process.kill()

    def restart_exited_processes(self) -> None:
        """Start a new process for each service whose process has exited.

        Raise InputError if the web server cannot start. A worker's error can be due to an outage, so
        workers are always restarted.
        """
        for service, process in self.processes.items():
            if process.poll() is not None:
                if service == "web":
                    self._check_web_server_exit(process.returncode)
                logger.warning("Service '%s' exited with status %s. Restarting.", service, process.returncode)
                time.sleep(_RESTART_DELAY)
                self.processes[service] = self._start_service(service)

    def _check_web_server_exit(self, exit_status: int) -> None:
        # A negative status is a signal, such as that of the out-of-memory killer.
        is_failed_start = exit_status > 0 and time.monotonic() - self._start_times["web"] < _STARTUP_SECONDS
        self._failed_start_count = self._failed_start_count + 1 if is_failed_start else 0
        if self._failed_start_count >= _MAX_FAILED_STARTS:
            raise InputError(
                f"The web server cannot start: it exited with status {exit_status}, after the error above."
            )

    def _start_service(self, service: str) -> subprocess.Popen[bytes]:
        self._start_times[service] = time.monotonic()
        descriptors = self._descriptors if service == "web" else []
        command = [sys.executable, "-P", "-m", "linky.server.entrypoints", service, *map(str, descriptors)]
        # A new session keeps the terminal's SIGINT from reaching the child.
        return subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=descriptors, start_new_session=True)
