"""Test CNL. Planted data verifies the implementation, not the accuracy on real networks."""

from dataclasses import replace

import networkx
import numpy as np
import polars as pl
import pytest

from linkage import InputError, link, read_dataset, score
from linkage.dataset import EDGES_SCHEMA, PAIRS_SCHEMA, POSTS_SCHEMA, RANKINGS_SCHEMA, conform_to_schema
from linkage.methods import cnl
from linkage.methods.cnl.mixture import (
    BinnedDistribution,
    Candidates,
    Gaussian,
    compute_posteriors,
    fit_mixture,
)
from linkage.methods.cnl.social import build_adjacency_matrix, build_social_attribute, match_greedily
from linkage.methods.method import CONTRIBUTIONS

SOURCE_COUNT = 300
CANDIDATES_PER_SOURCE = 20
PAIR_COUNT = SOURCE_COUNT * CANDIDATES_PER_SOURCE
GROUPS = {"alone": np.arange(PAIR_COUNT), "competing": np.arange(PAIR_COUNT) // CANDIDATES_PER_SOURCE}


def generate_similarities(seed):
    """Return similarities in which each source's first candidate is its match, and column 3 is noise."""
    rng = np.random.default_rng(seed)
    similarities = rng.normal(0.3, 0.15, (PAIR_COUNT, 4))
    similarities[::CANDIDATES_PER_SOURCE] += 0.4
    similarities[:, 3] = rng.normal(0.5, 0.3, PAIR_COUNT)
    similarities[rng.random(similarities.shape) < 0.3] = np.nan
    return similarities


def fit_unlabelled_mixture(similarities, groups, family=None):
    candidates = Candidates(similarities, groups, np.zeros(PAIR_COUNT, bool))
    return fit_mixture(candidates, [family or Gaussian()] * 4, SOURCE_COUNT)


def compute_precision(scores):
    return np.mean(scores.reshape(SOURCE_COUNT, CANDIDATES_PER_SOURCE).argmax(axis=1) == 0)


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("seed", range(3))
def test_planted_matches_are_recovered_without_labels(seed, groups):
    similarities = generate_similarities(seed)
    mixture = fit_unlabelled_mixture(similarities, GROUPS[groups])
    precision = compute_precision(mixture.compute_log_ratios(similarities).sum(axis=1))
    assert precision >= 0.88
    assert mixture.prior * len(set(GROUPS[groups])) / PAIR_COUNT == pytest.approx(0.05, abs=0.01)
    assert [
        Gaussian().compute_mean_and_variance(totals)[0] for totals in mixture.matches[:3]
    ] == pytest.approx([0.7] * 3, abs=0.04)

    zero_filled = np.nan_to_num(similarities)
    assert precision >= 0.05 + compute_precision(
        fit_unlabelled_mixture(zero_filled, GROUPS[groups]).compute_log_ratios(zero_filled).sum(axis=1)
    )
    assert precision >= 0.2 + compute_precision(np.ma.masked_invalid(similarities).mean(axis=1).filled(0))


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("family", [Gaussian(), BinnedDistribution((0.2, 0.4, 0.6, 0.8))])
def test_likelihood_is_non_decreasing_and_missing_values_contribute_zero(family, groups):
    similarities = generate_similarities(0)
    mixture = fit_unlabelled_mixture(similarities, GROUPS[groups], family)
    assert len(mixture.history) > 3
    assert np.diff(mixture.history).min() >= -1e-9
    assert ((mixture.compute_log_ratios(similarities) == 0) == np.isnan(similarities)).all()


def test_known_pairs_have_probability_one_and_other_candidates_compete():
    candidates = Candidates(None, np.array([0, 0, 1, 1, 2]), np.array([True, False, False, False, False]))
    probabilities, _ = compute_posteriors(np.array([-50, 50, 900, 900, np.log(3)]), candidates, prior=0.5)
    assert probabilities == pytest.approx([1, 0, 0.5, 0.5, 0.75])


def test_matching_is_one_to_one_and_skips_ties():
    known_pairs = pl.DataFrame([(0, 0)], PAIRS_SCHEMA, orient="row")
    probable_pairs = pl.DataFrame(
        [(1, 0, 9), (2, 2, 3), (3, 2, 4), (4, 4, 5), (5, 4, 5)], RANKINGS_SCHEMA, orient="row"
    )
    assert match_greedily(known_pairs, probable_pairs).rows() == [(0, 0), (3, 2)]


def replace_edges(dataset, **edges):
    def build_network(side):
        frame = pl.DataFrame(list(edges[side]), ["from", "to"], orient="row")
        return replace(dataset.networks[side], edges=conform_to_schema(frame, EDGES_SCHEMA))

    return replace(dataset, source=build_network("source"), target=build_network("target"))


def test_social_similarity_is_the_overlap_of_matched_neighbours(make_dataset):
    dataset = replace_edges(
        make_dataset(["a"] * 5, ["a"] * 5),
        source=[(0, 1), (2, 0), (0, 3), (0, 0)],
        target=[(0, 1), (1, 0), (0, 2), (4, 2)],
    )
    matching = pl.DataFrame([(1, 1), (2, 2)], PAIRS_SCHEMA, orient="row")
    social = build_social_attribute(*map(build_adjacency_matrix, dataset.networks.values()), matching, 20, 0)
    overlaps = social.compare_pairs(np.array([0, 0, 3]), np.array([0, 4, 0]))
    assert overlaps == pytest.approx([2 / 3, 1 / 3, np.nan], nan_ok=True)
    assert social.block.rows() == [(0, 0)]


def test_edges_disambiguate_equal_names_unless_rewired(make_dataset):
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abdeiklmnorstu"), 8)) for _ in range(350)]
    names += names[:50]
    ambiguous_pairs = [(key, key) for key in (*range(50), *range(350, 400))]
    graph = networkx.gnm_random_graph(len(names), 2400, seed=0)
    source, target = ([edge for edge in graph.edges if rng.random() < 0.8] for _ in range(2))
    dataset = replace_edges(make_dataset(names, names, ambiguous_pairs), source=source, target=target)
    rewired = networkx.double_edge_swap(networkx.Graph(target), 10_000, 10**6, seed=0).edges

    def evaluate_method(dataset, **parameters):
        return score(dataset, link(dataset, cnl.METHOD, **parameters)).metrics["prec@1"]

    assert evaluate_method(dataset, collective_rounds=0) == pytest.approx(0.5)
    assert evaluate_method(dataset) >= 0.8
    assert evaluate_method(replace_edges(dataset, source=source, target=rewired)) <= 0.62


def test_edges_alone_propagate_from_training_pairs(make_dataset):
    edges = networkx.gnm_random_graph(150, 900, seed=0).edges
    pairs = [(key, key) for key in range(150)]
    missing_names = [None] * 150
    dataset = replace_edges(
        make_dataset(missing_names, missing_names, pairs[40:], pairs[:40]), source=edges, target=edges
    )
    assert score(dataset, link(dataset, cnl.METHOD)).metrics["prec@1"] >= 0.9
    with pytest.raises(InputError, match="or else edges, training pairs"):
        link(dataset, cnl.METHOD, split="none")


@pytest.mark.parametrize("split", ["default", "none"])
def test_all_signals_outperform_the_baseline_and_contributions_sum_to_the_score(synthetic_directory, split):
    dataset = read_dataset(synthetic_directory)
    solution = link(dataset, cnl.METHOD, split)
    assert score(dataset, solution).metrics["prec@1"] > score(dataset, link(dataset)).metrics["prec@1"] + 0.1
    rankings = solution.rankings
    contribution_sums = rankings.select(pl.sum_horizontal(CONTRIBUTIONS)).to_series()
    assert (contribution_sums - rankings["score"]).abs().max() < 1e-4
    assert rankings.group_by("source").agg(pl.sum("probability"))["probability"].max() < 1.0001
    assert rankings.equals(link(dataset, cnl.METHOD, split).rankings)


def test_blocking_recall_is_measured_on_the_training_pairs(make_dataset):
    dataset = make_dataset(["anna", "bert"], ["annah", "kim"], training=[(0, 0), (1, 1)])
    assert link(dataset, cnl.METHOD).details["blocking_recall"] == 0.5


@pytest.mark.parametrize("one_match", [True, False])
def test_degenerate_datasets_are_handled(tiny, make_dataset, one_match):
    def link_pairs(dataset):
        return link(dataset, cnl.METHOD, one_match=one_match).rankings.select("source", "target").rows()

    one_sided = replace(tiny, target=replace(tiny.target, posts=POSTS_SCHEMA.to_frame()))
    assert {(2, 2), (3, 3)} <= set(link_pairs(tiny)) & set(link_pairs(one_sided))
    assert link_pairs(make_dataset([None, "", "李" * 9999], ["", "李" * 500])) == [(2, 1)]
    assert link_pairs(make_dataset(["ann"], ["bob"])) == link_pairs(make_dataset([""], [""])) == []
    assert link_pairs(make_dataset(["ann"], ["ann"], training=[(0, 0)])) == [(0, 0)]
