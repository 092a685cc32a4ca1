"""Rank targets by A-N-DIST, comparing each source with all targets or with a shortlist."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from linkage.dataset import RANKINGS_SCHEMA, Network
from linkage.methods.method import TIE_CAP, DatasetStats, Method, Parameters, Task, keep_best
from linkage.parameters import parameter
from linkage.signals.names.ndist import (
    DEFAULT_MEASURE,
    MEASURES,
    PackedNames,
    compute_pair_similarities,
    pack_names,
)
from linkage.utils.arrays import Array
from linkage.utils.parallel import map_batches

# Up to this number of pairs, an exhaustive search takes seconds.
MAX_EXHAUSTIVE_PAIRS = 250_000_000
PAIRS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class AndistParameters(Parameters):
    measure: str = parameter(
        DEFAULT_MEASURE,
        "Edit distance",
        "Names are compared by this distance. The suffixes bi and tri mean 2-grams and 3-grams.",
        choices=tuple(MEASURES),
    )
    compare: str = parameter(
        "username",
        "Name to compare",
        "The method compares usernames or display names. An identity that lacks one is compared by the "
        "other.",
        choices=("username", "name"),
    )
    ignore_spaces: bool = parameter(
        False, "Ignore spaces", "White space is removed from names before they are compared."
    )
    search: str = parameter(
        "auto",
        "Search",
        "A source is compared with all targets (exhaustive) or with a shortlist. With auto, large "
        "datasets use a shortlist.",
        choices=("auto", "exhaustive", "shortlist"),
    )


def rank_candidates(task: Task, parameters: AndistParameters) -> pl.DataFrame:
    """Return each source's `top_k` targets by the similarity of their names under `measure`."""
    # These modules import numba, which would slow down start-up.
    from linkage.methods.andist._kernel import prefilter_top_k
    from linkage.methods.andist.blocking import BlockingIndex

    task.progress(0, "Indexing names")
    source_names = _pack_network_names(task.source, parameters)
    target_names = _pack_network_names(task.target, parameters)
    named_sources = source_names.argsort_by_length()
    named_targets = target_names.argsort_by_length()
    is_small = len(named_sources) * len(named_targets) <= MAX_EXHAUSTIVE_PAIRS
    is_exhaustive = parameters.search == "exhaustive" or (parameters.search == "auto" and is_small)
    task.details["search"] = "exhaustive" if is_exhaustive else "shortlist"
    counts_toward_k = np.ones(len(task.target), bool)
    counts_toward_k[task.training["target"].to_numpy()] = False

    def pair_with_all_targets(sources: Array) -> tuple[Array, Array]:
        return np.repeat(sources, len(named_targets)), np.tile(named_targets, len(sources))

    find_pairs: Callable[[Array], tuple[Array, Array]]
    if is_exhaustive:
        targets_per_source = len(named_targets)
        find_pairs = pair_with_all_targets
    else:
        targets_per_source = max(1000, 10 * parameters.top_k)
        max_size = 2 * targets_per_source + TIE_CAP
        find_pairs = BlockingIndex(source_names, target_names, targets_per_source, max_size).find_pairs

    def rank_batch(batch: slice) -> pl.DataFrame:
        sources, targets = find_pairs(named_sources[batch])
        scores = compute_pair_similarities(source_names, sources, target_names, targets, parameters.measure)
        mask = prefilter_top_k(sources, scores, counts_toward_k[targets], parameters.top_k)
        rankings = pl.DataFrame([sources[mask], targets[mask], scores[mask]], RANKINGS_SCHEMA, orient="col")
        return keep_best(rankings, task.training, parameters.top_k)

    batch_size = 1 + PAIRS_PER_BATCH // max(targets_per_source, 1)
    batches = map_batches(rank_batch, len(named_sources), batch_size, task.progress, "Comparing names")
    return pl.concat(batches)


def _pack_network_names(network: Network, parameters: AndistParameters) -> PackedNames:
    names = network.identities.select(pl.coalesce(parameters.compare, "username", "name")).to_series()
    return pack_names(names, parameters.ignore_spaces)


def _get_unmet_requirement(stats: DatasetStats, parameters: AndistParameters) -> str | None:
    return None if stats.has("usernames", "display names") else "usernames or display names on both networks"


METHOD = Method(
    title="A-N-DIST",
    summary="Edit distance between names' n-grams, in which one vowel for another costs half.",
    needs=(),
    profiles_only=True,
    uses_training=False,
    parameters=AndistParameters,
    run=rank_candidates,
    lacks=_get_unmet_requirement,
)
