"""Estimate the accuracy of a run that trains on all confirmed pairs, and so has no test pairs."""

from dataclasses import replace
from typing import Any

import polars as pl

from linkage.dataset import CONFIRMED, SIDES
from linkage.methods.method import Method, Parameters, Task
from linkage.splitting import draw_splits

MIN_PAIRS = 15
TRAINING_FRACTION = 0.8


def estimate_held_out_accuracy(
    method: Method[Any], task: Task, parameters: Parameters, rankings: pl.DataFrame
) -> dict[str, float]:
    """Return "held-out pairs" and "held-out prec@1", or no keys if `task` has too few training pairs.

    A method that uses training pairs runs again without a fifth of them. The `rankings` of any other method
    are evaluated on all of them.
    """
    held_out = task.training
    if min(held_out[side].n_unique() for side in SIDES) < MIN_PAIRS:
        return {}
    if method.uses_training:
        truth = held_out.with_columns(status=pl.lit(CONFIRMED))
        ((split, _),) = draw_splits(truth, [TRAINING_FRACTION], seed=parameters.seed)
        held_out = held_out.join(split.training, on=SIDES, how="anti")
        holdout_task = replace(
            task,
            training=split.training,
            details={},
            progress=lambda *_: task.progress(1, "Testing on held-out pairs"),
        )
        rankings = (
            method.run(holdout_task, parameters)
            .cast(held_out.schema)
            .join(split.training, on="target", how="anti")
        )
    best = rankings.filter(pl.col("score") == pl.col("score").max().over("source"))
    # A tie gets the expected credit of a random order, as in scoring.
    credits = best.with_columns(credit=1 / pl.len().over("source")).join(held_out, on=SIDES, how="semi")[
        "credit"
    ]
    source_count = held_out["source"].n_unique()
    return {"held-out pairs": source_count, "held-out prec@1": round(float(credits.sum()) / source_count, 4)}
