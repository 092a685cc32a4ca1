"""Evaluate communities on three tasks: news recommendation, user prediction and community selection."""

import numpy as np
import polars as pl

from linkage.analyses.communities.gold import GoldStandard
from linkage.analyses.communities.lda import InterestTensor, TopicModel
from linkage.analyses.recommendation import compute_f1
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.sparse import sum_by_group

MAX_QUERIES = 3000
_PERMUTATION_COUNT = 20


def compute_nccg(counts: Array, community_count: int) -> float | None:
    """Return the normalized cumulative cluster gain of the `counts` of an article's posters by community.

    It is 1 if all posters are in one community, and 0 if they are distributed as evenly as possible over
    `community_count` communities. It is None if there are fewer than two posters or communities.
    """
    poster_count = int(counts.sum())
    max_occupied = min(poster_count, community_count)
    if max_occupied < 2:
        return None

    def compute_gain(descending_counts: Array) -> float:
        return float(descending_counts @ (poster_count - np.arange(len(descending_counts)))) / poster_count**2

    even_counts = np.full(max_occupied, poster_count // max_occupied)
    even_counts[: poster_count % max_occupied] += 1
    min_gain = compute_gain(even_counts)
    return (compute_gain(np.sort(counts)[::-1]) - min_gain) / (1 - min_gain)


class CommunityEvaluator:
    """Scores partitions of the users on one sample of queries from `gold`.

    If `is_held_out` selects any post, only the held-out postings are used as queries.
    """

    def __init__(
        self,
        gold: GoldStandard,
        topic_model: TopicModel,
        interests: InterestTensor,
        is_held_out: Array,
        seed: int,
    ) -> None:
        posts = gold.postings["post"].to_numpy()
        articles = gold.postings["article"].to_numpy()
        article_topics = sum_by_group(topic_model.post_topics[posts], articles, articles.max() + 1)
        test_postings = gold.postings.filter(is_held_out[posts]) if is_held_out.any() else gold.postings
        self.interests = interests
        self.seed = seed
        self.article_vectors = normalize_rows(article_topics)
        self.triples = test_postings.drop("post").unique().sort(pl.all())
        self.user_queries = self._sample_queries("user", "article")
        self.article_queries = self._sample_queries("article", "user")

    def evaluate_partition(self, labels: Array) -> dict[str, float | None]:
        """Return the metrics of all three tasks for the community `labels`."""
        _, topic_count, interval_count = self.interests.shape
        profiles = normalize_rows(self.interests.sum_by_community(labels).toarray())
        profiles = profiles.reshape(-1, interval_count, topic_count)
        return {
            **self._evaluate_recommendation(labels, profiles),
            **self._evaluate_prediction(labels, profiles),
            "aNCCG": self._evaluate_selection(labels),
        }

    def _sample_queries(self, query_column: str, relevant_column: str) -> list[tuple[int, int, list[int]]]:
        """Return rows of a `query_column` value, an interval, and the matching `relevant_column` values."""
        queries = self.triples.group_by(query_column, "interval", maintain_order=True).agg(relevant_column)
        return queries.sample(min(queries.height, MAX_QUERIES), seed=self.seed).rows()

    def _evaluate_recommendation(self, labels: Array, profiles: Array) -> dict[str, float]:
        """Rank articles for each user's community. Ties get their mean rank; unassigned users score 0."""
        ranks = np.full(len(self.user_queries), np.inf)
        for index, (user, interval, articles) in enumerate(self.user_queries):
            if labels[user] >= 0:
                scores = self.article_vectors @ profiles[labels[user], interval]
                best_score = scores[articles].max()
                ranks[index] = (scores > best_score).sum() + ((scores == best_score).sum() + 1) / 2
        return {"MRR": (1 / ranks).mean(), "S@1": (ranks <= 1).mean(), "S@10": (ranks <= 10).mean()}

    def _evaluate_prediction(self, labels: Array, profiles: Array) -> dict[str, float]:
        """Predict that each article's posters are the members of the community most similar to it."""
        sizes = np.bincount(labels[labels >= 0])
        query_metrics = np.zeros((len(self.article_queries), 2))
        for index, (article, interval, users) in enumerate(self.article_queries):
            scores = profiles[:, interval] @ self.article_vectors[article]
            if scores.any():
                community = scores.argmax()
                hit_count = (labels[users] == community).sum()
                query_metrics[index] = (hit_count / sizes[community], hit_count / len(users))
        precision, recall = query_metrics.mean(axis=0)
        return {"precision": precision, "recall": recall, "F": compute_f1(precision, recall)}

    def _evaluate_selection(self, labels: Array) -> float | None:
        """Return the mean NCCG minus that of random partitions. Each unassigned user is a singleton."""
        labels = np.where(labels >= 0, labels, len(labels) + np.arange(len(labels)))
        community_count = len(np.unique(labels))
        poster_groups = [users for _, _, users in self.article_queries if len(users) > 1]
        if not poster_groups or community_count < 2:
            return None

        def compute_mean_nccg(partition: Array) -> float:
            group_counts = (np.unique(partition[users], return_counts=True)[1] for users in poster_groups)
            total = sum(compute_nccg(counts, community_count) or 0 for counts in group_counts)
            return total / len(poster_groups)

        rng = np.random.default_rng(self.seed)
        random_scores = [compute_mean_nccg(rng.permutation(labels)) for _ in range(_PERMUTATION_COUNT)]
        return compute_mean_nccg(labels) - sum(random_scores) / _PERMUTATION_COUNT
