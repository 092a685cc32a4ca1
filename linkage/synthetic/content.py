"""Generate each persona's preferences, and the bios, posts and image vectors that follow from them."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from linkage.dataset import POSTS_SCHEMA, VECTORS_SCHEMA
from linkage.synthetic import vocabulary
from linkage.synthetic.sampling import Indices, gather_strings, sample_expression, sample_mask, sample_strings
from linkage.synthetic.vocabulary import GENERIC_WORDS, TOPIC_WORDS, TOPICS, WORDS_PER_TOPIC

POSTS_PER_IDENTITY = 5
VECTOR_LENGTH = 16

_WORDS = TOPIC_WORDS + GENERIC_WORDS
_TOPIC_PROBABILITIES = (0.5, 0.3, 0.2)
_TOPICS_PER_PERSONA = len(_TOPIC_PROBABILITIES)
_PREFERRED_WORD_COUNT = 3
# Every identity has posts, so that a pair that shares only content can be linked.
_MIN_POSTS = 2
_START_TIMESTAMP = int(datetime(2022, 1, 1, tzinfo=UTC).timestamp())
_DAY_COUNT = 730


class Preferences(NamedTuple):
    """Holds a row per persona. Words are indices into TOPIC_WORDS + GENERIC_WORDS."""

    # By descending probability.
    topics: Indices
    # The preferred words for each of `topics`.
    topic_words: Indices
    generic_words: Indices
    location: Indices
    peak_hour: Indices
    # The mean image vector for each of `topics`.
    image_centroids: NDArray[np.float32]

    def select_rows(self, personas: Indices) -> Preferences:
        """Return the preferences of each of `personas`."""
        return Preferences._make(column[personas] for column in self)


def generate_preferences(rng: Generator, count: int) -> Preferences:
    """Return random preferences for `count` personas."""
    topics = _sample_distinct_indices(rng, len(TOPICS), (count, _TOPICS_PER_PERSONA))
    word_offsets = _sample_distinct_indices(rng, WORDS_PER_TOPIC, (*topics.shape, _PREFERRED_WORD_COUNT))
    topic_vectors = rng.standard_normal((len(TOPICS), VECTOR_LENGTH), np.float32)
    style_vectors = rng.standard_normal((count, 1, VECTOR_LENGTH), np.float32)
    generic_offsets = _sample_distinct_indices(rng, len(GENERIC_WORDS), (count, _PREFERRED_WORD_COUNT))
    return Preferences(
        topics=topics,
        topic_words=topics[..., None] * WORDS_PER_TOPIC + word_offsets,
        generic_words=len(TOPIC_WORDS) + generic_offsets,
        location=rng.integers(len(vocabulary.LOCATIONS), size=count),
        peak_hour=rng.integers(24, size=count),
        image_centroids=topic_vectors[topics] + np.float32(0.6) * style_vectors,
    )


def _sample_distinct_indices(rng: Generator, option_count: int, shape: tuple[int, ...]) -> Indices:
    """Return an array of `shape` with values below `option_count` that are distinct along the last axis."""
    # The steps between the first and the last value sum to less than the modulus, so no value repeats.
    steps = rng.integers(1, option_count // (shape[-1] - 1), shape)
    return (rng.integers(option_count, size=(*shape[:-1], 1)) + steps.cumsum(-1)) % option_count


def generate_profiles(rng: Generator, preferences: Preferences) -> pl.DataFrame:
    """Return a `bio`, `location` and `groups` for each row of `preferences`."""
    count = len(preferences.location)

    def sample_preferred_word(rank: int) -> pl.Series:
        indices = preferences.topic_words[np.arange(count), rank, rng.integers(2, size=count)]
        return gather_strings(_WORDS, indices)

    def sample_group(rank: int) -> pl.Expr:
        topic = gather_strings(TOPICS, preferences.topics[:, rank])
        name = topic + " " + sample_strings(rng, vocabulary.GROUP_SUFFIXES, count)
        is_member = sample_mask(rng, 0.3 + _TOPIC_PROBABILITIES[rank], count)
        return pl.when(is_member).then(name).alias(str(rank))

    fields = pl.DataFrame(
        {
            "role": gather_strings(vocabulary.TOPIC_ROLES, preferences.topics[:, 0]),
            "second_role": gather_strings(vocabulary.TOPIC_ROLES, preferences.topics[:, 1]),
            "location": gather_strings(vocabulary.LOCATIONS, preferences.location),
            **{f"word{rank}": sample_preferred_word(rank) for rank in range(_TOPICS_PER_PERSONA)},
        }
    )
    templates = [
        pl.format("{} in {}. All about {} and {}.", "role", "location", "word0", "word1"),
        pl.format("{} and {}. Here for the {}.", "role", "second_role", "word2"),
        pl.format("{}, {}, {}. A {} from {}.", "word0", "word1", "word2", "role", "location"),
        pl.format("{} | {} | {}", "role", "second_role", "word0"),
    ]
    bio = sample_expression(rng, templates, count).str.replace(r"\. A ([aeiou])", ". An $1")
    return fields.select(
        bio=pl.when(sample_mask(rng, 0.9, count)).then(_capitalise_text(bio)),
        location=pl.when(sample_mask(rng, 0.75, count)).then("location"),
        groups=pl.concat_list(sample_group(rank) for rank in range(_TOPICS_PER_PERSONA)).list.drop_nulls(),
    )


def generate_posts(rng: Generator, preferences: Preferences) -> pl.DataFrame:
    """Return posts sorted by author and time, each with its `topic` and an optional image `vector`."""
    identity_count = len(preferences.location)
    activity = rng.lognormal(0, 0.8, identity_count)
    extra_total = (POSTS_PER_IDENTITY - _MIN_POSTS) * identity_count
    extra_counts = rng.multinomial(extra_total, activity / activity.sum())
    authors = np.repeat(np.arange(identity_count), _MIN_POSTS + extra_counts)
    count = len(authors)
    topic_ranks = rng.choice(_TOPICS_PER_PERSONA, count, p=_TOPIC_PROBABILITIES)
    topics = preferences.topics[authors, topic_ranks]

    def sample_word() -> pl.Series:
        word_ranks = rng.integers(_PREFERRED_WORD_COUNT, size=count)
        quantiles = rng.random(count)
        preferred_topic_words = preferences.topic_words[authors, topic_ranks, word_ranks]
        random_topic_words = topics * WORDS_PER_TOPIC + rng.integers(WORDS_PER_TOPIC, size=count)
        preferred_generic_words = preferences.generic_words[authors, word_ranks]
        random_generic_words = len(TOPIC_WORDS) + rng.integers(len(GENERIC_WORDS), size=count)
        indices = np.select(
            [quantiles < 0.3, quantiles < 0.76, quantiles < 0.92],
            [preferred_topic_words, random_topic_words, preferred_generic_words],
            random_generic_words,
        )
        return gather_strings(_WORDS, indices)

    def sample_sentence(word_count: int) -> pl.Expr:
        text = sample_strings(rng, vocabulary.SENTENCE_PREFIXES, count) + sample_word()
        for _ in range(word_count - 1):
            text = text + sample_strings(rng, vocabulary.WORD_SEPARATORS, count) + sample_word()
        return _capitalise_text(pl.lit(text + sample_strings(rng, vocabulary.SENTENCE_SUFFIXES, count)))

    hours = 24 * rng.integers(_DAY_COUNT, size=count) + rng.normal(preferences.peak_hour[authors], 2) % 24
    microseconds = (_START_TIMESTAMP + (hours * 3600).astype(np.int64)) * 10**6
    vectors = preferences.image_centroids[authors, topic_ranks] + rng.normal(0, 0.4, (count, VECTOR_LENGTH))
    tags = [
        pl.when(sample_mask(rng, 0.6, count)).then(gather_strings(TOPICS, topics)).alias("topic"),
        pl.when(sample_mask(rng, 0.3, count)).then(sample_word()).alias("word"),
    ]
    return pl.select(
        author=pl.Series(authors, dtype=POSTS_SCHEMA["author"]),
        time=pl.Series(microseconds).cast(POSTS_SCHEMA["time"]),
        text=sample_sentence(4) + " " + sample_sentence(4) + " " + sample_sentence(3),
        tags=pl.concat_list(tags).list.drop_nulls(),
        topic=pl.Series(topics),
        vector=pl.when(sample_mask(rng, 0.15, count)).then(
            pl.Series(vectors.round(3)).cast(VECTORS_SCHEMA["vector"])
        ),
    ).sort("author", "time", maintain_order=True)


def _capitalise_text(text: pl.Expr) -> pl.Expr:
    return text.str.head(1).str.to_uppercase() + text.str.slice(1)
