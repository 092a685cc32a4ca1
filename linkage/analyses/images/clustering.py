"""Cluster images with k-means, and represent each user by the cluster counts of their images."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from linkage.analyses.images.embeddings import ImageEmbeddings
from linkage.utils.arrays import Array, build_count_matrix, compute_row_products, normalize_rows

MAX_DEFAULT_CLUSTER_COUNT = 500


@dataclass(frozen=True)
class ImageClustering:
    # For each image: its cluster, and the dot product of its vector and that cluster's centroid.
    labels: Array
    centroid_similarities: Array
    # One unit vector for each user, so that the dot product of two rows is their cosine similarity.
    profiles: Array


def cluster_images(vectors: Array, images: ImageEmbeddings, cluster_count: int, seed: int) -> ImageClustering:
    """Cluster `vectors`, which has one row for each of `images`. A `cluster_count` of 0 is automatic."""
    default_count = min(MAX_DEFAULT_CLUSTER_COUNT, round(len(vectors) ** 0.5))
    cluster_count = min(cluster_count or default_count, len(vectors))
    kmeans = MiniBatchKMeans(cluster_count, batch_size=2048, n_init=1, max_iter=10, random_state=seed)
    labels = kmeans.fit(vectors).labels_
    rows = np.arange(len(vectors), dtype=np.int32)
    return ImageClustering(
        labels=labels,
        centroid_similarities=compute_row_products(vectors, kmeans.cluster_centers_, rows, labels),
        profiles=build_profiles(images.users, labels, (len(images.keys), cluster_count)),
    )


def build_profiles(users: Array, labels: Array, shape: tuple[int, int]) -> Array:
    """Return the normalized counts of the pairs `users[i]`, `labels[i]`, of `shape` (users, clusters)."""
    user_count, cluster_count = shape
    return normalize_rows(build_count_matrix(users, labels, cluster_count, user_count))
