"""Time Linky against other libraries as complete processes. A ratio is reported only if the results agree."""

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from benchmarks.speed.inputs import BenchmarkInputs
from benchmarks.speed.timing import LINKY, Command, ResultRow, RunResult, format_seconds, run_interleaved

PEER_DIRECTORY = Path(__file__).parents[1] / "peers"
TOP_K = 10
TOLERANCE = 1e-9


def benchmark_baseline(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time the baseline method against sparse_dot_topn, on the generated and the real datasets."""
    linky_path = inputs.temp_directory / "linky.csv"
    peer_path = inputs.temp_directory / "peer.csv"
    cases = [("generated", inputs.dataset, "5x", 1)]
    cases += [(dataset.name, dataset, "3x", 7) for dataset in inputs.real_datasets]
    for name, dataset, target, round_count in cases:
        commands: dict[str, Command] = {
            "linky": [*LINKY, "link", dataset, "--method", "baseline", "--top-k", TOP_K, "--out", linky_path],
            "peer": [PEER_DIRECTORY / "trigram_cosine.py", dataset, peer_path, TOP_K],
        }
        results = run_interleaved(commands, round_count)
        _check_agreement(_read_rankings(linky_path), _read_rankings(peer_path))
        speedup = _format_speedup(results["linky"], results["peer"])
        yield ResultRow(f"baseline, top {TOP_K}, {name}, against sparse_dot_topn", speedup, target)


def benchmark_scoring(inputs: BenchmarkInputs) -> Iterator[ResultRow]:
    """Time `linky score` against pytrec_eval and ranx."""
    targets = {"pytrec_eval": "3x", "ranx": "15x"}
    if missing := [peer for peer in targets if not find_spec(peer)]:
        sys.exit(f"{missing[0]} is not installed. Install the extra 'benchmarks'.")
    for peer, target in targets.items():
        commands: dict[str, Command] = {
            "linky": [*LINKY, "score", inputs.dataset, inputs.solution, "--split", "none", "--json"],
            peer: [PEER_DIRECTORY / f"score_with_{peer}.py", inputs.qrels, inputs.solution],
        }
        results = run_interleaved(commands, 1 if peer == "ranx" else 5)
        linky_metrics = json.loads(results["linky"].output)
        peer_metrics = json.loads(results[peer].output)
        if any(abs(linky_metrics[name] - value) > TOLERANCE for name, value in peer_metrics.items()):
            sys.exit(f"The metrics differ. Linky: {linky_metrics}. {peer}: {peer_metrics}.")
        speedup = _format_speedup(results["linky"], results[peer])
        yield ResultRow(f"read, check and score a solution, against {peer}", speedup, target)


def _format_speedup(linky: RunResult, peer: RunResult) -> str:
    ratio = peer.seconds / linky.seconds
    return f"{ratio:.1f}x ({format_seconds(linky.seconds)} against {format_seconds(peer.seconds)})"


def _read_rankings(path: Path) -> pl.DataFrame:
    rows = pl.read_csv(path, schema={"source": pl.String, "target": pl.String, "score": pl.Float64})
    return rows.with_columns(rank=pl.col("score").rank("ordinal", descending=True).over("source"))


def _check_agreement(linky: pl.DataFrame, peer: pl.DataFrame) -> None:
    """Exit unless both rankings have the same score for each common pair and at each rank.

    The peer truncates a tie at `TOP_K`. Linky keeps the complete tie or, if it is very large, drops it.
    """
    is_different = (pl.col("score") - pl.col("score_right")).abs() > TOLERANCE
    by_pair = peer.join(linky, on=["source", "target"])
    by_rank = peer.join(linky.filter(pl.col("rank") <= TOP_K), on=["source", "rank"], how="full")
    has_lowest_score = pl.col("score") - pl.col("score").min().over("source") <= TOLERANCE
    is_dropped_tie = pl.col("score_right").is_null() & has_lowest_score & (pl.len().over("source") == TOP_K)
    mismatch_count = by_pair.filter(is_different).height
    mismatch_count += by_rank.filter(is_different.fill_null(True) & ~is_dropped_tie).height
    if mismatch_count:
        sys.exit(f"Linky and sparse_dot_topn differ by more than {TOLERANCE} on {mismatch_count:,} scores.")
