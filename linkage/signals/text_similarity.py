"""Similarity of text fields and posting times."""

import numpy as np
import polars as pl

from linkage.dataset import Network
from linkage.signals.base import Features, Similarity, build_term_similarity
from linkage.signals.temporal import build_activity_histograms, smooth_histograms
from linkage.signals.text.tfidf import TermVectors, build_term_vectors, compute_tfidf
from linkage.utils.arrays import KeyArray, compute_row_products, normalize_rows
from linkage.utils.sparse_top_k import compute_pair_products

_FIELD_LABELS = {
    "bios": "Words that both bios use, with rare ones weighing most",
    "locations": "Words that both locations use",
    "groups": "Groups that both belong to",
    "posts": "Words that both post, with rare ones weighing most",
    "tags": "Tags that both use",
}


def build_text_similarity(source: Network, target: Network, field: str) -> Similarity | None:
    """Compare `field`, one of `TEXT_FIELDS`, by TF-IDF cosine. Return None if no term is shared."""
    return build_term_similarity(_FIELD_LABELS[field], build_term_vectors(source, target, [field]))


def build_time_similarity(source: Network, target: Network) -> Similarity | None:
    """Compare posting times by hour of day and by shared periods. Return None if a network has no times."""
    histograms = [build_activity_histograms(network) for network in (source, target)]
    if not all(side.any() for side in histograms):
        return None
    hours = [normalize_rows(smooth_histograms(side, 1.5)) for side in histograms]
    post_counts = [side.sum(axis=1) for side in histograms]
    intervals = _build_period_vectors(source, target, "10m")
    days = _build_period_vectors(source, target, "1d")

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        return {
            "similarity": compute_row_products(hours[0], hours[1], sources, targets),
            "posts": np.log1p(np.minimum(post_counts[0][sources], post_counts[1][targets])),
            "moments": np.sqrt(compute_pair_products(intervals.source, intervals.target, sources, targets)),
            "days": compute_pair_products(days.source, days.target, sources, targets),
        }

    return Similarity("Hours of the day, and moments, at which both post", compare_pairs, (intervals,), hours)


def _build_period_vectors(source: Network, target: Network, duration: str) -> TermVectors:
    """Return TF-IDF vectors whose terms are the periods of length `duration` in which an identity posts."""
    period = pl.col("time").dt.truncate(duration).dt.epoch("s")
    counts = [
        network.posts.select(key="author", term=period, count=1).drop_nulls() for network in (source, target)
    ]
    return compute_tfidf(counts[0], counts[1], (len(source), len(target)))
