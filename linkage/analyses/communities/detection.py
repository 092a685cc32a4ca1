"""Detect the temporal communities of one network."""

from dataclasses import dataclass

import numpy as np

from linkage.analyses.communities.gold import GoldStandard, build_gold_standard
from linkage.analyses.communities.lda import InterestTensor, TopicModel, compute_interests, fit_topic_model
from linkage.analyses.communities.louvain import UNASSIGNED, cluster_by_cosine
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.communities.preprocessing import Corpus, build_corpus
from linkage.analyses.communities.regions import RegionSearchResult, find_regions
from linkage.analyses.communities.word2vec import embed_users
from linkage.dataset import Network
from linkage.utils.arrays import Array
from linkage.utils.progress import ProgressCallback, scale_progress


@dataclass(frozen=True)
class DetectionResult:
    """The community `labels` of the users in `corpus`, and the result of each intermediate step."""

    corpus: Corpus
    gold: GoldStandard | None
    is_held_out: Array
    topic_model: TopicModel
    interests: InterestTensor
    search: RegionSearchResult
    vectors: Array
    labels: Array

    def get_labels_by_key(self, identity_count: int) -> Array:
        """Return the community of each identity of the network, or `UNASSIGNED`."""
        labels = np.full(identity_count, UNASSIGNED)
        labels[self.corpus.keys] = self.labels
        return labels


def detect_communities(
    network: Network, parameters: CommunityParameters, progress: ProgressCallback
) -> DetectionResult:
    """Detect the communities of `network` from all of its posts."""
    progress(0, "Reading the posts")
    corpus = build_corpus(network, parameters)
    gold = build_gold_standard(corpus, parameters.gold)
    return fit_communities(corpus, gold, np.zeros(corpus.posts.height, bool), parameters, progress)


def fit_communities(
    corpus: Corpus,
    gold: GoldStandard | None,
    is_held_out: Array,
    parameters: CommunityParameters,
    progress: ProgressCallback,
) -> DetectionResult:
    """Fit topics, find regions, embed the users and cluster them, without the posts in `is_held_out`."""
    topic_model = fit_topic_model(
        corpus, is_held_out, parameters.topics, parameters.seed, scale_progress(progress, 0.1, 0.4)
    )
    interests = compute_interests(corpus, topic_model, is_held_out)
    search = find_regions(interests, parameters, scale_progress(progress, 0.4, 0.6))
    vectors = embed_users(search, len(corpus.keys), parameters, scale_progress(progress, 0.6, 0.9))
    progress(0.9, "Finding communities")
    labels = cluster_by_cosine(vectors, parameters.resolution, parameters.seed)
    return DetectionResult(corpus, gold, is_held_out, topic_model, interests, search, vectors, labels)
