"""Build the tables and charts of the "friends" analysis.

`features` describes the linked users on the analysed network, and `opposite_features` describes the same
users, in the same order, on the opposite network.
"""

from typing import Any

import numpy as np
import polars as pl

from linkage.analyses.base import AnalysisContext
from linkage.analyses.friends.features import LinkedUserFeatures
from linkage.analyses.friends.parameters import FriendParameters
from linkage.analyses.friends.random_walk import RANDOM_WALK, FriendRecommender
from linkage.analyses.recommendation import (
    ACCURACY_CHARTS,
    Recommendations,
    build_recommendation_frame,
    compute_metrics,
    find_hits,
    sample_users,
)
from linkage.analyses.results import AnalysisTable, Chart
from linkage.dataset import KEY_DTYPE, SIDES
from linkage.signals.graph.matrices import build_adjacency_matrix, get_entries, sample_non_edges
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback

HEADLINE_CUTOFF = 10
SWEEP_ALPHAS = (0.1, 0.3, 0.5, 0.7, 0.9)
MAX_SWEEP_USERS = 500
NON_EDGE_SAMPLE_SIZE = 100_000

CHARTS = [
    Chart(
        kind="bars",
        table="transfer",
        title="Ties that carry over",
        reading="Each bar is the fraction of pairs with that tie who also follow on the other network.",
        x="tie",
        y="ratio",
        series="direction",
    ),
    Chart(
        kind="lines",
        table="alpha",
        title="The walk as alpha varies",
        reading=(
            f"At {HEADLINE_CUTOFF}, for up to {MAX_SWEEP_USERS} people. "
            "A flat line means that alpha hardly matters."
        ),
        x="alpha",
        y="value",
        series="measure",
    ),
    *ACCURACY_CHARTS,
]


def build_tie_tables(
    context: AnalysisContext, features: LinkedUserFeatures, opposite_features: LinkedUserFeatures, seed: int
) -> dict[str, AnalysisTable]:
    """Return the tables "transfer" and "common", each for both directions."""
    directions = (
        (context.side, context.opposite_side, features, opposite_features),
        (context.opposite_side, context.side, opposite_features, features),
    )
    ratios = []
    means = []
    for from_side, to_side, from_features, to_features in directions:
        for row in _compute_transfer_ratios(from_features, to_features):
            ratios.append({"direction": f"{from_side} to {to_side}", **row})
        for row in _compute_pair_feature_means(from_features, to_features, seed):
            means.append({"network": from_side, **row})
    return {
        "transfer": AnalysisTable(
            "Transfer ratios",
            "Directed pairs of linked people: a mutual tie counts twice.",
            pl.DataFrame(ratios),
        ),
        "common": AnalysisTable(
            "What pairs have in common",
            "Means by type of tie. Untied pairs are sampled.",
            pl.DataFrame(means),
        ),
    }


def _compute_transfer_ratios(
    features: LinkedUserFeatures, opposite_features: LinkedUserFeatures
) -> list[dict[str, Any]]:
    """Return, for each type of tie, the fraction of its directed pairs that are tied on the opposite side."""
    ties = features.ties
    opposite_ties = opposite_features.ties
    mutual = ties.multiply(ties.T)
    undirected = (ties + ties.T).sign()
    total_pair_count = len(features) * (len(features) - 1)
    counts = {
        tie_type: (int(matrix.sum()), int(matrix.multiply(opposite_ties).sum()))
        for tie_type, matrix in {"mutual": mutual, "one-way": ties - mutual, "any": ties}.items()
    }
    counts["none"] = (
        total_pair_count - undirected.nnz,
        opposite_ties.nnz - int(undirected.multiply(opposite_ties).sum()),
    )
    return [
        {
            "tie": tie_type,
            "pairs": pair_count,
            "density": pair_count / total_pair_count,
            "transferred": transferred_count,
            "ratio": transferred_count / pair_count if pair_count else None,
        }
        for tie_type, (pair_count, transferred_count) in counts.items()
    ]


def _compute_pair_feature_means(
    features: LinkedUserFeatures, opposite_features: LinkedUserFeatures, seed: int
) -> list[dict[str, Any]]:
    """Return the mean of each pair feature, for each type of tie that occurs."""
    followers, followees = features.ties.nonzero()
    is_mutual = get_entries(features.ties, followees, followers) > 0
    is_on_both = get_entries(opposite_features.ties, followers, followees) > 0
    masks = {"one-way": ~is_mutual, "mutual": is_mutual, "here only": ~is_on_both, "on both": is_on_both}
    pairs = {"none": sample_non_edges(features.ties, NON_EDGE_SAMPLE_SIZE, np.random.default_rng(seed))}
    pairs |= {tie_type: (followers[mask], followees[mask]) for tie_type, mask in masks.items()}
    rows = []
    for tie_type, (left, right) in pairs.items():
        if len(left):
            pair_features = features.compute_pair_features(left, right)
            means = {name: float(values.mean()) for name, values in pair_features.items()}
            rows.append({"tie": tie_type, **means})
    return rows


def build_alpha_table(
    recommender: FriendRecommender, opposite_features: LinkedUserFeatures, progress: ProgressCallback
) -> AnalysisTable:
    """Return the walk's metrics for each of `SWEEP_ALPHAS`, on a sample of the users."""
    relevant = opposite_features.ties
    users = sample_users(np.arange(len(opposite_features)), MAX_SWEEP_USERS, recommender.parameters.seed)
    relevant_counts = np.diff(relevant.indptr)[users]
    by_alpha = recommender.recommend_by_alpha(users, HEADLINE_CUTOFF, SWEEP_ALPHAS, progress)
    rows = []
    for alpha, recommendations in zip(SWEEP_ALPHAS, by_alpha, strict=True):
        metrics = compute_metrics(find_hits(recommendations, relevant), relevant_counts, HEADLINE_CUTOFF)
        rows += [{"alpha": alpha, "measure": metric, "value": value} for metric, value in metrics.items()]
    return AnalysisTable("The alpha sweep", f"At {HEADLINE_CUTOFF}.", pl.DataFrame(rows), is_shown=False)


def build_cost_table(context: AnalysisContext, parameters: FriendParameters) -> AnalysisTable:
    """Return the walk's metrics with the true links and with the solution's links, on the same accounts."""
    k = HEADLINE_CUTOFF
    true_links = context.true_links
    relevant = build_adjacency_matrix(context.opposite_network)
    accounts = sample_users(
        true_links[context.opposite_side].to_numpy(), parameters.most_people, parameters.seed
    )
    rows = []
    for name, links in (("truth", true_links), ("solution", context.links)):
        opposite_keys = links[context.opposite_side].to_numpy()
        users = np.flatnonzero(np.isin(opposite_keys, accounts))
        hits = np.zeros((len(accounts), min(k, links.height)), bool)
        if len(users):
            features = LinkedUserFeatures.from_network(context.network, links[context.side].to_numpy())
            by_method = FriendRecommender(features, parameters).recommend_by_method(users, k)
            _, recommended, scores = by_method[RANDOM_WALK]
            by_account = Recommendations(opposite_keys[users], opposite_keys[recommended], scores)
            hits[np.searchsorted(accounts, by_account.users)] = find_hits(by_account, relevant)
        rows.append(
            {
                "links": name,
                "pairs": links.height,
                "true pairs": links.join(true_links, on=SIDES).height,
                **compute_metrics(hits, np.diff(relevant.indptr)[accounts], k),
            }
        )
    caption = (
        f"The walk's first {k}, for the accounts that the truth links, against all whom they follow. "
        "An account that the solution leaves unlinked gets nothing."
    )
    return AnalysisTable("What linkage errors cost", caption, pl.DataFrame(rows))


def build_reason_table(
    context: AnalysisContext,
    recommender: FriendRecommender,
    recommendations: Recommendations,
    features: LinkedUserFeatures,
    opposite_features: LinkedUserFeatures,
) -> AnalysisTable:
    """Return `recommendations` with the reason for each, and whether the opposite network has that tie."""
    users, recommended, scores = recommendations.to_triples(recommender.parameters.top_k)
    tie_weights = get_entries(recommender.tie_weights, users, recommended)
    friends, has_similar_friend = _find_nearest_friends(recommender, users, recommended)
    # The first condition that holds gives the reason.
    conditions = {
        "they follow each other": tie_weights == 1,
        "follows them": tie_weights == 0.5,
        "behaves like a friend": has_similar_friend,
        "behaves alike": get_entries(recommender.transitions, users, recommended) > 0,
    }
    reasons = np.select(list(conditions.values()), list(conditions), "several steps of likeness away")
    is_via_friend = pl.Series(has_similar_friend & (tie_weights == 0))
    pair_features = features.compute_pair_features(users, recommended)
    frame = build_recommendation_frame(features.keys, users, recommended, scores).with_columns(
        pl.Series("account there", opposite_features.keys[recommended], KEY_DTYPE),
        pl.Series("why", reasons, pl.String),
        pl.when(is_via_friend).then(pl.Series("friend", features.keys[friends], KEY_DTYPE)),
        *(pl.Series(name, values) for name, values in pair_features.items()),
        pl.Series("follows there", get_entries(opposite_features.ties, users, recommended) > 0),
    )
    return AnalysisTable(
        "Recommendations, and why",
        "The reasons come from this network alone. The walk never saw the last column.",
        frame,
        identities={
            "id": context.side,
            "recommended": context.side,
            "account there": context.opposite_side,
            "friend": context.side,
        },
    )


def _find_nearest_friends(
    recommender: FriendRecommender, users: Array, recommended: Array
) -> tuple[Array, Array]:
    """Return the friend of `users[i]` that passes most mass to `recommended[i]`, and whether any does."""
    if not len(users):
        return users, np.zeros(0, bool)
    incoming = recommender.transitions.T.tocsr()[recommended]
    mass = recommender.tie_weights[users].multiply(incoming).tocsr()
    return mass.argmax(axis=1), mass.sum(axis=1) > 0
