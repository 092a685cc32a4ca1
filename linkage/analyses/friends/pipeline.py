"""Run the "friends" analysis."""

import numpy as np

from linkage.analyses.base import AnalysisContext
from linkage.analyses.friends.features import LinkedUserFeatures
from linkage.analyses.friends.parameters import FriendParameters
from linkage.analyses.friends.random_walk import RANDOM_WALK, FriendRecommender
from linkage.analyses.friends.tables import (
    CHARTS,
    HEADLINE_CUTOFF,
    build_alpha_table,
    build_cost_table,
    build_reason_table,
    build_tie_tables,
)
from linkage.analyses.recommendation import build_recommendation_table, compute_accuracy, sample_users
from linkage.analyses.results import AnalysisTable, Findings
from linkage.exceptions import InputError
from linkage.utils.progress import scale_progress

CUTOFFS = (5, HEADLINE_CUTOFF, 20)


def run_pipeline(context: AnalysisContext, parameters: FriendParameters) -> Findings:
    """Recommend friends from `context.network`, and evaluate them on the ties of the opposite network."""
    links = context.links
    if links.height < 2:
        raise InputError(f"Friend transfer needs at least 2 one-to-one links, got {links.height}.")
    opposite_side = context.opposite_side
    context.progress(0, "Comparing the linked users")
    features = LinkedUserFeatures.from_network(context.network, links[context.side].to_numpy())
    opposite_features = LinkedUserFeatures.from_network(
        context.opposite_network, links[opposite_side].to_numpy()
    )
    recommender = FriendRecommender(features, parameters)
    users = sample_users(np.arange(len(features)), parameters.most_people, parameters.seed)
    by_method = recommender.recommend_by_method(
        users, max(parameters.top_k, *CUTOFFS), scale_progress(context.progress, 0.1, 0.6)
    )

    accuracy = compute_accuracy(by_method, opposite_features.ties, CUTOFFS)
    reasons = build_reason_table(context, recommender, by_method[RANDOM_WALK], features, opposite_features)
    evaluated_count = np.count_nonzero(np.diff(opposite_features.ties.indptr)[users])
    caption = (
        f"Over the {evaluated_count:,} people who follow a linked person on the {opposite_side} network."
    )
    tables = {
        **build_tie_tables(context, features, opposite_features, parameters.seed),
        "accuracy": AnalysisTable("The walk compared with its baselines", caption, accuracy),
        "alpha": build_alpha_table(
            recommender, opposite_features, scale_progress(context.progress, 0.6, 0.9)
        ),
    }
    if context.predicted_links is not None and context.true_links.height > 1:
        context.progress(0.9, "Comparing with the truth")
        tables["cost"] = build_cost_table(context, parameters)
    tables["reasons"] = reasons
    tables["recommendations"] = build_recommendation_table(reasons.frame, context.side)

    precisions = dict(accuracy.filter(k=HEADLINE_CUTOFF).select("method", "precision").iter_rows())
    walk_precision = precisions.pop(RANDOM_WALK)
    metrics = {
        "linked people": len(features),
        "transfer ratio": tables["transfer"].frame.filter(tie="any")["ratio"][0],
        f"precision@{HEADLINE_CUTOFF}": walk_precision,
        f"best baseline's precision@{HEADLINE_CUTOFF}": max(precisions.values()),
    }
    notes = []
    if len(users) < len(features):
        notes.append(f"Recommendations were made for a sample of {len(users):,} of the linked people.")
    if empty_count := np.count_nonzero(by_method[RANDOM_WALK].scores[:, 0] == 0):
        notes.append(f"People with no recommendation, since this network holds no evidence: {empty_count:,}.")
    if not evaluated_count:
        notes.append(
            f"No linked person follows another on the {opposite_side} network, so accuracy is unknown."
        )
    return Findings(metrics, tables, CHARTS, notes)
