"""Declare ULink, its parameters and its requirements."""

from dataclasses import dataclass

import polars as pl

from linkage.methods.method import DatasetStats, Method, Parameters, Task
from linkage.parameters import parameter

FEATURE_SIGNALS = ("usernames", "display names", "bios", "post texts", "post tags", "locations", "groups")


@dataclass(frozen=True)
class UlinkParameters(Parameters):
    dimensions: int = parameter(
        256, "Dimensions", "Both networks are projected into a space with this many dimensions.", (2, 512)
    )


def _run_method(task: Task, parameters: UlinkParameters) -> pl.DataFrame:
    # The pipeline imports numba, scipy and scikit-learn, which would slow down start-up.
    from linkage.methods.ulink.pipeline import rank_candidates

    return rank_candidates(task, parameters.dimensions, parameters.top_k, parameters.seed)


def _get_unmet_requirement(stats: DatasetStats, parameters: UlinkParameters) -> str | None:
    if not any(stats.has(signal) for signal in FEATURE_SIGNALS):
        return f"one of these on both networks: {', '.join(FEATURE_SIGNALS)}"
    return None if stats.training_pairs else "training pairs"


METHOD = Method(
    title="ULink (reconstruction)",
    summary="After Mu et al. 2016: learns from training pairs to project profiles and posts into one space.",
    needs=(),
    parameters=UlinkParameters,
    run=_run_method,
    lacks=_get_unmet_requirement,
)
