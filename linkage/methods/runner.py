"""Run a method on a dataset, and validate its output."""

import time
from dataclasses import asdict
from typing import Any

import polars as pl

from linkage.dataset import (
    ALL_CONFIRMED,
    CONFIRMED,
    NO_SPLIT,
    PAIRS_SCHEMA,
    RANKINGS_SCHEMA,
    REJECTED,
    SIDES,
    Dataset,
)
from linkage.exceptions import InputError
from linkage.io.ids import has_duplicate_pairs
from linkage.methods.held_out import estimate_held_out_accuracy
from linkage.methods.method import TIE_CAP, DatasetStats, Method, Task
from linkage.methods.registry import get_method
from linkage.parse_report import Note
from linkage.signals.mentions import MaskedColumn, mask_leaks
from linkage.solution import MethodRun, Solution
from linkage.summary import signal_counts
from linkage.training_record import TrainingRecord
from linkage.utils.memory import get_peak_rss
from linkage.utils.progress import ProgressCallback, ignore_progress


def link(
    dataset: Dataset,
    method: str | Method[Any] = "baseline",
    split: str | None = None,
    progress: ProgressCallback = ignore_progress,
    **parameters: Any,
) -> Solution:
    """Rank candidate targets for every source identity.

    Parameters
    ----------
    dataset : Dataset
        The networks to link. The method receives the split's training pairs and no other ground truth.
    method : str or Method
        A key of `METHODS`, or a method object.
    split : str, optional
        The name of the split to train on, "none" for no training pairs, or "all-confirmed" to train on every
        confirmed pair and omit the rejected ones from the rankings. If omitted, the dataset's
        default split is used.
    progress : callable, optional
        Called with the completed fraction and the current activity.
    **parameters
        The method's parameters, such as `top_k` and `seed`. NumPy scalars are accepted.

    Returns
    -------
    Solution
        The rankings, with a record of the run and of its training pairs. `details["masked"]` lists the
        columns that were masked, if any.

    Raises
    ------
    InputError
        If the method, the split or a parameter is invalid, if the dataset does not meet the method's
        requirements, or if the method returns invalid rankings, or none because of oversized ties.
    """
    start_time = time.monotonic()
    if isinstance(method, str):
        method = get_method(method)
    validated_parameters = method.parameters.from_mapping(parameters)
    selected_split = dataset.get_split(split)
    training = selected_split.training if selected_split else PAIRS_SCHEMA.to_frame()
    masked_columns: tuple[MaskedColumn, ...] = ()
    if validated_parameters.mask_mentions:
        dataset, masked_columns = mask_leaks(dataset)
    method.check_requirements(compute_dataset_stats(dataset, training.height), validated_parameters)
    validation = selected_split.validation if selected_split else training
    task = Task(dataset.source, dataset.target, training, progress, validation=validation)
    rankings = _validate_output(method, dataset, method.run(task, validated_parameters))
    if split == ALL_CONFIRMED and split not in dataset.splits:
        if "held-out prec@1" not in task.details:
            task.details.update(estimate_held_out_accuracy(method, task, validated_parameters, rankings))
        rankings = rankings.join(
            dataset.truth.filter(status=REJECTED), on=SIDES, how="anti", maintain_order="left"
        )
    max_list_length = validated_parameters.top_k + TIE_CAP
    if rankings.is_empty() and len(dataset.target) > max_list_length:
        raise InputError(
            f"{method.title} found no candidate for any source: either no target resembles one, or more than "
            f"{max_list_length:,} targets tie for the best score, as identical names do."
        )
    details = dict(task.details)
    if masked_columns:
        details["masked"] = list(map(str, masked_columns))
    run = MethodRun(
        version=method.version,
        parameters=asdict(validated_parameters),
        split=selected_split.name if selected_split else NO_SPLIT,
        seconds=round(time.monotonic() - start_time, 2),
        peak_bytes=get_peak_rss(),
        details=details,
    )
    used_pairs = training if method.uses_training else training.clear()
    record = TrainingRecord.from_pairs(dataset.with_ids(used_pairs), details)
    return Solution(rankings, run=run, notes=_note_unused_pairs(dataset, method, training), training=record)


def _note_unused_pairs(dataset: Dataset, method: Method[Any], training: pl.DataFrame) -> tuple[Note, ...]:
    """Return a note if a supervised `method` got no `training` pairs, but `dataset` has some."""
    confirmed_count = dataset.truth.filter(status=CONFIRMED).height
    if training.height or not confirmed_count or not method.uses_training:
        return ()
    text = (
        f"This run used no training pairs, although the dataset has confirmed pairs ({confirmed_count:,}). "
        f"To train on them, set split to {ALL_CONFIRMED}"
    )
    return (Note(method.title, text),)


def compute_dataset_stats(dataset: Dataset, training_pair_count: int) -> DatasetStats:
    """Return the counts that determine which methods can run on `dataset`."""
    return DatasetStats(
        {side: signal_counts(network) for side, network in dataset.networks.items()},
        training_pair_count,
        {side: len(network) for side, network in dataset.networks.items()},
        tuple(name for name in dataset.source.attributes if name in dataset.target.attributes),
    )


def _validate_output(method: Method[Any], dataset: Dataset, output: object) -> pl.DataFrame:
    """Return `output` as rankings, after the checks that an uploaded solution must also pass."""
    if not isinstance(output, pl.DataFrame) or not set(RANKINGS_SCHEMA) <= set(output.columns):
        received = f"columns {output.columns}" if isinstance(output, pl.DataFrame) else type(output).__name__
        raise InputError(
            f"{method.title} must return a polars frame of source, target and score, got {received}."
        )
    # Only float columns are retained: an erasure could not redact text in a stored solution.
    extra_columns = pl.selectors.float() - pl.selectors.by_name(*RANKINGS_SCHEMA)
    rankings = output.cast(RANKINGS_SCHEMA, strict=False).select(*RANKINGS_SCHEMA, extra_columns)
    is_known = [pl.col(side) < len(network) for side, network in dataset.networks.items()]
    is_valid = pl.all_horizontal(*is_known, pl.col("score").is_finite()).fill_null(False)
    if not rankings.select(is_valid.all()).item():
        raise InputError(f"{method.title} returned an unknown identity, or a score that is not finite.")
    if has_duplicate_pairs(rankings):
        raise InputError(f"{method.title} returned a duplicate (source, target) pair.")
    return rankings
