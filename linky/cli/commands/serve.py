"""`linky serve`: run and supervise the web server, the workers and periodic maintenance."""

import os
import shlex
import signal
import socket
import sys
import time
from argparse import ArgumentParser, Namespace

import requests
from django.conf import settings

from linkage.exceptions import InputError, quote_value
from linkage.methods.registry import METHODS
from linky.cli.output import show_progress
from linky.server.bootstrap import get_site_url, initialize_installation, save_site_url
from linky.server.supervisor import Supervisor

SERVICES = ("web", "short", "long", "sweep")
# The host to connect to, for each listening address that cannot be used in a URL as it is.
_URL_HOSTS = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--demo", action="store_true", help="add a synthetic dataset, and a researcher to see it"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one (default: 8000)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SERVICES,
        default=SERVICES,
        help="run some parts: web, a queue's worker, the sweep",
    )


def run_command(arguments: Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    listener = None
    if "web" in arguments.only:
        _check_web_process_count()
        listener = _create_listener(arguments.host, arguments.port)
        # Saved before any slow step, since `linky invite` may run while this command is still starting.
        save_site_url(_get_listener_url(listener))
    # Load the plug-ins of LINKY_METHODS, so that an invalid one fails at start-up and not in a request.
    list(METHODS.values())
    with show_progress("Preparing the database"):
        initialize_installation()
    from linky.server.host import run_host_maintenance

    with run_host_maintenance(), Supervisor(arguments.only, listener) as supervisor:
        demo_credentials = _prepare_demo(supervisor) if arguments.demo else None
        if listener:
            with show_progress("Starting the web server"):
                _wait_for_web_server(_get_listener_url(listener), supervisor)
            _print_instructions(demo_credentials)
        while True:
            supervisor.restart_exited_processes()
            time.sleep(0.5)


def _check_web_process_count() -> None:
    # With 0, gunicorn would start and never respond.
    value = os.environ.get("LINKY_WEB_PROCESSES")
    if value and not (value.isdecimal() and int(value) > 0):
        raise InputError(f"LINKY_WEB_PROCESSES must be a positive integer, got {quote_value(value)}.")


def _get_listener_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{_URL_HOSTS.get(host, host)}:{port}"


def _create_listener(host: str, port: int) -> socket.socket:
    """Bind the web server's socket in the supervisor, so that a port in use fails before any other work."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}:{port} ({reason}). Choose another port with --port."
        ) from None


def _wait_for_web_server(url: str, supervisor: Supervisor) -> None:
    session = requests.Session()
    # Ignore proxy variables: a proxy cannot reach this host's loopback interface.
    session.trust_env = False
    while True:
        try:
            session.get(f"{url}/healthz", timeout=2)
            return
        except requests.RequestException:
            supervisor.restart_exited_processes()


def _prepare_demo(supervisor: Supervisor) -> tuple[str, str]:
    """Create the demo while `supervisor` keeps the workers running, and return its username and password."""
    from linky.demo import create_demo

    with show_progress("Preparing the demo") as progress:

        def report_progress(fraction: float, activity: str) -> None:
            supervisor.restart_exited_processes()
            progress(fraction, f"Preparing the demo: {activity}")

        return create_demo(report_progress)


def _print_instructions(demo_credentials: tuple[str, str] | None) -> None:
    print(f"Linky is ready at {get_site_url()}/ (Ctrl-C stops it)", flush=True)
    if demo_credentials:
        username, password = demo_credentials
        print(f"Log in as {username} with the password {password}", flush=True)
    else:
        print("To log in for the first time, run: linky invite YOUR-NAME", flush=True)
    if "LINKY_HOME" in os.environ:
        home = shlex.quote(str(settings.LINKY_HOME))
        print(f"For other linky commands to reach it: export LINKY_HOME={home}", flush=True)
