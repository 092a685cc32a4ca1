"""The liveness file for a container's health check. Workers and the sweep touch it periodically."""

import os
from pathlib import Path
from typing import Any

from celery import bootsteps
from django.conf import settings

LIVENESS_FILE_VARIABLE = "LINKY_PULSE_FILE"


def touch_liveness_file() -> None:
    """Update the modification time of the file that LINKY_PULSE_FILE names, if the variable is set."""
    if path := os.environ.get(LIVENESS_FILE_VARIABLE):
        Path(path).touch()


class LivenessStep(bootsteps.StartStopStep):
    """A Celery boot step that touches the liveness file while the worker is connected to the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer_entry = None

    def start(self, consumer: Any) -> None:
        interval = settings.LINKY_STALE_SECONDS / 6
        self._timer_entry = consumer.timer.call_repeatedly(interval, touch_liveness_file)

    def stop(self, consumer: Any) -> None:
        if self._timer_entry:
            self._timer_entry.cancel()
