"""Test A-N-DIST against the paper's table and a reference implementation, and test its search."""

import random
from dataclasses import replace

import polars as pl
import pytest
from rapidfuzz.distance import Levenshtein
from sklearn.metrics import roc_auc_score

from benchmarks.andist_recall import compute_recall
from linkage import InputError, link, read_dataset, score
from linkage.methods import andist
from linkage.methods.method import TIE_CAP
from linkage.signals.names.ndist import (
    MEASURES,
    compute_distance,
    compute_pair_similarities,
    compute_similarity,
    pack_names,
)
from linkage.signals.names.ndist_encoding import MAX_NAME_LENGTH
from linkage.synthetic import generate


def compute_reference_distance(left, right, measure):
    """Return the distance between `left` and `right` by evaluating the recurrence directly."""
    _, n, discounts_vowels = MEASURES[measure]

    def extract_grams(name):
        padded = [None] * (n - 1) + list(name)
        return [padded[index : index + n] for index in range(len(name))]

    def compute_substitution_cost(pair):
        if pair[0] == pair[1]:
            return 0
        return 0.5 if discounts_vowels and set(pair) <= set("aeiouy") else 1

    previous_row = list(range(len(right) + 1))
    for row, left_gram in enumerate(extract_grams(left), 1):
        current_row = [row]
        for column, right_gram in enumerate(extract_grams(right)):
            pairs = [pair for pair in zip(left_gram, right_gram, strict=True) if pair != (None, None)]
            substitution = previous_row[column] + sum(map(compute_substitution_cost, pairs)) / len(pairs)
            current_row.append(min(previous_row[column + 1] + 1, current_row[-1] + 1, substitution))
        previous_row = current_row
    return previous_row[-1]


def generate_names(count, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices("aeybk -李\0", k=rng.randint(0, 9))) for _ in range(count)]


@pytest.fixture(scope="module")
def published_table(inputs):
    rows = pl.read_csv(inputs / "andist-table2.csv").to_dicts()
    for row in rows:
        names = row["s"], row["t"], row["measure"].lower().replace("_", "-").replace("ld", "levenshtein")
        row["actual"] = compute_distance(*names), compute_similarity(*names)
    return rows


def test_all_table_entries_match_the_definition(published_table):
    assert len(published_table) == 50
    for row in published_table:
        assert row["actual"] == pytest.approx((row["recommended_dist"], row["recommended_sim"]), abs=1e-6)


def test_published_table_is_reproduced_except_for_four_entries(published_table):
    mismatches = {
        (row["row"], row["measure"])
        for row in published_table
        if row["actual"] != pytest.approx((row["published_dist"], row["published_sim"]), abs=0.0051)
    }
    assert mismatches == {(3, "ANDIST_BI"), (3, "ANDIST_TRI"), (10, "ANDIST_BI"), (10, "ANDIST_TRI")}


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [("osama", "usama", 0.75), ("osama", "xsama", 1.5), ("same", "some", 0.5), ("same", "sake", 1.0)],
)
def test_only_vowel_substitutions_cost_half(left, right, expected):
    assert compute_distance(left, right) == pytest.approx(expected)


def test_unrelated_names_have_low_similarity():
    assert compute_similarity("john smith", "xqzv bkrtw") == pytest.approx(0.2)


def test_names_are_case_folded_and_truncated():
    assert compute_similarity("STRASSE", "straße") == compute_similarity("", "") == 1
    assert compute_similarity("", "a") == 0
    assert compute_similarity("ab" * 50_000, "ab" * MAX_NAME_LENGTH + "c") == 1


@pytest.mark.parametrize("measure", MEASURES)
def test_kernel_matches_the_reference_across_simd_lanes(measure):
    source_names = generate_names(8, seed=1)
    target_names = generate_names(150, seed=2)
    pairs = [(i, j) for i in range(len(source_names)) for j in range(len(target_names))]
    sources, targets = zip(*pairs, strict=True)
    actual = compute_pair_similarities(
        pack_names(pl.Series(source_names)), sources, pack_names(pl.Series(target_names)), targets, measure
    )
    names = [(source_names[i], target_names[j]) for i, j in pairs]
    assert actual.tolist() == pytest.approx(
        [1 - compute_reference_distance(*pair, measure) / max(*map(len, pair), 1) for pair in names]
    )


def test_distances_are_symmetric_and_the_vowel_discount_never_increases_them():
    for left, right in zip(generate_names(40, seed=3), generate_names(40, seed=4), strict=True):
        assert all(
            compute_distance(left, right, measure) == compute_distance(right, left, measure)
            for measure in MEASURES
        )
        assert compute_distance(left, right, "andist-bi") <= compute_distance(left, right, "ndist-bi")
        assert compute_distance(left, right, "andist-tri") <= compute_distance(left, right, "ndist-tri")
        assert compute_distance(left, right, "levenshtein") == pytest.approx(
            Levenshtein.distance(left, right)
        )


@pytest.mark.parametrize("measure", MEASURES)
def test_aliases_are_separable_from_random_pairs(benchmarks_directory, measure):
    dataset = read_dataset(benchmarks_directory / "arabic-variants")
    sources, targets = dataset.get_split().training
    source_names, target_names = (
        pack_names(network.identities["username"]) for network in dataset.networks.values()
    )
    alias_scores, random_scores = (
        compute_pair_similarities(source_names, sources, target_names, keys, measure)
        for keys in (targets, targets.shuffle(0))
    )
    assert (
        roc_auc_score([1] * len(alias_scores) + [0] * len(random_scores), [*alias_scores, *random_scores])
        > 0.9
    )


@pytest.mark.parametrize("search", ["exhaustive", "shortlist"])
class TestSearchModes:
    def test_short_names_in_any_script_match_their_counterparts(self, tiny, search):
        best = link(tiny, andist.METHOD, search=search).table(tiny).filter(score=1)
        assert set(best["target"]) == {"7", "a", "b"}

    def test_missing_and_very_long_names_are_handled(self, make_dataset, search):
        dataset = make_dataset([None, "", " ", "x" * 50_000], ["", None, "x" * 60_000])
        assert link(dataset, andist.METHOD, search=search).rankings.rows() == [(3, 2, 1)]
        blank = make_dataset([" "], [" "])
        assert link(blank, andist.METHOD, search=search, ignore_spaces=True).rankings.is_empty()

    def test_top_k_excludes_training_targets_and_includes_ties(self, make_dataset, search):
        dataset = make_dataset(["maria", "zed"], ["maria", "marib", "maric", "mark"], training=[(1, 0)])
        rankings = link(dataset, andist.METHOD, search=search, top_k=1).rankings
        assert rankings.filter(source=0)["target"].to_list() == [0, 1, 2]

    def test_tie_above_the_cap_is_dropped(self, make_dataset, search):
        dataset = make_dataset(["maria"], ["maria", *["mario"] * (4 * TIE_CAP)])
        assert link(dataset, andist.METHOD, search=search).rankings.rows() == [(0, 0, 1)]

    def test_spaces_can_be_ignored(self, make_dataset, search):
        dataset = make_dataset(["abu bakr"], ["abubakr"])
        assert link(dataset, andist.METHOD, search=search).rankings["score"].item() < 1
        assert link(dataset, andist.METHOD, search=search, ignore_spaces=True).rankings["score"].item() == 1


def test_missing_username_falls_back_to_display_name(tiny):
    def clear_target_columns(*columns):
        identities = tiny.target.identities.with_columns(
            pl.lit(None, pl.String).alias(column) for column in columns
        )
        return replace(tiny, target=replace(tiny.target, identities=identities))

    assert link(clear_target_columns("username"), andist.METHOD).rankings.height
    assert score(tiny, link(tiny, andist.METHOD, compare="name")).metrics["prec@1"] >= 0.75
    with pytest.raises(InputError, match="needs usernames or display names"):
        link(clear_target_columns("username", "name"), andist.METHOD)


def test_shortlist_recalls_exhaustive_results_in_any_row_order(tmp_path, make_dataset):
    generate(tmp_path, identities=400, seed=5)
    names = read_dataset(tmp_path).source.identities["username"].to_list()
    rng = random.Random(0)
    targets = [left[:5] + right[5:] for left, right in (rng.sample(names, 2) for _ in range(20_000))]
    dataset = make_dataset(names[:100], targets)
    exhaustive, shortlisted = (
        link(dataset, andist.METHOD, search=search).rankings for search in ("exhaustive", "shortlist")
    )
    assert compute_recall(exhaustive, shortlisted, 10) >= 0.98
    assert compute_recall(exhaustive, shortlisted.gather_every(2), 10) < 0.7

    reversed_rankings = link(
        make_dataset(names[:100], targets[::-1]), andist.METHOD, search="shortlist"
    ).rankings
    restored = {
        (source, len(targets) - 1 - target, value) for source, target, value in reversed_rankings.rows()
    }
    assert restored == set(shortlisted.rows())
