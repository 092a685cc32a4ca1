"""Build the cluster table, the recommendation table and the charts of the "images" analysis."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.analyses.images.clustering import ImageClustering
from linkage.analyses.images.embeddings import ImageEmbeddings
from linkage.analyses.images.evaluation import ImageEvaluation
from linkage.analyses.images.parameters import ImageParameters
from linkage.analyses.recommendation import (
    ACCURACY_CHARTS,
    Recommendations,
    build_recommendation_frame,
    iter_batches,
    select_top_k,
)
from linkage.analyses.results import AnalysisTable, Chart
from linkage.signals.graph.matrices import get_entries
from linkage.utils.arrays import Array

# The similarities of a user with fewer images are flagged as unreliable.
MIN_RELIABLE_IMAGE_COUNT = 5
IMAGES_PER_CLUSTER = 14
LABELS_PER_PAIR = 3
_PAIRS_PER_BATCH = 5000

CHARTS = [
    Chart(
        kind="lines",
        table="cdf",
        title="Similarity of pairs",
        reading=(
            "The share of pairs that are at most so alike. "
            "The wider the gap, the more the images tell of ties."
        ),
        x="similarity",
        y="cumulative share",
        series="pairs",
    ),
    Chart(
        kind="lines",
        table="probability",
        title="P(connected | similarity)",
        reading=(
            "Both curves were fitted on training users. A good fit follows the test users' observed rate."
        ),
        x="similarity",
        y="probability",
        series="curve",
    ),
    *ACCURACY_CHARTS,
]


def build_cluster_table(images: ImageEmbeddings, clustering: ImageClustering) -> AnalysisTable:
    """Return each cluster's size and the images nearest to its centroid, largest cluster first."""
    clusters = (
        _sort_by_centroid_similarity(images, clustering)
        .group_by("label")
        .agg(
            images=pl.len(),
            people=pl.col("user").n_unique(),
            pictures=pl.col("image").drop_nulls().unique(maintain_order=True).head(IMAGES_PER_CLUSTER),
        )
        .sort("images", "label", descending=[True, False])
    )
    if not images.names.count():
        return AnalysisTable(
            "Labels", "The vectors came with no pictures to show.", clusters.drop("pictures")
        )
    return AnalysisTable(
        "Labels", "Each cluster's most typical posted images.", clusters, pictures=("pictures",)
    )


def build_reason_table(
    images: ImageEmbeddings,
    evaluation: ImageEvaluation,
    ties: csr_array,
    query_users: Array,
    parameters: ImageParameters,
) -> AnalysisTable:
    """Return the most similar users for each of `query_users`, with the clusters that make them similar."""
    rng = np.random.default_rng(parameters.seed)
    profiles = evaluation.clustering.profiles
    recommendations = Recommendations.from_batches(
        select_top_k(batch, profiles[batch] @ profiles.T, parameters.top_k, rng)
        for batch in iter_batches(query_users, len(profiles))
    )
    users, recommended, scores = recommendations.to_triples(parameters.top_k)
    has_few_images = np.bincount(images.users) < MIN_RELIABLE_IMAGE_COUNT
    frame = build_recommendation_frame(images.keys, users, recommended, scores.clip(0, 1))
    if evaluation.calibrator:
        frame = frame.with_columns(probability=evaluation.calibrator(scores))
    frame = frame.with_columns(
        pl.Series("connected", get_entries(ties, users, recommended) > 0),
        pl.Series("few images", has_few_images[users] | has_few_images[recommended]),
        *_explain_similarities(images, evaluation.clustering, users, recommended),
    )
    return AnalysisTable(
        "Recommendations, and why",
        "The score is the cosine of their labels. The labels that add most to it come first.",
        frame,
        identities={"id": parameters.side, "recommended": parameters.side},
        pictures=tuple(column for column in frame.columns if column.endswith("pictures")),
    )


def _sort_by_centroid_similarity(images: ImageEmbeddings, clustering: ImageClustering) -> pl.DataFrame:
    """Return the `user`, `label` and `image` name of all `images`, the nearest to its centroid first."""
    columns = {"user": images.users, "label": clustering.labels.astype(np.int64), "image": images.names}
    return pl.DataFrame(columns)[np.argsort(-clustering.centroid_similarities, kind="stable")]


def _explain_similarities(
    images: ImageEmbeddings, clustering: ImageClustering, users: Array, recommended: Array
) -> pl.DataFrame:
    """Return the labels that contribute most to each pair's similarity, and both users' example images."""
    frames = []
    # At least one batch, so that the result has its columns even if there is no pair.
    for start in range(0, max(len(users), 1), _PAIRS_PER_BATCH):
        batch = slice(start, start + _PAIRS_PER_BATCH)
        contributions = clustering.profiles[users[batch]] * clustering.profiles[recommended[batch]]
        top_labels = np.argsort(-contributions, axis=1)[:, :LABELS_PER_PAIR]
        rows, ranks = np.nonzero(np.take_along_axis(contributions, top_labels, 1))
        frames.append(pl.DataFrame({"pair": start + rows, "label": top_labels[rows, ranks]}))
    pair_labels = pl.concat(frames)

    examples = _sort_by_centroid_similarity(images, clustering).drop_nulls()
    examples = examples.unique(["user", "label"], keep="first")
    if examples.height:
        for column, owners in (("pictures", users), ("their pictures", recommended)):
            pair_labels = (
                pair_labels.with_columns(user=owners[pair_labels["pair"].to_numpy()].astype(np.int64))
                .join(
                    examples.rename({"image": column}),
                    on=["user", "label"],
                    how="left",
                    maintain_order="left",
                )
                .drop("user")
            )
    return (
        pair_labels.group_by("pair", maintain_order=True)
        .agg(pl.col("label").cast(pl.String).str.join(", ").alias("labels"), pl.exclude("label").drop_nulls())
        .drop("pair")
    )
