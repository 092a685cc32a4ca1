"""Tokenize a network's posts, and assign each post to a user and a time interval."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from linkage.analyses.communities.parameters import CommunityParameters
from linkage.dataset import Network
from linkage.exceptions import InputError
from linkage.signals.text.normalization import fold_accents
from linkage.signals.text.tokenization import tokenize_text
from linkage.utils.arrays import Array

DEFAULT_INTERVAL_COUNT = 60
MAX_VOCABULARY_SIZE = 20_000


@dataclass(frozen=True)
class Corpus:
    """The posts to analyse."""

    # The columns `user` and `interval`, and the list columns `words`, `links` and `tags`.
    posts: pl.DataFrame
    # The identity key of each user.
    keys: Array
    start_date: date
    interval_days: int
    dropped_post_count: int

    @property
    def interval_count(self) -> int:
        return int(self.posts["interval"].to_numpy().max()) + 1

    def format_interval(self, interval: int) -> str:
        """Return the first day of `interval` as an ISO date."""
        return (self.start_date + timedelta(days=interval * self.interval_days)).isoformat()


def build_corpus(network: Network, parameters: CommunityParameters) -> Corpus:
    """Return the dated posts of `network`, limited to the busiest period and the most active users."""
    posts = _tokenize_posts(network.posts.drop_nulls("time"))
    posts = posts.with_columns(day=pl.col("time").dt.epoch("d").cast(pl.Int64))
    if (author_count := posts["author"].n_unique()) < 2:
        raise InputError(
            "Temporal communities needs at least 2 authors of dated posts with words in common, "
            f"got {author_count}."
        )
    # Quantiles ignore the long tail of old posts that a crawl usually has.
    span_days = posts.select(pl.col("day").quantile(0.9) - pl.col("day").quantile(0.1)).item()
    interval_days = parameters.interval_days or max(1, math.ceil(span_days / DEFAULT_INTERVAL_COUNT))
    start_day = _find_busiest_period(posts["day"], interval_days * parameters.most_intervals)
    posts = posts.with_columns(interval=(pl.col("day") - start_day) // interval_days)
    posts = posts.filter(pl.col("interval").is_between(0, parameters.most_intervals - 1))

    post_counts = posts.group_by("author").len().sort("len", "author", descending=[True, False])
    keys = post_counts["author"].head(parameters.most_people).sort()
    posts = posts.join(keys.to_frame().with_row_index("user"), on="author", maintain_order="left")
    posts = posts.select("user", "interval", "words", "links", "tags")
    return Corpus(
        posts=posts.sort("user", "interval", maintain_order=True),
        keys=keys.to_numpy(),
        start_date=date(1970, 1, 1) + timedelta(days=start_day),
        interval_days=interval_days,
        dropped_post_count=network.posts.height - posts.height,
    )


def _find_busiest_period(days: pl.Series, length: int) -> int:
    """Return the first day of the period of `length` days that contains the most entries of `days`."""
    days = days.sort()
    counts = days.search_sorted(days + length) - days.search_sorted(days)
    return int(days[counts.arg_max() or 0])


def _tokenize_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Add `words`, `links` and `tags` to `posts`, and drop the posts that have no word in the vocabulary.

    The vocabulary holds only words with at least two authors, because no other word makes users similar.
    """
    text = pl.col("text").fill_null("")
    hashtags = text.str.extract_all(r"\B#\w*[^\W\d]\w*").list.eval(pl.element().str.slice(1))
    folded_element = pl.element().map_batches(fold_accents, pl.String, is_elementwise=True)
    explicit_tags = pl.col("tags").fill_null([]).list.eval(folded_element)
    # A mention is not a topic, and would expose a username among a community's words.
    bodies = posts.select(text.str.replace_all(r"@\w+", " ")).to_series()
    tokens = pl.Series([tokenize_text(body) for body in bodies], dtype=pl.List(pl.String))
    posts = posts.with_columns(
        words=pl.concat_list(tokens, explicit_tags),
        links=text.str.extract_all(r"https?://[^\s<>\"]*[\w/]"),
        tags=pl.concat_list(explicit_tags, hashtags.list.eval(folded_element)),
    )
    author_words = posts.select("author", "words").explode("words").drop_nulls().unique()
    author_counts = author_words.group_by("words").len().filter(pl.col("len") > 1)
    vocabulary = author_counts.sort("len", "words", descending=True).head(MAX_VOCABULARY_SIZE)["words"]
    known_words = pl.col("words").list.eval(pl.element().filter(pl.element().is_in(vocabulary.implode())))
    return posts.with_columns(known_words).filter(pl.col("words").list.len() > 0)
