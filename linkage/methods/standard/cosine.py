"""Rank by the cosine of the node features."""

import polars as pl

from linkage.methods.common.matrices import scale_to_unit_length
from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Parameters, Task


def rank_candidates(task: Task, parameters: Parameters) -> pl.DataFrame:
    """Return each source's best targets."""
    source = scale_to_unit_length(task.features.source)
    target = scale_to_unit_length(task.features.target)
    return rank_by_product(task, source, target, parameters.top_k, 0)
