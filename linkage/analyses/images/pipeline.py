"""Run the "images" analysis."""

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from linkage.analyses.base import AnalysisContext
from linkage.analyses.images.attribute_inference import get_attribute_values, infer_attribute
from linkage.analyses.images.clustering import cluster_images
from linkage.analyses.images.embeddings import load_embeddings
from linkage.analyses.images.evaluation import evaluate_clusterings
from linkage.analyses.images.parameters import ImageParameters
from linkage.analyses.images.tables import (
    CHARTS,
    MIN_RELIABLE_IMAGE_COUNT,
    build_cluster_table,
    build_reason_table,
)
from linkage.analyses.recommendation import build_recommendation_table, sample_users
from linkage.analyses.results import Findings
from linkage.signals.graph.matrices import build_adjacency_matrix, extract_submatrix
from linkage.utils.progress import scale_progress


# The matrix products are too small to gain from BLAS threads. ONNX Runtime has its own thread pool.
@threadpool_limits.wrap(limits=1)
def run_pipeline(context: AnalysisContext, parameters: ImageParameters) -> Findings:
    """Recommend users in `context.network` by image similarity, and evaluate the result on its ties."""
    network = context.network
    progress = context.progress
    images = load_embeddings(network, parameters.encoder, context.cache, scale_progress(progress, 0, 0.4))
    # Validated before the expensive steps.
    attribute_values = (
        get_attribute_values(network, parameters.attribute, images.keys) if parameters.attribute else None
    )
    progress(0.4, "Clustering the images")
    raw_clustering = cluster_images(images.vectors, images, parameters.labels, parameters.seed)
    directed_ties = extract_submatrix(build_adjacency_matrix(network), images.keys)
    ties = csr_array(directed_ties.maximum(directed_ties.T))
    evaluation = evaluate_clusterings(
        images, raw_clustering, ties, parameters, scale_progress(progress, 0.55, 0.85)
    )

    progress(0.85, "Recommending")
    profiles = evaluation.clustering.profiles
    users = sample_users(np.arange(len(profiles)), parameters.most_people, parameters.seed)
    reasons = build_reason_table(images, evaluation, ties, users, parameters)
    tables = {
        **evaluation.tables,
        "labels": build_cluster_table(images, evaluation.clustering),
        "reasons": reasons,
        "recommendations": build_recommendation_table(reasons.frame, context.side),
    }
    if attribute_values is not None:
        tables |= infer_attribute(
            attribute_values, profiles, users, images.keys, context.side, parameters.seed
        )
    metrics = {
        "images": len(images.users),
        "duplicates": images.is_duplicate.sum(),
        "people": len(profiles),
        "labels": profiles.shape[1],
        **evaluation.metrics,
    }
    notes = images.notes + evaluation.notes
    if unreliable_count := np.count_nonzero(np.bincount(images.users) < MIN_RELIABLE_IMAGE_COUNT):
        notes.append(
            f"People with under {MIN_RELIABLE_IMAGE_COUNT} images, whose similarities are unreliable: "
            f"{unreliable_count:,}."
        )
    if len(users) < len(profiles):
        notes.append(f"Recommendations were made for a sample of {len(users):,} people.")
    charts = [chart for chart in CHARTS if chart.table in tables]
    return Findings(metrics, tables, charts, notes)
