"""The child process of a worker.

It reads lines of the form "JOB_ID ATTEMPT_NUMBER" from stdin, and writes a line to stdout after each attempt.
It is outside `datasets.jobs` because it must be importable before `django.setup()`.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

import django


def _lower_priority(niceness: int) -> None:
    """Keep pages responsive while a job uses every core. Call this before any thread starts."""
    os.nice(niceness)
    # With autogroup scheduling, Linux divides CPU time by session first, and this process has its own.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(niceness))


def exit_on_unraisable_memory_error() -> None:
    """Exit the process when a thread fails to start for lack of memory.

    Such a thread dies before it signals its start, and `Thread.start` would block forever.
    """
    reports: SimpleQueue[Any] = SimpleQueue()

    def watch_reports() -> None:
        while not isinstance((report := reports.get()).exc_value, MemoryError):
            sys.__unraisablehook__(report)
        os._exit(1)

    Thread(target=watch_reports, daemon=True).start()
    # The hook is a built-in method, because the failing thread cannot allocate a Python frame.
    sys.unraisablehook = reports.put


def main() -> None:
    """Run the attempts that the worker requests, until stdin closes or an attempt runs out of memory."""
    responses = os.fdopen(os.dup(1), "w", buffering=1)
    # Output that a library prints must not be mistaken for a response.
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The OOM killer should choose this process before the database or the web server.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    _lower_priority(int(os.environ.get("LINKY_JOB_NICE") or 10))
    requests: SimpleQueue[str] = SimpleQueue()

    def read_requests() -> None:
        for line in sys.stdin:
            requests.put(line)
        # End of file means that the worker has exited or was killed.
        os._exit(0)

    Thread(target=read_requests, daemon=True).start()
    exit_on_unraisable_memory_error()
    django.setup()
    from datasets.jobs.executor import run_attempt
    from linkage.utils.memory import tune_gc

    tune_gc()
    while True:
        job_id, attempt_number = requests.get().split()
        if not run_attempt(job_id, int(attempt_number)):
            return
        responses.write("done\n")


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
    finally:
        # A normal exit would wait for the job's threads and for the thread that reads stdin.
        os._exit(1)
