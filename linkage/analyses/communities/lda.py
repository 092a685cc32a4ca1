"""Fit topics by latent Dirichlet allocation, and compute each user's interest in them over time."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numba import njit
from scipy.sparse import csr_array

from linkage.analyses.communities.preprocessing import Corpus
from linkage.utils.arrays import Array, build_count_matrix
from linkage.utils.progress import ProgressCallback
from linkage.utils.sparse import sum_by_group

# A topic with a smaller proportion of a document is dropped.
MIN_INTEREST = 0.1
_SWEEP_COUNT = 150
# The topics of a post are averaged over this many final sweeps.
_AVERAGED_SWEEP_COUNT = 10
# Small, because one user's short posts in one interval cover few topics.
_DOCUMENT_PRIOR = 0.02
_WORD_PRIOR = 0.05
_WORDS_PER_TOPIC_LABEL = 4


@dataclass(frozen=True)
class TopicModel:
    vocabulary: list[str]
    # Token counts, of shape (posts, words) and (posts, topics).
    post_words: csr_array
    post_topics: Array
    # P(word | topic), of shape (topics, words).
    word_probabilities: Array

    def format_topic(self, topic: int) -> str:
        """Return a label of the number of `topic` and its most probable words."""
        top_words = np.argsort(-self.word_probabilities[topic], kind="stable")[:_WORDS_PER_TOPIC_LABEL]
        return f"{topic}: {' '.join(self.vocabulary[word] for word in top_words)}"


@dataclass(frozen=True)
class InterestTensor:
    """A sparse tensor of shape (users, topics, intervals), in coordinate format."""

    shape: tuple[int, int, int]
    users: Array
    topics: Array
    intervals: Array
    values: Array

    def to_time_series(self) -> csr_array:
        """Return a matrix with one row for each user and one column for each interval and topic."""
        user_count, topic_count, interval_count = self.shape
        columns = self.intervals * topic_count + self.topics
        return csr_array((self.values, (self.users, columns)), (user_count, interval_count * topic_count))

    def sum_over_time(self) -> csr_array:
        """Return the total interests, of shape (users, topics)."""
        return csr_array((self.values, (self.users, self.topics)), self.shape[:2])

    def sum_by_community(self, labels: Array) -> csr_array:
        """Return the members' total interest by topic, in row `community * interval_count + interval`."""
        _, topic_count, interval_count = self.shape
        is_member = labels[self.users] >= 0
        rows = (labels[self.users] * interval_count + self.intervals)[is_member]
        shape = ((labels.max() + 1) * interval_count, topic_count)
        return csr_array((self.values[is_member], (rows, self.topics[is_member])), shape)


def fit_topic_model(
    corpus: Corpus, is_held_out: Array, topic_count: int, seed: int, progress: ProgressCallback
) -> TopicModel:
    """Fit `topic_count` topics to `corpus` by collapsed Gibbs sampling.

    A document is one user's posts in one interval. A post in `is_held_out` is a separate document, so
    that it does not influence the topics of its author's other posts.
    """
    tokens = corpus.posts.select("words").with_row_index("post").explode("words")
    vocabulary = tokens["words"].unique().sort()
    posts = tokens["post"].to_numpy().astype(np.int32)
    words = tokens["words"].cast(pl.Enum(vocabulary)).to_physical().to_numpy().astype(np.int32)
    document_ids = np.where(is_held_out, -1 - np.arange(len(is_held_out)), _get_document_ids(corpus))
    documents = np.unique(document_ids, return_inverse=True)[1][posts].astype(np.int32)

    rng = np.random.default_rng(seed)
    topics = rng.integers(topic_count, size=len(words), dtype=np.int32)
    document_topics = build_count_matrix(documents, topics, topic_count)
    word_topics = build_count_matrix(words, topics, topic_count)
    post_topics = np.zeros((corpus.posts.height, topic_count), np.float32)
    for sweep in range(_SWEEP_COUNT):
        progress(sweep / _SWEEP_COUNT, "Finding topics")
        topic_totals = word_topics.sum(axis=0)
        uniforms = rng.random(len(words))
        _run_gibbs_sweep(documents, words, topics, document_topics, word_topics, topic_totals, uniforms)
        if sweep >= _SWEEP_COUNT - _AVERAGED_SWEEP_COUNT:
            np.add.at(post_topics, (posts, topics), np.float32(1 / _AVERAGED_SWEEP_COUNT))
    smoothed_counts = word_topics.T + _WORD_PRIOR
    return TopicModel(
        vocabulary=vocabulary.to_list(),
        post_words=csr_array((np.ones(len(words), np.float32), (posts, words))),
        post_topics=post_topics,
        word_probabilities=smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True),
    )


def compute_interests(corpus: Corpus, topic_model: TopicModel, is_held_out: Array) -> InterestTensor:
    """Return the topic proportions of each user in each interval, without the posts in `is_held_out`."""
    document_ids, documents = np.unique(_get_document_ids(corpus)[~is_held_out], return_inverse=True)
    counts = sum_by_group(topic_model.post_topics[~is_held_out], documents, len(document_ids))
    proportions = counts / counts.sum(axis=1, keepdims=True)
    rows, topics = np.nonzero(proportions >= MIN_INTEREST)
    users, intervals = np.divmod(document_ids[rows], corpus.interval_count)
    shape = (len(corpus.keys), proportions.shape[1], corpus.interval_count)
    return InterestTensor(shape, users, topics, intervals, proportions[rows, topics])


def _get_document_ids(corpus: Corpus) -> Array:
    """Return `user * interval_count + interval` for each post."""
    users = corpus.posts["user"].to_numpy().astype(np.int64)
    return users * corpus.interval_count + corpus.posts["interval"].to_numpy()


@njit(nogil=True, cache=True, inline="always")
def sample_categorical(weights: Array, uniform: float) -> int:
    """Sample an index in proportion to `weights`, using `uniform`, a random number in [0, 1)."""
    remainder = uniform * weights.sum()
    for index in range(len(weights) - 1):
        remainder -= weights[index]
        if remainder < 0:
            return index
    return len(weights) - 1


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _run_gibbs_sweep(
    documents: Array,
    words: Array,
    topics: Array,
    document_topics: Array,
    word_topics: Array,
    topic_totals: Array,
    uniforms: Array,
) -> None:
    """Resample the topic of every token, updating `topics` and the three count arrays in place."""
    weights = np.empty(len(topic_totals), np.float32)
    alpha = np.float32(_DOCUMENT_PRIOR)
    beta = np.float32(_WORD_PRIOR)
    beta_sum = np.float32(_WORD_PRIOR * len(word_topics))
    for token in range(len(words)):
        document_counts = document_topics[documents[token]]
        word_counts = word_topics[words[token]]
        document_counts[topics[token]] -= 1
        word_counts[topics[token]] -= 1
        topic_totals[topics[token]] -= 1

        for topic in range(len(topic_totals)):
            weights[topic] = (
                (document_counts[topic] + alpha)
                * (word_counts[topic] + beta)
                / (topic_totals[topic] + beta_sum)
            )
        topics[token] = sample_categorical(weights, uniforms[token])

        document_counts[topics[token]] += 1
        word_counts[topics[token]] += 1
        topic_totals[topics[token]] += 1
