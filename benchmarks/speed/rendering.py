"""Measure the inspector's rendering latency in Chromium."""

import shutil

from playwright.sync_api import sync_playwright

from benchmarks.speed.installation import Installation
from benchmarks.speed.urls import DatasetUrls

KEY_PRESS_COUNT = 60
# Measures from the key event's timestamp until the first frame after aria-busy becomes false.
_TIMER_SCRIPT = """() => {
  window.renderLatency = new Promise((resolve) => addEventListener("keydown", (event) => {
    const pair = document.getElementById("pair");
    new MutationObserver((_, observer) => {
      if (pair.ariaBusy !== "false") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp)));
    }).observe(pair, { attributeFilter: ["aria-busy"] });
  }, { once: true, capture: true }));
}"""


def measure_render_latencies(installation: Installation, urls: DatasetUrls) -> list[float]:
    """Return the seconds from each key press until the next pair is rendered."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies(
            [{"name": "sessionid", "value": installation.session_ids[0], "url": installation.api.server}]
        )
        page.goto(installation.api.server + urls.build_page_url("inspect/", **urls.solution_query))
        page.wait_for_selector("#pair[aria-busy=false] svg")
        latencies = []
        for _ in range(KEY_PRESS_COUNT):
            page.wait_for_timeout(200)
            page.evaluate(_TIMER_SCRIPT)
            page.keyboard.press("j")
            latencies.append(page.evaluate("window.renderLatency") / 1000)
        return latencies
