"""The GrosToT baseline: each post has a group and a topic, and each pair of them has a time distribution."""

import numpy as np
from numba import njit

from linkage.analyses.communities.lda import TopicModel, sample_categorical
from linkage.analyses.communities.louvain import UNASSIGNED, relabel_by_size
from linkage.analyses.communities.preprocessing import Corpus
from linkage.utils.arrays import Array, build_count_matrix

_SWEEP_COUNT = 200
_BURN_IN_SWEEP_COUNT = 100
_PRIOR = 0.1


def fit_grostot(
    corpus: Corpus, topic_model: TopicModel, is_held_out: Array, group_count: int, seed: int
) -> Array:
    """Return each user's most probable group. The word distributions are fixed at those of `topic_model`."""
    rng = np.random.default_rng(seed)
    users = corpus.posts["user"].to_numpy().astype(np.int64)[~is_held_out]
    intervals = corpus.posts["interval"].to_numpy().astype(np.int64)[~is_held_out]
    post_words = topic_model.post_words[np.flatnonzero(~is_held_out)]
    log_likelihoods = post_words @ np.log(topic_model.word_probabilities.T)
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)).astype(np.float32)

    groups = rng.integers(group_count, size=len(users))
    topics = likelihoods.argmax(axis=1)
    user_groups = build_count_matrix(users, groups, group_count)
    interval_group_topics = np.zeros((corpus.interval_count, group_count, likelihoods.shape[1]), np.float32)
    np.add.at(interval_group_topics, (intervals, groups, topics), 1)
    group_topics = interval_group_topics.sum(axis=0)
    posterior_counts = np.zeros_like(user_groups)
    for sweep in range(_SWEEP_COUNT):
        _run_gibbs_sweep(
            users,
            intervals,
            groups,
            topics,
            likelihoods,
            user_groups,
            interval_group_topics,
            group_topics,
            group_topics.sum(axis=1),
            rng.random((len(users), 2)),
        )
        if sweep >= _BURN_IN_SWEEP_COUNT:
            posterior_counts += user_groups

    labels = np.full(len(corpus.keys), UNASSIGNED)
    active_users = np.unique(users)
    labels[active_users] = relabel_by_size(posterior_counts[active_users].argmax(axis=1))
    return labels


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _run_gibbs_sweep(
    users: Array,
    intervals: Array,
    groups: Array,
    topics: Array,
    likelihoods: Array,
    user_groups: Array,
    interval_group_topics: Array,
    group_topics: Array,
    group_totals: Array,
    uniforms: Array,
) -> None:
    """Resample each post's group given its topic, then its topic given its group, and update the counts."""
    interval_count, group_count, topic_count = interval_group_topics.shape
    group_weights = np.empty(group_count, np.float32)
    topic_weights = np.empty(topic_count, np.float32)
    for post in range(len(users)):
        user_counts = user_groups[users[post]]
        interval_counts = interval_group_topics[intervals[post]]
        _add_post(user_counts, interval_counts, group_topics, group_totals, groups[post], topics[post], -1)

        topic = topics[post]
        for group in range(group_count):
            count = group_topics[group, topic]
            topic_probability = (count + _PRIOR) / (group_totals[group] + topic_count * _PRIOR)
            time_probability = (interval_counts[group, topic] + _PRIOR) / (count + interval_count * _PRIOR)
            group_weights[group] = (user_counts[group] + _PRIOR) * topic_probability * time_probability
        groups[post] = sample_categorical(group_weights, uniforms[post, 0])

        group = groups[post]
        for topic in range(topic_count):
            count = group_topics[group, topic]
            time_probability = (interval_counts[group, topic] + _PRIOR) / (count + interval_count * _PRIOR)
            topic_weights[topic] = (count + _PRIOR) * time_probability * likelihoods[post, topic]
        topics[post] = sample_categorical(topic_weights, uniforms[post, 1])

        _add_post(user_counts, interval_counts, group_topics, group_totals, groups[post], topics[post], 1)


@njit(inline="always")
def _add_post(
    user_counts: Array,
    interval_counts: Array,
    group_topics: Array,
    group_totals: Array,
    group: int,
    topic: int,
    increment: int,
) -> None:
    user_counts[group] += increment
    interval_counts[group, topic] += increment
    group_topics[group, topic] += increment
    group_totals[group] += increment
