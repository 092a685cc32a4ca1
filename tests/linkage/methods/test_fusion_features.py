"""Test fusion on node features, and the dense search and topic vectors that propose its candidates."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from linkage import InputError, Split, dataset_from, link, read_dataset, score
from linkage.methods.fusion import pipeline
from linkage.signals import dense_search
from linkage.signals.dense_search import DenseVectors, find_dense_pairs
from linkage.signals.text.tfidf import TEXT_FIELDS, build_term_vectors
from linkage.signals.topics import build_topic_similarity
from linkage.synthetic import generate
from linkage.utils.arrays import normalize_rows
from linkage.utils.progress import ignore_progress

NODE_COUNT = 150


def build_dataset(source_columns, target_columns, edge_count=0):
    """Return two networks in which equal ids are pairs. Each has 90% of `edge_count` random edges."""
    rng = np.random.default_rng(0)
    edges = pl.DataFrame(rng.integers(NODE_COUNT, size=(edge_count, 2)), ["from", "to"], orient="row")
    sides = []
    for seed, columns in enumerate((source_columns, target_columns)):
        identities = pl.DataFrame(columns).with_row_index("id").sample(fraction=1, shuffle=True, seed=seed)
        sampled_edges = {"edges": edges.sample(fraction=0.9, seed=seed)} if edge_count else {}
        sides.append({"identities": identities, **sampled_edges})
    return dataset_from(*sides, [(key, key) for key in range(NODE_COUNT)])


def add_split(dataset):
    return replace(
        dataset, splits={"default": Split("default", dataset.truth.select("source", "target")[:50])}
    )


def compute_precision(dataset, **parameters):
    return score(dataset, link(dataset, "fusion", **parameters)).metrics["prec@1"]


def generate_noisy_columns(feature_type):
    """Return the attribute columns of two networks, in which no cell of a true pair is equal."""
    rng = np.random.default_rng(1)
    if feature_type == "list":
        words = [rng.choice(200, 12, replace=False) for _ in range(NODE_COUNT)]
        return [
            {"words": ["|".join(f"w{word}" for word in row[part]) for row in words]}
            for part in (slice(10), slice(2, 12))
        ]
    values = rng.normal(size=(NODE_COUNT, 20 if feature_type == "vector" else 4))
    if feature_type == "vector":
        copies = [values + rng.normal(0, 0.3, values.shape) for _ in range(2)]
        return [{"x": ["|".join(map(str, row)) for row in copy]} for copy in copies]
    copies = [(values + rng.normal(0, 0.03, values.shape)) * [1, 10, 1e3, 1e6] for _ in range(2)]
    return [dict(zip("abcd", copy.T, strict=True)) for copy in copies]


@pytest.mark.parametrize("feature_type", ["list", "vector", "numbers"])
def test_noisy_features_alone_are_enough(feature_type):
    dataset = build_dataset(*generate_noisy_columns(feature_type))
    assert compute_precision(dataset) > 0.9
    assert compute_precision(add_split(dataset)) > 0.9
    with pytest.raises(InputError, match="needs a signal"):
        link(dataset, "fusion", attributes=False)


def test_a_category_with_edges_needs_no_training_pairs():
    columns = {"city": [f"c{index % 15}" for index in range(NODE_COUNT)]}
    dataset = build_dataset(columns, columns, edge_count=600)
    assert compute_precision(dataset) > 0.9
    assert compute_precision(dataset, edges=False) < 0.2


def test_attributes_without_a_shared_value_give_no_candidates():
    dataset = build_dataset({"pet": ["cat"] * NODE_COUNT}, {"pet": ["dog"] * NODE_COUNT})
    assert link(dataset, "fusion").rankings.is_empty()


def test_a_single_holdout_run_has_pairs_of_every_fold():
    rng = np.random.default_rng(0)
    training_pairs = pipeline.TrainingPairs(pipeline.pack_pairs(*[np.arange(100)] * 2), (100, 100), rng)
    (held_out,) = pipeline._select_holdout_sets(training_pairs, 100, pipeline.LARGE_DATASET_SIZE)
    assert np.bincount(training_pairs.get_folds(held_out)).tolist() == [4] * 5


def find_neighbour_sets(source, target, k):
    sources, targets = find_dense_pairs(DenseVectors(source, target), k, 0, ignore_progress)
    return [set(targets[sources == key]) for key in range(len(source))]


def test_dense_search_is_exact_on_small_inputs_and_skips_zero_rows():
    source, target = (normalize_rows(np.random.default_rng(seed).normal(size=(900, 8))) for seed in (0, 1))
    source[0] = 0
    target[0] = 0
    expected = [set(row) for row in np.argsort(-source @ target.T)[1:, :5]]
    assert find_neighbour_sets(source, target, 5) == [set(), *expected]


def test_dense_search_finds_near_copies_in_a_fraction_of_the_clusters(monkeypatch):
    monkeypatch.setattr(dense_search, "CLUSTER_SIZE", 10)
    rng = np.random.default_rng(0)
    target = normalize_rows(rng.normal(size=(4000, 16)))
    source = normalize_rows(target[:500] + rng.normal(0, 0.08, (500, 16)))
    assert np.mean([key in row for key, row in enumerate(find_neighbour_sets(source, target, 1))]) > 0.97


@pytest.mark.long
def test_topic_vectors_rank_content_pairs_better_than_tfidf(tmp_path):
    generate(tmp_path, identities=1500, seed=2)
    dataset = read_dataset(tmp_path)
    pairs = dataset.truth.filter(reason="content only")
    sources, targets = pairs.select("source", "target").to_numpy().T
    fields = [build_term_vectors(dataset.source, dataset.target, [field]) for field in TEXT_FIELDS]
    (topics,) = build_topic_similarity(fields).indexes
    terms = build_term_vectors(dataset.source, dataset.target, TEXT_FIELDS)
    tfidf_precision = np.mean((terms.source[sources] @ terms.target.T).toarray().argmax(axis=1) == targets)
    assert np.mean((topics.source[sources] @ topics.target.T).argmax(axis=1) == targets) > tfidf_precision
