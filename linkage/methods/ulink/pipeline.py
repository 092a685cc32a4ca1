"""Run ULink: build the features, train the projections, and rank targets by distance."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from linkage.dataset import RANKINGS_SCHEMA, SIDES
from linkage.methods.method import TIE_CAP, Task, keep_best
from linkage.methods.ulink._knn import TILE_HEIGHT, NearestNeighbourIndex
from linkage.methods.ulink.features import BlockFeatures, build_features
from linkage.methods.ulink.objective import ArrayPair
from linkage.methods.ulink.training import train_projections
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches
from linkage.utils.progress import scale_progress


def rank_candidates(task: Task, dimensions: int, top_k: int, seed: int) -> pl.DataFrame:
    """Return each source's `top_k` nearest targets in a learned space of `dimensions` dimensions."""
    rng = np.random.default_rng(seed)
    # The matrix products are too small to gain from BLAS threads, and the search has its own thread pool.
    with threadpool_limits(1, "blas"):
        features = build_features(task.source, task.target, rng, scale_progress(task.progress, 0, 0.25))
        task.details["blocks"] = list(features.blocks)
        if not features.blocks:
            return RANKINGS_SCHEMA.to_frame()
        pairs = task.training.select(SIDES).sort(SIDES).to_numpy()
        result = train_projections(features, pairs, dimensions, rng, scale_progress(task.progress, 0.25, 0.4))
        task.details.update(steps=result.step_count, validation_mrr=result.validation_mrr)
        return _rank_by_distance(task, features, result.projections, top_k)


def _rank_by_distance(
    task: Task, features: BlockFeatures, projections: ArrayPair, top_k: int
) -> pl.DataFrame:
    source_keys = np.flatnonzero(features.has_any_signal(features.source))
    groups = _group_identical_targets(features, task.training).filter(pl.col("size") <= top_k + TIE_CAP)
    # Training targets do not count toward top_k, so they are searched separately.
    counted_groups = groups.filter(pl.col("size") > 0)
    training_groups = groups.filter(pl.col("size") == 0)
    projected_targets = features.target @ projections[1]
    counted_index, training_index = (
        NearestNeighbourIndex(projected_targets[subset["target"].list.first().to_numpy()])
        for subset in (counted_groups, training_groups)
    )
    group_sizes = counted_groups["size"].to_numpy()

    def rank_batch(batch: slice) -> pl.DataFrame:
        sources = source_keys[batch]
        queries = features.source[sources] @ projections[0]
        rows, distances = counted_index.find_nearest(queries, top_k)
        is_in_top_k = group_sizes[rows].cumsum(axis=1) - group_sizes[rows] < top_k
        counted_pairs = _expand_groups(sources, counted_groups, rows, distances, is_in_top_k)
        rows, distances = training_index.find_nearest(queries, top_k)
        training_pairs = _expand_groups(sources, training_groups, rows, distances, np.ones(rows.shape, bool))
        return keep_best(counted_pairs.vstack(training_pairs), task.training, top_k)

    progress = scale_progress(task.progress, 0.4, 1)
    return pl.concat(map_batches(rank_batch, len(source_keys), TILE_HEIGHT, progress, "Ranking candidates"))


def _group_identical_targets(features: BlockFeatures, training: pl.DataFrame) -> pl.DataFrame:
    """Return each list of `target` keys with equal features, and its `size` without training targets.

    A group is searched as one point, since rounding could otherwise split its tie.
    """
    multipliers = np.random.default_rng(0).integers(2**63, size=features.target.shape[1], dtype=np.uint64)
    fingerprints = np.einsum("ij,j->i", features.target.view(np.uint32), multipliers)
    targets = pl.DataFrame({"fingerprint": fingerprints}).with_row_index("target")
    is_counted = ~pl.col("target").is_in(training["target"].implode())
    return (
        targets.filter(features.has_any_signal(features.target))
        .group_by("fingerprint", maintain_order=True)
        .agg("target", size=is_counted.sum().cast(pl.Int64))
    )


def _expand_groups(
    sources: Array, groups: pl.DataFrame, rows: Array, distances: Array, mask: Array
) -> pl.DataFrame:
    """Return rankings that pair `sources` with every target in their nearest `groups`, where `mask` holds."""
    columns = {
        "source": sources[mask.nonzero()[0]],
        "target": groups["target"].gather(rows[mask]),
        "score": 1 / (1 + distances[mask]),
    }
    return pl.DataFrame(columns).explode("target").cast(RANKINGS_SCHEMA)
