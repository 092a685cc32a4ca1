"""Index the usernames' trigram vectors, and rank targets by exact cosine search."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.dataset import RANKINGS_SCHEMA
from linkage.methods.method import TIE_CAP, Method, Parameters, Task
from linkage.signals.names.trigrams import TrigramVectors, build_trigram_vectors
from linkage.utils.parallel import map_batches

SOURCES_PER_BATCH = 8192


class Postings(NamedTuple):
    """Lists, for each gram, the targets that contain it, by descending weight."""

    starts: NDArray[np.int64]
    # The index of each posting among the stored entries of the target vectors.
    entry_indices: NDArray[np.intp]
    targets: NDArray[np.uint32]
    weights: NDArray[np.float32]
    # Each gram's maximum weight in any target, before that target's vector is normalised.
    max_weights: NDArray[np.float64]


class BatchResult(NamedTuple):
    """Holds the concatenated candidate lists of a batch of sources."""

    sources: NDArray[np.intp]
    lengths: NDArray[np.int64]
    targets: NDArray[np.uint32]
    scores: NDArray[np.float64]


def rank_candidates(task: Task, parameters: Parameters) -> pl.DataFrame:
    """Return each source's `top_k` targets by the cosine of their usernames."""
    task.progress(0, "Indexing usernames")
    with ThreadPoolExecutor(1) as executor:
        # Importing numba takes as long as building the index, so the two run concurrently.
        index_future = executor.submit(_build_index, task)
        from linkage.methods.baseline._kernel import initialise_numba, search_top_k, summarise_suffixes

        initialise_numba()
        sources, targets, postings = index_future.result()
    suffix_norms, suffix_masks = (
        summary[postings.entry_indices]
        for summary in summarise_suffixes(targets.starts, targets.grams, targets.weights)
    )
    # Sources with the same rarest gram read the same targets, so this order improves cache locality.
    named_sources = np.flatnonzero(np.diff(sources.starts))
    queries = named_sources[np.argsort(sources.grams[sources.starts[named_sources]])]
    counts_toward_k = np.ones(len(task.target), bool)
    counts_toward_k[task.training["target"].to_numpy()] = False

    def search_batch(batch: slice) -> BatchResult:
        lengths, candidates, scores = search_top_k(
            queries[batch],
            sources.starts,
            sources.grams,
            sources.weights,
            targets.starts,
            targets.grams,
            targets.weights,
            postings.starts,
            postings.targets,
            postings.weights,
            suffix_norms,
            suffix_masks,
            postings.max_weights,
            targets.frequencies,
            counts_toward_k,
            parameters.top_k,
            TIE_CAP,
        )
        return BatchResult(queries[batch], lengths, candidates, scores)

    results = map_batches(search_batch, len(queries), SOURCES_PER_BATCH, task.progress, "Ranking candidates")
    return _merge_batches(list(results), len(task.source))


def _merge_batches(results: list[BatchResult], source_count: int) -> pl.DataFrame:
    """Return the rows of `results` ordered by source, and empty `results` to release its memory.

    Each list is copied to its final offset, which takes less memory than sorting the rows.
    """
    lengths = np.zeros(source_count, np.int64)
    for result in results:
        lengths[result.sources] = result.lengths
    end_offsets = lengths.cumsum()
    row_count = lengths.sum()
    targets = np.empty(row_count, np.uint32)
    scores = np.empty(row_count)
    while results:
        result = results.pop()
        shifts = end_offsets[result.sources] - result.lengths.cumsum()
        rows = np.arange(len(result.targets)) + shifts.repeat(result.lengths)
        targets[rows] = result.targets
        scores[rows] = result.scores
    sources = np.arange(source_count, dtype=np.uint32).repeat(lengths)
    return pl.DataFrame(dict(zip(RANKINGS_SCHEMA, (sources, targets, scores), strict=True)))


def _build_index(task: Task) -> tuple[TrigramVectors, TrigramVectors, Postings]:
    """Return the source vectors, the target vectors and the inverted index of the targets."""
    usernames = pl.concat([task.source.identities["username"], task.target.identities["username"]])
    vectors = build_trigram_vectors(usernames)
    source_count = len(task.source)
    targets = vectors.slice_rows(source_count, source_count + len(task.target))

    weights = targets.weights.astype(np.float32)
    # Positive floats sort like their bit patterns, so one integer orders by gram, then by descending weight.
    order = np.argsort(targets.grams.astype(np.uint64) << 32 | ~weights.view(np.uint32))
    target_keys = np.repeat(np.arange(len(task.target), dtype=np.uint32), np.diff(targets.starts))
    lengths = np.bincount(targets.grams, minlength=len(vectors.frequencies))
    max_counts = np.zeros(len(lengths), np.int64)
    np.maximum.at(max_counts, targets.grams, targets.counts)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    postings = Postings(starts, order, target_keys[order], weights[order], max_counts / vectors.frequencies)
    return vectors.slice_rows(0, source_count), targets, postings


METHOD = Method(
    title="Baseline",
    summary="Cosine of the usernames' 3-grams, with rare ones weighing most, as in the Linky paper.",
    needs=("usernames",),
    parameters=Parameters,
    run=rank_candidates,
    profiles_only=True,
    uses_training=False,
)
