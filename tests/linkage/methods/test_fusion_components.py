"""Test the signals and numerical components of fusion against reference computations."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from PIL import Image
from rapidfuzz.distance import LCSseq
from scipy.sparse import csr_array

from linkage.dataset import EDGES_SCHEMA, PROFILE_SCHEMA, Network, conform_to_schema
from linkage.methods.fusion import calibration
from linkage.methods.fusion.belief_propagation import Matching
from linkage.methods.fusion.calibration import Calibration, CandidateLists
from linkage.methods.fusion.packed_pairs import pack_pairs
from linkage.methods.fusion.ranker import Ranker
from linkage.signals.graph.similarity import GraphFeatures, NeighbourSimilarity
from linkage.signals.images import compute_perceptual_hash
from linkage.signals.names.similarity import NameSimilarity
from linkage.signals.node_features import build_feature_similarity
from linkage.synthetic.images import draw_avatar


def build_network(**columns):
    profiles = pl.DataFrame(columns).with_columns(id=pl.row_index().cast(pl.String))
    return Network(
        "n",
        conform_to_schema(profiles, PROFILE_SCHEMA).hstack(
            profiles.drop(PROFILE_SCHEMA.names(), strict=False)
        ),
    )


def build_keys(*values):
    return np.array(values, np.int32)


def test_common_subsequences_match_rapidfuzz():
    rng = np.random.default_rng(0)
    source_names, target_names = (
        ["".join(rng.choice([*"abc1"], size)) for size in range(1, 31)] for _ in range(2)
    )
    pairs = list(product(range(30), repeat=2))
    names = NameSimilarity(build_network(username=source_names), build_network(username=target_names))
    similarity = names.fit_similarity(build_keys(), build_keys())
    actual = similarity.compare(*(build_keys(*keys) for keys in zip(*pairs, strict=True)))
    expected = [LCSseq.normalized_similarity(source_names[i], target_names[j]) for i, j in pairs]
    assert actual["username with username: subsequence of longer"] == pytest.approx(expected)


def test_names_match_across_scripts_and_fields():
    names = NameSimilarity(build_network(name=["Иван Петров"]), build_network(username=["ivan_petrov"]))
    similarity = names.fit_similarity(build_keys(), build_keys())
    assert similarity.compare(build_keys(0), build_keys(0))["similarity"] == pytest.approx([1])


def test_character_substitution_is_learned_from_training_names():
    source_names = [
        f"{prefix}q{suffix}" for prefix, suffix in product(["ma", "li", "so", "ne"], ["ir", "an", "ul", "es"])
    ]
    target_names = [name.replace("q", "k") for name in source_names]
    names = NameSimilarity(
        build_network(username=[*source_names, "taqo"]),
        build_network(username=[*target_names, "tako", "tapo"]),
    )
    similarity = names.fit_similarity(build_keys(*range(16)), build_keys(*range(16)))
    seen_cost, unseen_cost = similarity.compare(build_keys(16, 16), build_keys(16, 17))[
        "username: respelling cost"
    ]
    assert seen_cost < unseen_cost - 1


def test_attributes_match_only_within_their_column():
    source = build_network(born=["1980"], joined=["2001"])
    target = build_network(born=["1980", "2001"], joined=["2001"] * 2)
    similarity = build_feature_similarity(source, target)
    full_match, partial_match = similarity.compare(build_keys(0, 0), build_keys(0, 1))["similarity"]
    assert full_match == pytest.approx(1)
    assert 0 < partial_match < 0.6


def test_resized_image_has_a_similar_hash(tmp_path):
    draw_avatar(1, 1).save(tmp_path / "a.png")
    draw_avatar(1, 1).resize((90, 90)).save(tmp_path / "b.jpg")
    Image.effect_mandelbrot((90, 90), (-2, -1, 1, 2), 50).save(tmp_path / "c.png")
    original, resized, unrelated = (
        compute_perceptual_hash(tmp_path / name) for name in ("a.png", "b.jpg", "c.png")
    )
    assert (original != resized).sum() <= 8 < 20 <= (original != unrelated).sum()


def test_common_neighbours_equal_a_matrix_product():
    rng = np.random.default_rng(0)
    edge_tables = [pl.DataFrame(rng.integers(20, size=(60, 2)), ["from", "to"]).unique() for _ in range(2)]
    graphs = [
        GraphFeatures.from_network(
            Network("n", build_network(name=[""] * 20).identities, conform_to_schema(edges, EDGES_SCHEMA))
        )
        for edges in edge_tables
    ]
    beliefs = csr_array(np.diag(rng.random(20, np.float32))[rng.permutation(20)])
    sources, targets = np.indices((20, 20), np.int32).reshape(2, -1)
    expected = (graphs[0].edges @ beliefs @ graphs[1].edges).toarray().ravel()
    actual = NeighbourSimilarity(*graphs, beliefs).compare(sources, targets)["common"]
    assert np.sinh(actual) / 2 == pytest.approx(expected, abs=1e-4)


def test_contested_target_is_assigned_to_the_source_without_alternatives():
    matching = Matching.from_log_odds(
        pack_pairs(build_keys(0, 0, 1), build_keys(0, 1, 0)), np.float32([9, 8, 9]), (2, 2)
    )
    assert matching.probabilities == pytest.approx([0, 1, 1], abs=0.01)


def test_attributions_sum_to_the_change_in_log_odds():
    sample_normal = np.random.default_rng(0).normal
    ranker = Ranker(
        sample_normal(size=4), 1.0, sample_normal(size=(4, 6)), sample_normal(size=6), sample_normal(size=6)
    )
    features = sample_normal(size=(50, 4))
    baseline = sample_normal(size=4)
    change = ranker.predict_log_odds(features) - ranker.predict_log_odds(baseline[None])
    assert ranker.compute_attributions(features, baseline).sum(axis=1) == pytest.approx(change, abs=1e-5)


def test_calibration_on_matched_sources_transfers_to_a_low_match_rate():
    rng = np.random.default_rng(0)

    def generate_lists(count, match_rate):
        is_true = (np.arange(10) == 0) & (rng.random((count, 1)) < match_rate)
        log_odds = 5 * rng.normal(np.where(is_true, 3, 0)).ravel()
        return CandidateLists(np.arange(count).repeat(10), is_true.ravel()), log_odds

    fitted_calibration = Calibration.from_lists(*generate_lists(2000, 1))
    lists, log_odds = generate_lists(10_000, 0.2)
    match_rate = calibration.estimate_match_rate(
        lists.list_ids, fitted_calibration.compute_likelihood_ratios(log_odds)
    )
    probabilities = calibration.compute_probabilities(
        lists.list_ids, fitted_calibration.compute_likelihood_ratios(log_odds), match_rate
    )
    top_indices = calibration.find_top_candidates(lists.list_ids, probabilities)
    assert match_rate == pytest.approx(0.2, abs=0.03)
    assert (
        calibration.compute_calibration_error(probabilities[top_indices], lists.is_true[top_indices]) < 0.03
    )
