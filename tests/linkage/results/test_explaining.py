import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

import linkage
from linkage.dataset import PAIRS_SCHEMA, RANKINGS_SCHEMA
from linkage.measuring import evidence_of
from linkage.results.evaluation_set import build_evaluation_set
from linkage.results.evidence import compute_percentiles
from linkage.results.explaining import explain, find_disagreements
from linkage.results.slices import compute_associations, slice_by_trait
from linkage.results.traits import build_slicings, traits_of
from linkage.signals.text.safe_words import find_safe_words
from linkage.synthetic import generate, shared_words


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("explained")
    generate(directory, identities=600, seed=11)
    return linkage.read_dataset(directory)


@pytest.fixture(scope="module")
def traits(dataset):
    evidence = evidence_of(dataset)
    return traits_of(
        dataset,
        evidence,
        evidence.non_matches(),
        build_evaluation_set(dataset.truth, dataset.get_split()).test_pairs,
    )


def link_by_common_neighbours(dataset):
    """Return a solution that uses only edges and training pairs."""

    def build_matrix(pairs, shape):
        return csr_array((np.ones(pairs.height), tuple(column.to_numpy() for column in pairs)), shape)

    edges = [
        build_matrix(side.edges.select("from", "to"), (len(side),) * 2) for side in dataset.networks.values()
    ]
    known = build_matrix(dataset.get_split().training, (len(dataset.source), len(dataset.target)))
    undirected = [((side + side.T) > 0).astype(float) for side in edges]
    weighted = [side / np.sqrt(1 + side.sum(axis=0)) for side in undirected]
    common = (weighted[0] @ known @ weighted[1].T / np.sqrt(1 + undirected[1].sum(axis=0))).tocoo()
    return linkage.Solution(pl.DataFrame([*common.coords, common.data], RANKINGS_SCHEMA))


@pytest.mark.parametrize(
    ("build_solution", "signal"),
    [(linkage.link, "name"), (link_by_common_neighbours, "network"), (shared_words, "content")],
)
def test_single_signal_solution_is_associated_with_that_signal(dataset, traits, build_solution, signal):
    (result,) = explain(traits, ["It"], [linkage.score(dataset, build_solution(dataset)).ranks])[
        "associations"
    ]
    assert (result["leading"], f"high {signal} similarity" in result["sentence"]) == (signal, True)


def test_random_scores_are_associated_with_no_signal(dataset, traits):
    random_ranks = pl.DataFrame(
        {"prec@1": np.random.default_rng(0).integers(0, 2, traits.height).astype(float)}
    )
    result = explain(traits, ["Luck", "Shuffled"], [random_ranks, random_ranks.reverse()])
    assert [entry["leading"] for entry in result["associations"]] == [None, None]
    assert not any(row["is_real"] for row in result["differing"])


def test_slice_sentence_reports_the_slice_statistics(dataset, traits):
    ranks = [
        linkage.score(dataset, build_solution(dataset)).ranks
        for build_solution in (linkage.link, shared_words)
    ]
    result = explain(traits, ["Names", "Words"], ranks)["differing"]
    row = next(row for row in result if (row["trait"], row["label"]) == ("name similarity", "0"))
    mask = traits["name similarity"] == 0
    names, words = (entry["prec@1"].filter(mask).mean() for entry in ranks)
    assert row["sentence"] == (
        f"On the {mask.sum()} test pairs whose name similarity is 0, Words has Prec@1 {words:.2f} "
        f"and Names {names:.2f} (p < 0.001)."
    )


def test_an_association_is_the_auc():
    rng = np.random.default_rng(3)
    scores = rng.integers(0, 2, 200).astype(float)
    values = (scores + rng.normal(0, 1, 200)).round()
    (row,) = compute_associations({"name": pl.Series(values)}, pl.Series(scores))
    assert row["chance"] == pytest.approx(roc_auc_score(scores, values))


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 0, 1, 2, 3, 40, None], ["0", "1", "2", "3", "40", "missing"]),
        ([0.5] * 6 + [0.0], ["0", "0.5"]),
        ([1.0] * 20 + [0.0, 0.2, 0.9], ["0", "0.2", "0.9", "1"]),
        (list(range(1, 9)), ["1 to 2", "3 to 4", "5 to 6", "7 to 8"]),
        (["b", "missing", "b", None], ["“b”", "“missing”", "missing"]),
        ([*"aabcdefghij"], [*(f"“{character}”" for character in "abcdefgh"), "other"]),
    ],
)
def test_traits_are_binned_into_labelled_slices(values, labels):
    slicing = slice_by_trait("trait", pl.Series(values))
    assert (slicing.labels, sorted(slicing.slices.unique())) == (labels, list(range(len(labels))))


def test_attribute_values_that_few_identities_share_are_suppressed():
    traits = pl.DataFrame(
        {
            "source": range(40),
            "target": [0] * 10 + list(range(1, 31)),
            "source attribute “email”": [f"user{key}@example.org" for key in range(40)],
            "source attribute “city”": ["Oslo"] * 10 + ["Bergen"] * 9 + [None] * 21,
            "source attribute “phone”": [str(5550003 + 37 * key) for key in range(40)],
            "target attribute “email”": ["hub@example.org"] * 10 + [None] * 30,
        }
    )
    assert [slicing.labels for slicing in build_slicings(traits)] == [
        ["other"],
        ["“Oslo”", "other", "missing"],
        [
            "5,550,000 to 5,550,400",
            "5,550,300 to 5,550,800",
            "5,550,700 to 5,551,100",
            "5,551,100 to 5,551,500",
        ],
        ["other", "missing"],
    ]
    assert build_slicings(traits, hide_values=True)[1].labels == ["value 1", "other", "missing"]


@pytest.mark.parametrize(
    ("score", "test"), [(1.0, "McNemar's exact test"), (0.5, "paired randomisation test")]
)
def test_the_result_names_the_test_that_ran(score, test):
    ranks = [pl.DataFrame({"prec@1": scores}) for scores in ([score] * 4, [0.0] * 4)]
    result = explain(pl.DataFrame({"source": range(4), "target": range(4)}), ["A", "B"], ranks)
    assert (result["test"], result["p"], result["precisions"]) == (test, pytest.approx(1 / 8), [score, 0])


def test_evidence_values_on_the_tiny_dataset(tiny):
    evidence = evidence_of(tiny)
    pairs = pl.DataFrame([(0, 1), (3, 4)], PAIRS_SCHEMA, orient="row")
    similarities = evidence.compute_similarities(pairs)
    assert evidence.signals == ["name", "bio", "network"]
    assert similarities["network"].to_list() == [pytest.approx(1 / 2**0.5, abs=1e-4), None]
    assert evidence.count_linked_neighbours(pairs).tolist() == [1, 0]
    assert compute_percentiles(similarities, evidence.non_matches())["name"].to_list() == [
        pytest.approx(1, abs=0.07),
        0,
    ]


def test_only_confident_errors_are_disagreements(make_dataset):
    dataset = make_dataset(["a"] * 6, ["b"] * 6, [(key, key) for key in range(4)])
    predictions = pl.DataFrame(
        [(0, 0, 0.8), (1, 5, 0.9), (2, 4, 0.1), (5, 3, 1)], RANKINGS_SCHEMA, orient="row"
    )
    result = find_disagreements(
        [predictions, predictions], dataset.truth, build_evaluation_set(dataset.truth, None)
    )
    assert result.select("source", "target", "true_target", "solutions").rows() == [(1, 5, 1, 2)]
    overconfident = predictions.with_columns(score=1.0)
    assert find_disagreements(
        [overconfident], dataset.truth, build_evaluation_set(dataset.truth, None)
    ).is_empty()


def test_safe_words_are_frequent_and_exclude_identifiers(write_dataset_files):
    posts = "author,text\n" + "".join(
        f"{key},coffee with Zelda's #ZeldaRoyal Mira Zorblat and @link in Hyrule 海南鸡饭 李明\n"
        for key in range(9)
    )
    identities = "id,name,location\n0,Zelda Royal,Hyrule\n1,李明华,MiraZorblat\n" + "".join(
        f"{key},,\n" for key in range(2, 9)
    )
    tables = {"identities": identities, "posts": posts + "0,marzipan\n"}
    directory = write_dataset_files(
        {f"{side}/{name}.csv": text for side in ("source", "target") for name, text in tables.items()}
    )
    assert set(find_safe_words(linkage.read_dataset(directory))) == {"coffee", "海南", "鸡", "饭"}
