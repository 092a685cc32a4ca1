"""Rank targets by shared words. This reference solution uses no names, so it complements the baseline."""

import numpy as np
import polars as pl

from linkage.dataset import RANKINGS_SCHEMA, Dataset, Network, conform_to_schema
from linkage.solution import Solution

_SCORES_PER_BATCH = 4_000_000


def shared_words(dataset: Dataset, top_k: int = 20) -> Solution:
    """Rank targets by the TF-IDF cosine of posts and bios, comparing all pairs.

    Parameters
    ----------
    dataset : Dataset
        The networks to link. The running time is proportional to the product of their sizes.
    top_k : int
        The number of candidates per source. A tie at the cut-off is included in full.

    Returns
    -------
    Solution
        Each source's best targets that have a positive score.
    """
    # These imports are slow, and `generate` needs neither.
    from sklearn.feature_extraction.text import TfidfVectorizer

    from linkage.signals.text.tokenization import tokenize_text

    documents = [
        tokenize_text(text) for network in dataset.networks.values() for text in _concatenate_texts(network)
    ]
    if not any(documents):
        return Solution(RANKINGS_SCHEMA.to_frame())
    vectors = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(documents)
    source_vectors = vectors[: len(dataset.source)]
    target_vectors = vectors[len(dataset.source) :].T.tocsr()
    batch_size = max(1, _SCORES_PER_BATCH // len(dataset.target))
    k = min(top_k, len(dataset.target))
    batches = []
    for start in range(0, len(dataset.source), batch_size):
        scores = (source_vectors[start : start + batch_size] @ target_vectors).toarray().round(12)
        thresholds = np.partition(scores, -k, axis=1)[:, [-k]]
        rows, columns = np.nonzero((scores >= thresholds) & (scores > 0))
        batches.append(
            pl.DataFrame({"source": start + rows, "target": columns, "score": scores[rows, columns]})
        )
    rankings = conform_to_schema(pl.concat(batches), RANKINGS_SCHEMA)
    return Solution(rankings.sort("source", "score", "target", descending=[False, True, False]))


def _concatenate_texts(network: Network) -> pl.Series:
    """Return each identity's bio and posts as one string."""
    bios = network.identities.select(text="bio").with_row_index("author")
    texts = pl.concat([bios, network.posts.select("author", "text")])
    return texts.group_by("author").agg(pl.col("text").str.join("\n")).sort("author")["text"]
