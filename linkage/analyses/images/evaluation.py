"""Select the raw features or the triplet head on validation users, and evaluate both on test users."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.analyses.images.calibration import (
    Calibrator,
    build_calibration_frame,
    compute_brier_score,
    fit_calibrators,
)
from linkage.analyses.images.clustering import ImageClustering, build_profiles, cluster_images
from linkage.analyses.images.embeddings import ImageEmbeddings
from linkage.analyses.images.pairs import TEST, build_cdf_frame, compute_separation, split_pairs
from linkage.analyses.images.parameters import ImageParameters
from linkage.analyses.images.triplet import compute_triplet_embeddings
from linkage.analyses.recommendation import (
    Recommendations,
    compute_accuracy,
    iter_batches,
    sample_users,
    select_top_k,
)
from linkage.analyses.results import AnalysisTable
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, scale_progress

RAW_FEATURES = "images"
TRIPLET_HEAD = "triplet head"
HEADLINE_CUTOFF = 5
MAX_CUTOFF = 10
MAX_TEST_USERS = 2000


@dataclass(frozen=True)
class ImageEvaluation:
    """The selected clustering and, if enough ties are known, its calibrator and test results."""

    clustering: ImageClustering
    notes: list[str]
    calibrator: Calibrator | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    tables: dict[str, AnalysisTable] = field(default_factory=dict)


def evaluate_clusterings(
    images: ImageEmbeddings,
    raw_clustering: ImageClustering,
    ties: csr_array,
    parameters: ImageParameters,
    progress: ProgressCallback,
) -> ImageEvaluation:
    """Select `raw_clustering` or that of a triplet head, calibrate it, and test how it predicts `ties`."""
    seed = parameters.seed
    folds, (training, validation, test) = split_pairs(ties, seed)
    if training is None or test is None:
        note = "Too few ties are known to judge by, so pairs are ranked with no probability."
        return ImageEvaluation(raw_clustering, [note])

    clusterings = {RAW_FEATURES: raw_clustering}
    selected = RAW_FEATURES
    notes = []
    if parameters.triplet and validation:
        vectors = compute_triplet_embeddings(images, training, seed, scale_progress(progress, 0, 0.6))
        clusterings[TRIPLET_HEAD] = cluster_images(vectors, images, parameters.labels, seed)
        selected = max(clusterings, key=lambda method: validation.compute_auc(clusterings[method].profiles))
        outcome = (
            "raised the AUC of validation people, and is used" if selected == TRIPLET_HEAD else "did not help"
        )
        notes.append(f"The triplet head, a linear layer on frozen features, {outcome}.")
    elif parameters.triplet:
        notes.append("Too few ties are known to validate a triplet head, so none was trained.")
    clustering = clusterings[selected]

    progress(0.8, "Evaluating on test users")
    profiles_by_method = {method: clusterings[method].profiles for method in clusterings}
    if images.is_duplicate.any():
        is_unique = ~images.is_duplicate
        profiles_by_method["without duplicates"] = build_profiles(
            images.users[is_unique], clustering.labels[is_unique], clustering.profiles.shape
        )
    test_users = sample_users(np.flatnonzero(folds == TEST), MAX_TEST_USERS, seed)
    by_method = _recommend_by_method(profiles_by_method, ties, test_users, seed)
    accuracy = compute_accuracy(by_method, ties, range(1, MAX_CUTOFF + 1))
    separations = pl.DataFrame(
        {"method": method, **compute_separation(test, profiles)}
        for method, profiles in profiles_by_method.items()
    )
    summary = accuracy.filter(k=HEADLINE_CUTOFF).drop("k")
    summary = summary.join(separations, on="method", how="left", maintain_order="left")

    calibrators = fit_calibrators(training, clustering.profiles)
    selection_pairs = validation or training
    selection_similarities = selection_pairs.compute_similarities(clustering.profiles)
    calibrator_name = min(
        calibrators,
        key=lambda name: compute_brier_score(selection_pairs, calibrators[name](selection_similarities)),
    )
    calibrator = calibrators[calibrator_name]
    notes.append(f"Probabilities come from the {calibrator_name} curve, which fitted better.")

    similarities = test.compute_similarities(clustering.profiles)
    selected_row = summary.filter(method=selected).row(0, named=True)
    metrics = {
        "AUC": selected_row["AUC"],
        f"precision@{HEADLINE_CUTOFF}": selected_row["precision"],
        "Brier score": compute_brier_score(test, calibrator(similarities)),
        "Brier score of the prior alone": compute_brier_score(test, training.prior),
    }
    caption = (
        f"At {HEADLINE_CUTOFF}, for {len(test_users):,} test people. "
        "Friends-of-friends sees every tie but the one in question."
    )
    tables = {
        "methods": AnalysisTable("Comparison with the baselines", caption, summary),
        "accuracy": _build_chart_table("Accuracy at each k", accuracy),
        "cdf": _build_chart_table("Similarity of pairs", build_cdf_frame(test, similarities)),
        "probability": _build_chart_table(
            "P(connected | similarity)", build_calibration_frame(test, similarities, calibrators)
        ),
    }
    return ImageEvaluation(clustering, notes, calibrator, metrics, tables)


def _build_chart_table(title: str, frame: pl.DataFrame) -> AnalysisTable:
    return AnalysisTable(title, "On test people.", frame, is_shown=False)


def _recommend_by_method(
    profiles_by_method: dict[str, Array], ties: csr_array, users: Array, seed: int
) -> dict[str, Recommendations]:
    """Return recommendations for `users` from each of `profiles_by_method` and from the two baselines."""
    rng = np.random.default_rng(seed)
    batches = defaultdict(list)
    for batch in iter_batches(users, ties.shape[0]):
        scores = {method: profiles[batch] @ profiles.T for method, profiles in profiles_by_method.items()}
        scores["friends-of-friends"] = (ties[batch] @ ties).toarray()
        scores["random"] = np.ones_like(scores[RAW_FEATURES])
        for method, method_scores in scores.items():
            batches[method].append(select_top_k(batch, method_scores, MAX_CUTOFF, rng))
    return {method: Recommendations.from_batches(results) for method, results in batches.items()}
