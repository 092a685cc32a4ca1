"""Simulate many researchers who browse concurrently."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from random import Random
from threading import Event
from time import perf_counter

import requests

from benchmarks.speed.installation import RESEARCHER_COUNT, Installation
from benchmarks.speed.urls import DatasetUrls

THINK_TIME_SECONDS = (1, 7)
MAX_DURATION_SECONDS = 600


def generate_load(
    installation: Installation, urls: DatasetUrls, stop_event: Event
) -> tuple[list[float], list[str]]:
    """Browse until `stop_event` is set. Return all latencies, and each failure's status or exception name."""
    deadline = perf_counter() + MAX_DURATION_SECONDS

    def simulate_researcher(index: int) -> list[tuple[float, str]]:
        rng = Random(index)
        session = installation.create_session(index)
        samples = []
        while not stop_event.wait(rng.uniform(*THINK_TIME_SECONDS)) and perf_counter() < deadline:
            for url in _sample_action(urls, rng):
                start_time = perf_counter()
                try:
                    outcome = str(session.get(installation.api.server + url, timeout=60).status_code)
                except requests.RequestException as error:
                    outcome = type(error).__name__
                samples.append((perf_counter() - start_time, outcome))
        return samples

    with ThreadPoolExecutor(RESEARCHER_COUNT) as pool:
        samples = list(chain.from_iterable(pool.map(simulate_researcher, range(RESEARCHER_COUNT))))
    return [seconds for seconds, _ in samples], [outcome for _, outcome in samples if outcome != "200"]


def _sample_action(urls: DatasetUrls, rng: Random) -> list[str]:
    """Return the requests of one random action: opening a pair, a search, the leaderboard or the overview."""
    pair = urls.pairs.row(rng.randrange(urls.pairs.height), named=True)
    source = pair["source"]
    target = pair["target"]
    actions = (
        [
            urls.build_side_list_url(source),
            urls.build_pair_url(source, target),
            urls.build_api_url("evidence", source=source, target=target),
        ],
        [urls.build_search_url(pair["username"], rng.randint(2, 11))],
        [urls.build_page_url("solutions/")],
        [urls.build_page_url("")],
    )
    return rng.choices(actions, weights=(6, 2, 1, 1))[0]
