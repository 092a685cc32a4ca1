"""Test ULink. Planted data verifies the implementation, not the accuracy on real networks."""

from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from linkage import InputError, Split, link, read_dataset, score
from linkage.dataset import POSTS_SCHEMA
from linkage.methods import ulink
from linkage.methods.method import TIE_CAP
from linkage.methods.ulink._knn import TILE_HEIGHT, TILE_WIDTH, NearestNeighbourIndex
from linkage.methods.ulink.objective import Triples, compute_loss_and_gradients, iterate_gradient_descent

TRAINING_COUNT = 300


def generate_features(rng):
    """Return two noisy linear projections of the same 500 latent vectors."""
    latent = rng.normal(size=(500, 8))
    return tuple(latent @ rng.normal(0, 8**-0.5, (8, 30)) + rng.normal(0, 0.3, (500, 30)) for _ in range(2))


def compute_precision(source, target):
    nearest = (
        NearestNeighbourIndex(target[TRAINING_COUNT:]).find_nearest(source[TRAINING_COUNT:], 1)[0].ravel()
    )
    return np.mean(nearest == np.arange(len(nearest)))


def compute_trained_precision(features, target_keys, rng):
    initial = tuple(rng.normal(0, 0.05, (30, 16)) for _ in features)
    training_features = tuple(matrix[:TRAINING_COUNT] for matrix in features)
    with threadpool_limits(1):
        iterates = iterate_gradient_descent(
            initial, training_features, np.column_stack([np.arange(TRAINING_COUNT), target_keys]), rng
        )
        projections = next(islice(iterates, 300, None))
    return compute_precision(*map(np.matmul, features, projections, strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_planted_pairs_are_recovered_only_by_training_on_true_pairs(seed):
    rng = np.random.default_rng(seed)
    features = generate_features(rng)
    assert compute_trained_precision(features, np.arange(TRAINING_COUNT), rng) >= 0.9
    assert compute_precision(*features) <= 0.05
    assert compute_trained_precision(features, rng.permutation(TRAINING_COUNT), rng) <= 0.05


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(9, 5)), rng.normal(size=(7, 4))
    projections = rng.normal(0, 0.4, (5, 3)), rng.normal(0, 0.4, (4, 3))
    triples = Triples(*rng.integers(7, size=(2, 12, 6)))
    _, gradients = compute_loss_and_gradients(projections, features, triples)
    for projection, gradient in zip(projections, gradients, strict=True):
        for index in np.ndindex(projection.shape):
            losses = []
            for delta in (1e-6, -2e-6):
                projection[index] += delta
                losses.append(compute_loss_and_gradients(projections, features, triples)[0])
            projection[index] += 1e-6
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


def test_search_is_exact_across_tiles():
    rng = np.random.default_rng(0)
    queries = rng.normal(size=(TILE_HEIGHT + 9, 6))
    points = rng.normal(size=(2 * TILE_WIDTH + 7, 6))
    rows, distances = NearestNeighbourIndex(points).find_nearest(queries, 5)
    all_distances = cdist(queries, points, "sqeuclidean")
    assert distances == pytest.approx(np.sort(all_distances)[:, :5], abs=1e-4)
    assert distances == pytest.approx(np.take_along_axis(all_distances, rows, axis=1), abs=1e-4)


def test_content_features_outperform_the_baseline(synthetic_directory):
    dataset = read_dataset(synthetic_directory)
    solution = link(dataset, ulink.METHOD)
    assert solution.details["blocks"] == ["usernames", "display names", "bios", "posts", "categories"]
    assert score(dataset, solution).metrics["prec@1"] > score(dataset, link(dataset)).metrics["prec@1"] + 0.1
    assert solution.rankings.equals(link(dataset, ulink.METHOD).rankings)


def test_unmet_requirement_is_reported(tiny, make_dataset):
    with pytest.raises(InputError, match="needs training pairs"):
        link(tiny, ulink.METHOD)
    with pytest.raises(InputError, match="on both networks: usernames"):
        link(make_dataset(["ann"], [None], training=[(0, 0)]), ulink.METHOD)


def test_one_training_pair_and_posts_on_one_side_are_sufficient(tiny):
    split = Split("default", tiny.truth.select("source", "target").head(1))
    dataset = replace(
        tiny, target=replace(tiny.target, posts=POSTS_SCHEMA.to_frame()), splits={"default": split}
    )
    solution = link(dataset, ulink.METHOD)
    assert "posts" not in solution.details["blocks"]
    assert score(dataset, solution).metrics["prec@1"] >= 2 / 3


def test_identities_without_features_are_not_ranked(make_dataset):
    dataset = make_dataset(["ann", None, "", "李" * 9999], ["ann", "", "李" * 500], training=[(0, 0)])
    rankings = link(dataset, ulink.METHOD).rankings
    assert rankings.select("source", "target").rows() == [(0, 0), (0, 2), (3, 2), (3, 0)]
    assert link(make_dataset(["ann"], ["bob"], training=[(0, 0)]), ulink.METHOD).rankings.is_empty()
    assert link(make_dataset(["ann"], ["ann"], training=[(0, 0)]), ulink.METHOD).rankings.height == 1


def test_top_k_excludes_training_targets_and_includes_ties(make_dataset):
    targets = ["maria", "marian", "marian", "zed", "zeddy", *["bob"] * (2 * TIE_CAP)]
    dataset = make_dataset(["maria", "maria", "zed", "bob", "marian"], targets, training=[(1, 0), (2, 3)])
    rankings = link(dataset, ulink.METHOD, top_k=1).rankings
    assert rankings.filter(source=0)["target"].to_list() == [0, 1, 2]
    assert rankings.filter(pl.col("target") > 4).is_empty()
