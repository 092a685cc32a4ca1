"""Derive the gold standard of the evaluation: which user posted which article in which interval."""

from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.analyses.communities.preprocessing import Corpus
from linkage.utils.arrays import Array

MIN_TRIPLE_COUNT = 20


class GoldStandard(NamedTuple):
    # The column that identifies an article: "links" or "tags".
    article_column: str
    # The columns `post`, `user`, `interval` and `article`.
    postings: pl.DataFrame


def build_gold_standard(corpus: Corpus, article_column: str) -> GoldStandard | None:
    """Return the postings of the articles that at least two users posted, or None if there are too few.

    With `article_column` "auto", links are tried first and then tags.
    """
    columns = ("links", "tags") if article_column == "auto" else (article_column,)
    for column in columns:
        postings = corpus.posts.select("user", "interval", article=column).with_row_index("post")
        postings = postings.explode("article").drop_nulls().unique(maintain_order=True)
        postings = postings.filter(pl.col("user").n_unique().over("article") > 1)
        if postings.n_unique(["user", "interval", "article"]) >= MIN_TRIPLE_COUNT:
            return GoldStandard(column, postings.with_columns(pl.col("article").rank("dense") - 1))
    return None


def sample_held_out_posts(corpus: Corpus, gold: GoldStandard, seed: int) -> Array:
    """Return a mask of a random half of the posts in `gold`.

    Only half are held out, because on some networks every post has a tag.
    """
    is_held_out = np.zeros(corpus.posts.height, bool)
    gold_posts = np.random.default_rng(seed).permutation(np.unique(gold.postings["post"]))
    is_held_out[gold_posts[::2]] = True
    return is_held_out
