from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.feature_extraction.text import TfidfVectorizer

from linkage.dataset import POSTS_SCHEMA, PROFILE_SCHEMA, Network, conform_to_schema
from linkage.signals.temporal import build_activity_histograms, smooth_histograms
from linkage.signals.text.tfidf import TEXT_FIELDS, build_term_vectors
from linkage.signals.text.tokenization import tokenize_text
from linkage.utils.sparse_top_k import compute_pair_products, find_top_k


def build_network(size, **posts):
    identities = conform_to_schema(pl.DataFrame({"id": [str(key) for key in range(size)]}), PROFILE_SCHEMA)
    return Network(
        "n",
        identities,
        posts=conform_to_schema(pl.DataFrame(posts), POSTS_SCHEMA) if posts else POSTS_SCHEMA.to_frame(),
    )


def test_cosines_of_posts_equal_those_of_scikit_learn():
    source_texts = ["Hops, hops and (malt).\nStout!", "我喜欢啤酒 www.example.org the Café", "don't e-mail x"]
    target_texts = ["malt stout porter", "啤酒 café hops", "mail"]
    vectors = build_term_vectors(
        *(build_network(3, author=[0, 1, 2], text=texts) for texts in (source_texts, target_texts))
    )
    reference = TfidfVectorizer(analyzer=tokenize_text, sublinear_tf=True).fit_transform(
        source_texts + target_texts
    )
    expected = (reference[:3] @ reference[3:].T).toarray()
    assert (vectors.source @ vectors.target.T).toarray() == pytest.approx(expected, abs=1e-6)


def test_a_network_without_content_matches_nothing():
    vectors = build_term_vectors(
        build_network(2, author=[0], text=["malt"], tags=[["Ale"]]), build_network(3), TEXT_FIELDS
    )
    assert vectors.target.shape == (3, 0)
    assert len(find_top_k(vectors.source, vectors.target, 5).items) == 0


@pytest.mark.parametrize(("max_visits", "min_recall"), [(20_000, 1), (300, 0.7)])
def test_search_finds_the_highest_products(max_visits, min_recall):
    queries, items = (random_array((rows, 60), density=0.2, format="csr", rng=rows) for rows in (50, 200))
    products = (queries @ items.T).toarray()
    matches = find_top_k(queries, items, 5, max_visits)
    assert matches.scores == pytest.approx(products[matches.queries, matches.items], rel=1e-5)
    assert matches.scores == pytest.approx(
        compute_pair_products(queries, items, matches.queries, matches.items), rel=1e-5
    )
    fifth_best = np.sort(products)[:, -5]
    assert (matches.scores >= fifth_best[matches.queries] - 1e-5).sum() >= min_recall * 250


def test_ties_are_broken_by_seed_and_not_by_row_order():
    identical_rows = csr_array(np.ones((100, 1)))
    assert (
        len({find_top_k(identical_rows[:1], identical_rows, 1, seed=seed).items[0] for seed in range(8)}) > 4
    )


def test_activity_histograms_count_posts_and_smooth_cyclically():
    timestamp = datetime(2024, 1, 1, 23, tzinfo=UTC)
    hours = build_activity_histograms(build_network(2, author=[1, 1, 0], time=[timestamp, timestamp, None]))
    assert (hours[1, 23], hours.sum()) == (2, 2)
    assert smooth_histograms(hours)[1, 0] == pytest.approx(smooth_histograms(hours)[1, 22])
