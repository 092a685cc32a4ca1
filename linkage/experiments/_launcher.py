"""Run the command in the arguments, and print its exit status, duration and peak memory as JSON.

A process inherits its parent's peak memory across exec, so a command must be started by a small process
such as this script. The command and its descendants are killed when stdin closes.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Thread


def kill_on_end_of_input(process_group: int) -> None:
    os.read(sys.stdin.fileno(), 1)
    with suppress(ProcessLookupError):
        os.killpg(process_group, signal.SIGKILL)


def main() -> None:
    start_time = time.monotonic()
    process = subprocess.Popen(
        sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True
    )
    Thread(target=kill_on_end_of_input, args=[process.pid], daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    result = {
        "status": os.waitstatus_to_exitcode(status),
        "seconds": time.monotonic() - start_time,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
