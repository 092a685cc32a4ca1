"""Tests of the file broker, through kombu."""

from queue import Empty

import pytest
from kombu import Connection

from linky.server.broker import MAX_QUEUED_MESSAGES, Transport


@pytest.fixture
def queue(tmp_path):
    options = dict.fromkeys(("data_folder_in", "data_folder_out"), str(tmp_path))
    with Connection(transport=Transport, transport_options=options) as broker:
        yield broker.SimpleQueue("work", no_ack=True)


def test_an_empty_message_file_is_skipped(queue, tmp_path):
    (tmp_path / "0_lost.work.msg").touch()
    queue.put("notify")
    assert queue.get_nowait().payload == "notify"
    with pytest.raises(Empty):
        queue.get_nowait()
    assert list(tmp_path.iterdir()) == []


def test_the_queue_size_is_bounded_while_no_worker_runs(queue):
    for _ in range(MAX_QUEUED_MESSAGES + 5):
        queue.put("notify")
    assert queue.qsize() == MAX_QUEUED_MESSAGES
