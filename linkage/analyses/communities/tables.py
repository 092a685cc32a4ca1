"""Build the tables and charts of the "communities" analysis."""

from contextlib import suppress

import numpy as np
import polars as pl

from linkage.analyses.base import AnalysisContext
from linkage.analyses.communities.detection import DetectionResult, detect_communities
from linkage.analyses.communities.evaluation import CommunityEvaluator
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.results import AnalysisTable, Chart
from linkage.dataset import KEY_DTYPE
from linkage.exceptions import InputError
from linkage.signals.graph.matrices import build_adjacency_matrix, extract_submatrix
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.progress import ProgressCallback

MAX_TIMELINE_COMMUNITIES = 40
MAX_TIMELINE_TOPICS = 10
MAX_SUMMARY_WORDS = 10
_TIMELINE_SCHEMA = {"community": pl.Int64, "topic": pl.String, "day": pl.String, "interest": pl.Float64}
_SUMMARY_SCHEMA = {"community": pl.Int64, "members": pl.Int64, "busiest from": pl.String, "words": pl.String}
_TASK_LABELS = {"MRR": "recommendation (MRR)", "F": "prediction (F)", "aNCCG": "selection (aNCCG)"}

CHARTS = [
    Chart(
        kind="heat",
        table="timeline",
        title="Topics over time",
        reading=(
            "A row is one of its main topics. "
            "The stronger the colour, the more its members posted on it then."
        ),
        x="day",
        y="topic",
        series="community",
        shade="interest",
    ),
    Chart(
        kind="points",
        table="map",
        title="Map of the embedding",
        reading=(
            "A dot is a person, on the embedding's two main axes. Those who share regions lie close together."
        ),
        x="x",
        y="y",
        series="community",
    ),
    Chart(
        kind="bars",
        table="tasks",
        title="The three tasks",
        reading=(
            "How well communities recommend articles, predict their posters, and gather those. "
            "Higher is better."
        ),
        x="task",
        y="score",
        series="method",
    ),
]


def build_community_tables(detection: DetectionResult, side: str) -> dict[str, AnalysisTable]:
    """Return the tables "summary", "communities", "timeline" and "map"."""
    is_member = detection.labels >= 0
    keys = pl.Series(detection.corpus.keys, dtype=KEY_DTYPE)
    members = pl.DataFrame({"id": keys, "community": detection.labels}).filter(is_member)
    coordinates = pl.DataFrame(_project_to_2d(detection.vectors[is_member]), ["x", "y"], orient="row")
    summary, timeline = _summarize_communities(detection)
    return {
        "summary": AnalysisTable(
            "Communities", "Each community's number links to its members.", summary, opens="communities"
        ),
        "communities": AnalysisTable(
            "Members", "Those in no community are left out.", members, {"id": side}, is_shown=False
        ),
        "timeline": AnalysisTable(
            "Topics over time", "Mean interest of the members.", timeline, is_shown=False
        ),
        "map": AnalysisTable(
            "Map",
            "Principal components of the embedding.",
            members.hstack(coordinates),
            {"id": side},
            is_shown=False,
        ),
    }


def build_comparison_tables(
    detection: DetectionResult, partitions: dict[str, Array], seed: int
) -> dict[str, AnalysisTable]:
    """Return the table "methods" for `partitions`, and the table "tasks" if there is a gold standard."""
    methods = pl.DataFrame(
        {"method": method, "communities": int(labels.max()) + 1} for method, labels in partitions.items()
    )
    if detection.gold is None:
        return {
            "methods": AnalysisTable(
                "Comparison with the baselines", "There is no gold to judge them by.", methods
            )
        }
    evaluator = CommunityEvaluator(
        detection.gold, detection.topic_model, detection.interests, detection.is_held_out, seed
    )
    methods = methods.hstack(pl.DataFrame(map(evaluator.evaluate_partition, partitions.values())))
    scores = methods.cast({"aNCCG": pl.Float64}).rename(_TASK_LABELS)
    scores = scores.unpivot(
        [*_TASK_LABELS.values()], index="method", variable_name="task", value_name="score"
    )
    hold_out_note = (
        "For this table, each method was fitted again without those posts."
        if detection.is_held_out.any()
        else "Those posts also shaped the communities."
    )
    caption = (
        f"Gold: {evaluator.triples.height:,} postings of {len(evaluator.article_vectors):,} "
        f"{detection.gold.article_column}. {hold_out_note}"
    )
    return {
        "methods": AnalysisTable("Comparison with the baselines", caption, methods),
        "tasks": AnalysisTable("The three tasks", caption, scores, is_shown=False),
    }


def build_partition_table(keys: Array, partitions: dict[str, Array], side: str) -> AnalysisTable:
    """Return the community of each of `keys` under each method in `partitions`."""
    frame = pl.DataFrame({"id": pl.Series(keys, dtype=KEY_DTYPE), **partitions})
    return AnalysisTable("Every method's communities", "-1 is none.", frame, {"id": side}, is_shown=False)


def build_carry_over_table(
    context: AnalysisContext,
    detection: DetectionResult,
    parameters: CommunityParameters,
    progress: ProgressCallback,
) -> AnalysisTable | None:
    """Return how often pairs that are related on the opposite network share a community in `detection`.

    The result is None if no pair of linked community members is related there.
    """
    links = context.links
    opposite_network = context.opposite_network
    labels = detection.get_labels_by_key(len(context.network))[links[context.side].to_numpy()]
    opposite_keys = links[context.opposite_side].to_numpy()[labels >= 0]
    labels = labels[labels >= 0]
    if len(opposite_keys) < 2:
        return None
    followers, followees = extract_submatrix(
        build_adjacency_matrix(opposite_network), opposite_keys
    ).nonzero()
    agreement_count = int((labels[followers] == labels[followees]).sum())
    relations = [("follow there", len(followers), agreement_count, labels)]
    # `build_corpus` raises InputError if the opposite network has too few dated posts.
    with suppress(InputError):
        opposite_detection = detect_communities(opposite_network, parameters, progress)
        opposite_labels = opposite_detection.get_labels_by_key(len(opposite_network))[opposite_keys]
        is_assigned = opposite_labels >= 0
        joint_labels = opposite_labels * (labels.max() + 1) + labels
        pair_count = _count_same_label_pairs(opposite_labels[is_assigned])
        agreement_count = _count_same_label_pairs(joint_labels[is_assigned])
        relations.append(("share a community there", pair_count, agreement_count, labels[is_assigned]))
    rows = [
        {
            "pairs that": relation,
            "pairs": pair_count,
            "share a community here": agreement_count / pair_count,
            "by chance": _compute_expected_agreement(population_labels),
        }
        for relation, pair_count, agreement_count, population_labels in relations
        if pair_count
    ]
    if not rows:
        return None
    caption = f"Among {len(labels):,} linked people in a community. Compare the rate with chance."
    return AnalysisTable("Carrying over to the other network", caption, pl.DataFrame(rows))


def _count_same_label_pairs(labels: Array) -> int:
    sizes = np.unique(labels, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum() // 2)


def _compute_expected_agreement(labels: Array) -> float:
    """Return the probability that two distinct random entries of `labels` are equal."""
    return _count_same_label_pairs(labels) / max(len(labels) * (len(labels) - 1) // 2, 1)


def _project_to_2d(vectors: Array) -> Array:
    """Return the first two principal components of the normalized `vectors`."""
    if not len(vectors):
        return np.zeros((0, 2))
    unit_vectors = normalize_rows(vectors)
    centred = unit_vectors - unit_vectors.mean(axis=0)
    # The eigenvalues are in ascending order.
    components = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    return (centred @ components).astype(float).round(4)


def _summarize_communities(detection: DetectionResult) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows of the tables "summary" and "timeline"."""
    corpus = detection.corpus
    topic_model = detection.topic_model
    labels = detection.labels
    total_interests = detection.interests.sum_by_community(labels)
    post_labels = labels[corpus.posts["user"].to_numpy()]
    corpus_frequencies = topic_model.post_words.sum(axis=0) / topic_model.post_words.sum()
    summary = []
    timeline = []
    for community, size in enumerate(np.bincount(labels[labels >= 0]).tolist()):
        start = community * corpus.interval_count
        interests = total_interests[start : start + corpus.interval_count].toarray() / size
        word_counts = topic_model.post_words[np.flatnonzero(post_labels == community)].sum(axis=0)
        words = [topic_model.vocabulary[word] for word in _select_keywords(word_counts, corpus_frequencies)]
        busiest_interval = int(interests.sum(axis=1).argmax())
        summary.append((community, size, corpus.format_interval(busiest_interval), ", ".join(words)))
        if community >= MAX_TIMELINE_COMMUNITIES:
            continue
        for topic in np.argsort(-interests.sum(axis=0))[:MAX_TIMELINE_TOPICS]:
            topic_label = topic_model.format_topic(topic)
            timeline += [
                (community, topic_label, corpus.format_interval(interval), round(interest, 5))
                for interval, interest in enumerate(interests[:, topic].tolist())
                if interest
            ]
    return (
        pl.DataFrame(summary, _SUMMARY_SCHEMA, orient="row"),
        pl.DataFrame(timeline, _TIMELINE_SCHEMA, orient="row"),
    )


def _select_keywords(word_counts: Array, corpus_frequencies: Array) -> list[int]:
    """Return the words that are frequent in `word_counts`, both absolutely and relative to the corpus."""
    lift = word_counts / word_counts.sum() / corpus_frequencies
    scores = word_counts * np.log(np.maximum(lift, 1.001))
    return [word for word in np.argsort(-scores, kind="stable")[:MAX_SUMMARY_WORDS] if word_counts[word]]
