"""Polling with a timeout."""

import time


def wait_until(condition, timeout=60, max_interval=0.25):
    """Call `condition` until it returns a truthy value, and return that. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    interval = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout} seconds."
        interval = min(1.3 * interval, max_interval)
        time.sleep(interval)
    return result
