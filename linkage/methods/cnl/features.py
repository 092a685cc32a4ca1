"""Build CNL's profile and content attributes, each with a similarity function and candidate pairs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import PAIRS_SCHEMA, SIDES
from linkage.methods import baseline
from linkage.methods.cnl.mixture import BinnedDistribution
from linkage.methods.method import Parameters, Task
from linkage.signals.names.ndist import compute_pair_similarities, pack_names
from linkage.signals.text.normalization import fold_accents
from linkage.signals.text.tfidf import TermVectors, build_term_vectors
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, ignore_progress
from linkage.utils.sparse_top_k import TopKMatches, compute_pair_products, find_top_k

SIMILARITY_BINS = BinnedDistribution((0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.999))
EQUALITY_BINS = BinnedDistribution((0.5,))
# A tie at the end of a block is dropped if the block would exceed this multiple of `block_size`.
MAX_BLOCK_FACTOR = 3
# The maximum number of postings that the text search reads per source.
MAX_VISITS = 10_000


class Attribute(NamedTuple):
    """Describes one comparison field of the Fellegi-Sunter model."""

    name: str
    # One of CONTRIBUTIONS.
    category: str
    family: BinnedDistribution
    # Maps arrays of source and target keys to their similarities.
    compute_similarity: Callable[[Array, Array], Array]
    # For each side, a mask of the identities that have the attribute.
    is_present: tuple[Array, Array]
    # The candidate pairs that the attribute generates, sorted by source.
    block: pl.DataFrame

    def compare_pairs(self, sources: Array, targets: Array) -> Array:
        """Return the similarity of each pair, or NaN where either identity does not have the attribute."""
        is_observed = self.is_present[0][sources] & self.is_present[1][targets]
        return np.where(is_observed, self.compute_similarity(sources, targets), np.nan).astype(np.float32)


def build_attributes(task: Task, block_size: int, seed: int, progress: ProgressCallback) -> list[Attribute]:
    """Return the attributes that are present in both networks of `task`."""
    attributes = []
    for fraction, column in ((0, "username"), (0.2, "name")):
        progress(fraction, "Finding candidates by name")
        if _is_shared_column(task, column):
            attributes.append(_build_name_attribute(task, column, block_size))
    for fraction, category, fields in ((0.4, "profile", ("bios",)), (0.6, "content", ("posts", "tags"))):
        progress(fraction, f"Finding candidates by {fields[0]}")
        vectors = build_term_vectors(task.source, task.target, fields)
        if len(vectors.terms):
            matches = find_top_k(vectors.source, vectors.target, block_size, MAX_VISITS, seed)
            attributes.append(_build_text_attribute(fields[0], category, vectors, convert_to_pairs(matches)))
    if _is_shared_column(task, "location"):
        attributes.append(_build_location_attribute(task))
    return attributes


def convert_to_pairs(matches: TopKMatches) -> pl.DataFrame:
    """Return the queries and items of `matches` as `source` and `target` keys."""
    return pl.DataFrame({"source": matches.queries, "target": matches.items}).cast(PAIRS_SCHEMA)


def _is_shared_column(task: Task, column: str) -> bool:
    return all(network.identities[column].count() for network in (task.source, task.target))


def _build_name_attribute(task: Task, column: str, block_size: int) -> Attribute:
    """Return an attribute that compares `column` by A-N-DIST, and is blocked by the baseline method."""
    source_names = pack_names(task.source.identities[column])
    target_names = pack_names(task.target.identities[column])
    source, target = (
        replace(network, identities=network.identities.select(username=column))
        for network in (task.source, task.target)
    )
    blocking_task = Task(source, target, PAIRS_SCHEMA.to_frame(), ignore_progress)
    rankings = baseline.METHOD.run(blocking_task, Parameters(top_k=block_size))
    rank = pl.col("score").rank("max", descending=True).over("source")
    return Attribute(
        column,
        "profile",
        SIMILARITY_BINS,
        lambda sources, targets: compute_pair_similarities(source_names, sources, target_names, targets),
        (source_names.lengths > 0, target_names.lengths > 0),
        rankings.filter(rank <= MAX_BLOCK_FACTOR * block_size).select(SIDES).cast(PAIRS_SCHEMA),
    )


def _build_text_attribute(name: str, category: str, vectors: TermVectors, block: pl.DataFrame) -> Attribute:
    return Attribute(
        name,
        category,
        SIMILARITY_BINS,
        lambda sources, targets: compute_pair_products(vectors.source, vectors.target, sources, targets),
        (np.diff(vectors.source.indptr) > 0, np.diff(vectors.target.indptr) > 0),
        block,
    )


def _build_location_attribute(task: Task) -> Attribute:
    locations = pl.concat([network.identities["location"] for network in (task.source, task.target)])
    codes = fold_accents(locations).rank("dense").fill_null(0).to_numpy()
    source_codes, target_codes = np.split(codes, [len(task.source)])
    return Attribute(
        "location",
        "profile",
        EQUALITY_BINS,
        lambda sources, targets: source_codes[sources] == target_codes[targets],
        (source_codes > 0, target_codes > 0),
        PAIRS_SCHEMA.to_frame(),
    )
