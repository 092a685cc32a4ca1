"""Test the baseline method against its worked example and a brute-force search."""

import unicodedata
from collections import Counter
from math import hypot
from random import Random

import polars as pl
import pytest

from linkage import InputError, Solution, link, score
from linkage.methods.baseline.method import SOURCES_PER_BATCH
from linkage.methods.method import TIE_CAP
from linky.cli.main import main


def get_scores_by_pair(solution):
    return {(source, target): value for source, target, value in solution.rankings.rows()}


def compute_brute_force_scores(sources, targets, k, training_targets):
    """Return the top `k` scores by pair, computed from the definition over all pairs."""

    def count_trigrams(name):
        name = unicodedata.normalize("NFKC", name or "").casefold()
        return Counter(name[index : index + 3] for index in range(max(len(name) - 2, 1)) if name)

    frequencies = Counter(gram for name in sources + targets for gram in count_trigrams(name))

    def build_vector(name):
        weights = {gram: count / frequencies[gram] for gram, count in count_trigrams(name).items()}
        return {gram: weight / hypot(*weights.values()) for gram, weight in weights.items()}

    top_scores = {}
    target_vectors = [build_vector(name) for name in targets]
    for source, source_vector in enumerate(map(build_vector, sources)):
        scores = [
            sum(weight * target_vector.get(gram, 0) for gram, weight in source_vector.items())
            for target_vector in target_vectors
        ]
        counted_scores = sorted(
            (value for index, value in enumerate(scores) if index not in training_targets), reverse=True
        )
        threshold = counted_scores[k - 1] * (1 - 1e-12) if len(counted_scores) >= k else 0
        top_scores |= {
            (source, target): value for target, value in enumerate(scores) if value and value >= threshold
        }
    return top_scores


@pytest.fixture
def worked_example(make_dataset):
    sources = ["roylee1314", "bernardsoon", "lee_nanana"]
    targets = ["roy_lee87", "roylee1", "bernnn"]
    return make_dataset(sources, targets, truth=[(0, 0), (1, 2), (2, 1)])


def test_worked_example_has_the_documented_scores(worked_example):
    expected = {
        (0, 0): 0.038533428,
        (0, 1): 0.485178555,
        (1, 2): 0.115470054,
        (2, 0): 0.008261454,
        (2, 1): 0.019552793,
    }
    assert get_scores_by_pair(link(worked_example)) == pytest.approx(expected, abs=1e-9)


def test_worked_example_has_the_expected_metrics(worked_example):
    solution = link(worked_example)
    complete = score(worked_example, solution).metrics
    assert (complete["prec@1"], complete["mrr"]) == pytest.approx((2 / 3, 5 / 6))
    partial = score(worked_example, Solution(solution.rankings.filter(pl.col("source") != 1))).metrics
    assert (partial["prec@1"], partial["mrr"]) == pytest.approx((1 / 3, 1 / 2))


@pytest.mark.parametrize("k", [1, 3, 10, 1000])
@pytest.mark.parametrize("alphabet", ["ab", "abcA_", "aabcdefg1ßＡ李😀"])
@pytest.mark.parametrize("training_count", [0, 60])
def test_search_matches_brute_force(make_dataset, k, alphabet, training_count):
    rng = Random(f"{k} {alphabet}")
    names = ["".join(rng.choices(alphabet, k=rng.randint(0, 10))) or None for _ in range(350)]
    sources = names[:150]
    targets = names[150:]
    training = list(enumerate(rng.sample(range(200), training_count)))
    solution = link(make_dataset(sources, targets, training=training), top_k=k)
    expected = compute_brute_force_scores(sources, targets, k, {target for _, target in training})
    assert solution.rankings.height == len(expected)
    assert get_scores_by_pair(solution) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("tie_size", "retained_count"), [(TIE_CAP + 1, TIE_CAP + 1), (TIE_CAP + 2, 0)])
def test_tie_at_the_cutoff_is_included_or_dropped_in_full(make_dataset, tie_size, retained_count):
    dataset = make_dataset(["annabel"] * 3, ["anna"] * tie_size + ["annabel"])
    rankings = link(dataset, top_k=2).rankings
    assert rankings.height == 3 * (1 + retained_count)
    assert rankings.filter(source=2)["target"][0] == tie_size


def test_sources_in_all_batches_are_ranked(make_dataset):
    names = [chr(0x4E00 + key) for key in range(SOURCES_PER_BATCH + 10)]
    assert link(make_dataset(names, names)).rankings.rows() == [(key, key, 1.0) for key in range(len(names))]


def test_names_shorter_than_a_trigram_match_their_counterparts(tiny):
    pairs = link(tiny).table(tiny).select("source", "target").rows()
    assert pairs == [("007", "7"), ("9007199254740993", "a"), ("9007199254740992", "b")]


def test_network_without_usernames_is_rejected(make_dataset):
    with pytest.raises(InputError, match="needs usernames, and the target network has none"):
        link(make_dataset(["ann"], [None]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 0}, r"top_k must be in \[1, 1000\], got 0"),
        ({"top_k": "3"}, "of type int"),
        ({"depth": 3}, "no parameter 'depth'"),
        ({"method": "magic"}, "no method 'magic'"),
        ({"split": "other"}, "no split 'other'"),
    ],
)
def test_invalid_option_is_rejected(tiny, options, message):
    with pytest.raises(InputError, match=message):
        link(tiny, **options)


def test_solution_that_loses_every_candidate_to_a_tie_is_rejected(make_dataset):
    with pytest.raises(InputError, match=r"no candidate for any source: .* more than 1,100 targets tie"):
        link(make_dataset(["anna"] * 3, ["anna"] * 5000))


def test_command_reports_the_sources_that_lose_their_candidates_to_a_tie(
    write_dataset_files, tmp_path, capsys
):
    files = {
        f"{side}/identities.csv": "id,username\nb,bob\n"
        + "".join(f"{index},anna\n" for index in range(count))
        for side, count in {"source": 20, "target": 2000}.items()
    }
    argv = [
        "link",
        str(write_dataset_files(files)),
        "--method",
        "baseline",
        "--out",
        str(tmp_path / "run.csv"),
    ]
    assert main(argv) == 0
    assert "sources without a candidate: 20 of 21" in capsys.readouterr().err
