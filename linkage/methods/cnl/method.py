"""Declare CNL and its requirements."""

import polars as pl

from linkage.methods.cnl.parameters import CnlParameters
from linkage.methods.method import DatasetStats, Method, Task

# The signals that can generate candidates.
BLOCKING_SIGNALS = ("usernames", "display names", "bios", "post texts", "post tags")


def _run_method(task: Task, parameters: CnlParameters) -> pl.DataFrame:
    # The pipeline imports numba and scipy, which would slow down start-up.
    from linkage.methods.cnl.pipeline import rank_candidates

    return rank_candidates(task, parameters)


def _get_unmet_requirement(stats: DatasetStats, parameters: CnlParameters) -> str | None:
    can_propagate = stats.has("edges") and stats.training_pairs and parameters.collective_rounds
    if can_propagate or any(stats.has(signal) for signal in BLOCKING_SIGNALS):
        return None
    return (
        f"one of these on both networks: {', '.join(BLOCKING_SIGNALS)}; "
        "or else edges, training pairs and collective_rounds of at least 1"
    )


METHOD = Method(
    title="CNL (reconstruction)",
    summary="After Gao et al. 2015: weighs profile, content and common friends, and needs no training.",
    needs=(),
    parameters=CnlParameters,
    run=_run_method,
    lacks=_get_unmet_requirement,
)
