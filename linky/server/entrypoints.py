"""Run one service as a child of the supervisor: `python -m linky.server.entrypoints SERVICE [FD]`."""

import logging
import os
import signal
import sys
import time
import warnings
from threading import Thread

import django
from django.conf import settings

logger = logging.getLogger(__name__)


def _exit_when_stdin_closes(service: str) -> None:
    while os.read(0, 1):
        pass
    # A worker needs no graceful shutdown: the Job row records its unfinished work.
    os.kill(os.getpid(), signal.SIGTERM if service == "web" else signal.SIGKILL)


def _run_web_server(descriptor: str) -> None:
    from gunicorn.app.wsgiapp import run

    worker_count = os.environ.get("LINKY_WEB_PROCESSES") or "2"
    # The application is not preloaded, since polars is not fork-safe.
    sys.argv = [
        "gunicorn",
        "linky.wsgi",
        # An empty configuration module prevents loading a gunicorn.conf.py from the working directory.
        "--config=python:linky",
        f"--bind=fd://{descriptor}",
        f"--workers={worker_count}",
        "--threads=8",
        "--timeout=120",
        "--graceful-timeout=2",
        "--log-level=warning",
        "--no-control-socket",
        # Must exceed a proxy's idle timeout, or the proxy could reuse a connection that is being closed.
        "--keep-alive=130",
    ]
    run()


def _run_worker(queue: str) -> None:
    django.setup()
    from datasets.jobs import liveness
    from linky.celery import app

    app.steps["consumer"].add(liveness.LivenessStep)
    if queue == "index":
        # This worker shares the sweep service's environment, and must not touch that service's liveness file.
        os.environ.pop(liveness.LIVENESS_FILE_VARIABLE, None)
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    # Celery warns about running as root because of pickled messages, which Linky does not accept.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    app.start(["--quiet", "worker", "--pool=solo", f"--queues={queue}", f"--hostname={queue}@%h", *options])


def _run_maintenance_loop() -> None:
    from django.db import close_old_connections, connection

    django.setup()
    from datasets.infrastructure_errors import retry_on_database_error
    from datasets.jobs.liveness import touch_liveness_file
    from datasets.maintenance import run_maintenance

    while True:
        close_old_connections()
        try:
            run_maintenance()
            touch_liveness_file()
        except Exception:
            logger.exception("Periodic maintenance failed, and will be retried.")
            # After an outage every heartbeat is stale. Reconnecting before the sleep gives the workers one
            # interval to renew theirs.
            connection.close()
            retry_on_database_error(connection.ensure_connection)
        time.sleep(settings.LINKY_STALE_SECONDS / 6)


def main(service: str, *descriptors: str) -> None:
    """Run `service` ("web", "sweep" or a queue name). `descriptors` is the web server's listening socket."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "linky.settings")
    Thread(target=_exit_when_stdin_closes, args=[service], daemon=True).start()
    if service == "web":
        _run_web_server(*descriptors)
    elif service == "sweep":
        _run_maintenance_loop()
    else:
        _run_worker(service)


if __name__ == "__main__":
    main(*sys.argv[1:])
