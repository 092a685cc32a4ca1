"""Declare the fusion method and its requirements."""

import polars as pl

from linkage.methods.fusion.parameters import FusionParameters
from linkage.methods.method import DatasetStats, Method, Task
from linkage.signals.registry import SIGNALS


def _run_method(task: Task, parameters: FusionParameters) -> pl.DataFrame:
    task.progress(0, "Starting")
    # These imports take a second, which would slow down the start-up of every command.
    from threadpoolctl import threadpool_limits

    from linkage.methods.fusion.pipeline import rank_candidates

    # The pipeline has its own thread pool, and its matrices are too small to gain from BLAS threads.
    with threadpool_limits(1):
        return rank_candidates(task, parameters)


def _get_unmet_requirement(stats: DatasetStats, parameters: FusionParameters) -> str | None:
    usable_signals = [
        signal.name
        for signal in SIGNALS.values()
        if parameters.is_enabled(signal) and stats.has(*signal.inputs)
    ]
    if parameters.attributes and stats.shared_attributes:
        usable_signals.append("attributes")
    if not usable_signals:
        return "a signal that both networks have, and that is switched on"
    if usable_signals == ["edges"] and not stats.training_pairs:
        return "training pairs, since it has only edges to compare"
    return None


METHOD = Method(
    title="Fusion",
    summary="Learns to weigh whatever the dataset has: names, bios, posts, times, images, attributes, edges.",
    needs=(),
    parameters=FusionParameters,
    run=_run_method,
    version=2,
    lacks=_get_unmet_requirement,
)
