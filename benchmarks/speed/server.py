"""Time the server's jobs and views, from importing a dataset to erasing an identity."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from threading import Event

from benchmarks.speed.inputs import BenchmarkInputs
from benchmarks.speed.installation import RESEARCHER_COUNT, Installation, start_installation
from benchmarks.speed.load import generate_load
from benchmarks.speed.rendering import measure_render_latencies
from benchmarks.speed.timing import (
    LINKY,
    ResultRow,
    RunResult,
    compute_p95,
    format_latencies,
    format_seconds,
    run_command,
    time_call,
)
from benchmarks.speed.urls import DatasetUrls

SOLUTION_COUNT = 20


def benchmark_server(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time every job and view on one installation that holds the generated dataset."""
    # These properties generate their files, which must happen outside the timed code.
    archive = inputs.archive
    solution = inputs.solution
    with start_installation(inputs.temp_directory) as installation:
        import_result = installation.measure_job(lambda: installation.import_dataset(archive))
        yield ResultRow("import, until it can be browsed", str(import_result), "30 s, 2 GB")
        dataset_id = import_result.output
        route = f"datasets/{dataset_id}"
        link_result = installation.measure_job(lambda: _submit_baseline(installation, dataset_id, 25))
        yield ResultRow("baseline as a job, top 25, with its scores", str(link_result))
        upload_solution = partial(installation.upload_file, f"{route}/solutions/", solution)
        upload_results = [installation.measure_job(upload_solution) for _ in range(SOLUTION_COUNT - 1)]
        median_upload = sorted(upload_results)[len(upload_results) // 2]
        yield ResultRow("uploading a solution, until it has its scores", str(median_upload))

        solution_ids = [result.output for result in (link_result, *upload_results)]
        urls = DatasetUrls.from_inputs(inputs, dataset_id, solution_ids)
        seconds = _time_post(installation, f"{route}/truth/", pairs=[urls.last_pair | {"status": "rejected"}])
        yield ResultRow(
            f"rescoring {SOLUTION_COUNT} solutions after a change of truth", format_seconds(seconds), "5 s"
        )
        yield from _benchmark_views(installation, urls)
        yield _benchmark_under_load(installation, inputs, urls)
        yield from _benchmark_downloads(installation, inputs, urls)
        identities = [{"side": "source", "id": urls.last_pair["source"]}]
        seconds = _time_post(installation, f"{route}/identities/erase/", identities=identities)
        yield ResultRow("erasing an identity, and rescoring", format_seconds(seconds))


def benchmark_scaling(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Compare times at `inputs.identity_count` with those at ten times that size."""
    small_results, small_latencies = _measure_at_size(inputs)
    large_results, large_latencies = _measure_at_size(
        replace(inputs, identity_count=10 * inputs.identity_count)
    )
    for label, result in large_results.items():
        ratio = result.seconds / small_results[label].seconds
        yield ResultRow(f"ten times the size: {label}", f"{ratio:.1f}x ({result})", "15x, 16 GB")
    for label, latencies in large_latencies.items():
        large_p95 = 1000 * compute_p95(latencies[1:])
        small_p95 = 1000 * compute_p95(small_latencies[label][1:])
        measurement = f"p95 {large_p95:.0f} ms, from {small_p95:.0f} ms"
        yield ResultRow(f"ten times the size: {label}", measurement, "unchanged")


def _measure_at_size(inputs: BenchmarkInputs) -> tuple[dict[str, RunResult], dict[str, list[float]]]:
    """Return the results of the baseline, scoring and import, and the latencies of the pair views."""
    dataset = inputs.dataset
    archive = inputs.archive
    solution = inputs.solution
    output_path = inputs.temp_directory / "out.csv"
    results = {
        "baseline": run_command(
            [*LINKY, "link", dataset, "--method", "baseline", "--top-k", 10, "--out", output_path]
        ),
        "scoring": run_command([*LINKY, "score", dataset, solution, "--split", "none"]),
    }
    with start_installation(inputs.temp_directory) as installation:
        results["import"] = installation.measure_job(lambda: installation.import_dataset(archive))
        dataset_id = results["import"].output
        accepted = installation.upload_file(f"datasets/{dataset_id}/solutions/", solution)
        urls = DatasetUrls.from_inputs(inputs, dataset_id, [installation.wait_for_job(accepted)])
        latencies = {
            label: _measure_latencies(installation, view_urls)
            for label, view_urls in urls.build_pair_view_urls().items()
        }
    return results, latencies


def _benchmark_views(installation: Installation, urls: DatasetUrls) -> Iterator[ResultRow]:
    for label, view_urls in urls.build_primary_urls().items():
        yield ResultRow(label, format_latencies(_measure_latencies(installation, view_urls)), "p95 100 ms")
    # The first request for evidence starts the job that computes it.
    evidence_url = installation.api.server + urls.build_api_url("evidence", **urls.last_pair)
    seconds = installation.time_until_idle(lambda: installation.create_session().get(evidence_url))
    yield ResultRow("measuring a dataset's evidence, once", format_seconds(seconds))
    for label, view_urls in urls.build_secondary_urls().items():
        yield ResultRow(label, format_latencies(_measure_latencies(installation, view_urls)))
    latencies = measure_render_latencies(installation, urls)
    yield ResultRow("pair view, from key press to drawn", format_latencies(latencies), "300 ms")


def _benchmark_under_load(
    installation: Installation, inputs: BenchmarkInputs, urls: DatasetUrls
) -> ResultRow:
    stop_event = Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(generate_load, installation, urls, stop_event)
        try:
            accepted = installation.import_dataset(inputs.archive)
            # Repeat the method for as long as the import runs.
            while not installation.api.get(f"jobs/{accepted['job']}/")["finished"]:
                installation.wait_for_job(_submit_baseline(installation, urls.dataset_id, 100))
            installation.wait_for_job(accepted)
        finally:
            stop_event.set()
        latencies, errors = future.result()
    summary = (
        f"{len(errors)} errors in {len(latencies):,} requests, p95 {1000 * compute_p95(latencies):,.0f} ms"
    )
    return ResultRow(
        f"{RESEARCHER_COUNT} researchers, while an import and a method run",
        ", ".join([summary, *sorted(set(errors))]),
        "no error, p95 500 ms",
    )


def _benchmark_downloads(
    installation: Installation, inputs: BenchmarkInputs, urls: DatasetUrls
) -> Iterator[ResultRow]:
    routes = {
        "a solution": f"solutions/{urls.solution_ids[-1]}",
        "the dataset": f"datasets/{urls.dataset_id}",
    }
    for label, route in routes.items():
        download = partial(
            installation.api.download_file, f"{route}/download/", inputs.temp_directory / "download"
        )
        yield ResultRow(f"downloading {label}", format_seconds(time_call(download)))


def _submit_baseline(installation: Installation, dataset_id: str, top_k: int) -> dict[str, str]:
    body = {"name": f"Top {top_k}", "method": "baseline", "parameters": {"top_k": top_k}}
    return dict(installation.api.post(f"datasets/{dataset_id}/solutions/", **body))


def _time_post(installation: Installation, route: str, **body: object) -> float:
    """Return the seconds from posting `body` to `route` until all resulting jobs are done."""
    return installation.time_until_idle(lambda: installation.api.post(route, **body))


def _measure_latencies(installation: Installation, urls: list[str]) -> list[float]:
    """Request `urls` sequentially and return their latencies. Exit at any status other than 200."""
    session = installation.create_session()

    def fetch_url(url: str) -> None:
        response = session.get(installation.api.server + url, allow_redirects=False)
        if response.status_code != 200:
            sys.exit(f"GET {url} returned status {response.status_code}: {response.text[:300]}")

    return [time_call(partial(fetch_url, url)) for url in urls]
