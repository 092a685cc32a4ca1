"""Provide a filesystem transport for Celery that tolerates a crash and a full disk.

It overrides three behaviours of kombu's channel:

- A partially written message is visible to consumers.
- A consumer moves each message to the system's temporary directory, and receives none while that fails.
- Binding files are written in place, and an empty one disables the broker permanently.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads

# Periodic maintenance sends an identical message on every pass while a job is queued, and each poll lists
# all message files. The limit bounds the cost of a poll.
MAX_QUEUED_MESSAGES = 100


class Channel(filesystem.Channel):
    """A channel that publishes each message by atomic rename, and consumes it by unlinking."""

    # Without fanout, kombu stores the bindings in memory.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: dict[str, Any], **options: Any) -> None:  # type: ignore[override]
        if len(self._list_messages(queue)) >= MAX_QUEUED_MESSAGES:
            return
        temp_path = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}.unsent")
        try:
            temp_path.write_text(dumps(payload))
            temp_path.rename(temp_path.with_suffix(f".{queue}.msg"))
        finally:
            temp_path.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message_path in self._list_messages(queue):
            # Skip a message that another worker consumed, or that a power failure truncated.
            with suppress(FileNotFoundError, ValueError):
                content = message_path.read_bytes()
                message_path.unlink()
                return loads(content)
        raise Empty

    def _list_messages(self, queue: str) -> list[Path]:
        return sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg"))


class Transport(filesystem.Transport):
    Channel = Channel
