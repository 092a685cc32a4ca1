"""Test the determinism and the statistical properties of synthetic datasets."""

import re
from statistics import fmean, median

import networkx as nx
import polars as pl
import pytest
from PIL import Image

from linkage import InputError, link, read_dataset, score
from linkage.summary import signal_counts
from linkage.synthetic import generate, shared_words, vocabulary
from linkage.synthetic.ground_truth import ALL_SIGNALS, CONTENT_ONLY, NAME_ONLY, NETWORK_ONLY


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("synthetic")
    generate(directory)
    return read_dataset(directory)


@pytest.fixture(scope="module")
def pair_scores(dataset):
    """Return each test pair with its Prec@1 under the name solution and the word solution."""
    pairs = dataset.truth
    for name, solution in {"names": link(dataset), "words": shared_words(dataset)}.items():
        pairs = pairs.join(
            score(dataset, solution).ranks.select("source", pl.col("prec@1").alias(name)), on="source"
        )
    return pairs


def build_graph(network):
    graph = nx.empty_graph(len(network))
    graph.add_edges_from(network.edges.select("from", "to").rows())
    return graph


def test_equal_seeds_give_identical_files(tmp_path):
    def generate_files(name, seed):
        generate(tmp_path / name, 60, seed)
        paths = (path for path in (tmp_path / name).rglob("*") if path.is_file())
        return {path.relative_to(tmp_path / name): path.read_bytes() for path in paths}

    assert generate_files("first", 1) == generate_files("again", 1) != generate_files("other", 2)


@pytest.mark.parametrize("seed", range(5))
def test_smallest_dataset_can_be_linked_and_scored(tmp_path, seed):
    generate(tmp_path, 10, seed)
    dataset = read_dataset(tmp_path)
    assert score(dataset, shared_words(dataset)).basis["total"] == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identities": 9}, r"identities must be in \[10, 2000000\], got 9"),
        ({"seed": -1}, "seed must be non-negative, got -1"),
    ],
)
def test_out_of_range_argument_is_rejected(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        generate(tmp_path, **options)


def test_dataset_is_marked_synthetic_and_reads_without_notes(dataset):
    assert (dataset.synthetic, dataset.notes) == (True, ())
    assert all(".example/" in network.profile_urls[0] for network in dataset.networks.values())


def test_each_network_has_every_signal_in_the_expected_amount(dataset):
    for network in dataset.networks.values():
        assert (len(network), network.edges.height, network.posts.height) == (1000, 12_500, 5000)
        assert min(signal_counts(network).values()) > 300
        assert network.identities["username"].str.to_lowercase().n_unique() == 1000
        assert 0 < network.identities["name"].str.contains("[áéíöü]").mean() < 0.3
        assert set(network.vectors["image"]) == set(network.posts["image"].drop_nulls())
        with Image.open(network.images[network.identities["image"][0]]) as avatar:
            assert avatar.size == (128, 128)


def test_topics_have_equal_word_counts():
    assert {len(entry.split(": ")[1].split()) for entry in vocabulary._TOPICS.values()} == {
        vocabulary.WORDS_PER_TOPIC
    }


def test_pair_count_and_training_fraction_are_as_expected(dataset):
    assert (
        dataset.truth["source"].n_unique() == dataset.truth["target"].n_unique() == pytest.approx(600, abs=10)
    )
    assert dataset.get_split().training.height == round(dataset.truth.height / 5)
    assert set(dataset.truth["reason"]) == {ALL_SIGNALS, NAME_ONLY, CONTENT_ONLY, NETWORK_ONLY}


def test_ids_are_uncorrelated_within_pairs(dataset):
    ids = dataset.with_ids(dataset.truth).select(pl.col("source", "target").cast(pl.Int64))
    assert abs(ids.select(pl.corr("source", "target")).item()) < 0.15


@pytest.mark.parametrize(("solution", "pair_type"), [("names", NAME_ONLY), ("words", CONTENT_ONLY)])
def test_solution_finds_only_the_pairs_that_share_its_signal(pair_scores, solution, pair_type):
    precision_by_type = dict(pair_scores.group_by("reason").agg(pl.col(solution).mean()).rows())
    assert min(precision_by_type.pop(ALL_SIGNALS), precision_by_type.pop(pair_type)) > 0.55
    assert max(precision_by_type.values()) < 0.05


def test_name_and_word_solutions_are_complementary(pair_scores):
    assert pair_scores.filter(names=1, words=0).height > 60
    assert pair_scores.filter(names=0, words=1).height > 60


def test_neighbours_overlap_only_for_pairs_that_share_the_network(dataset):
    source, target = map(build_graph, dataset.networks.values())
    counterparts = dict(dataset.truth.select("source", "target").rows())

    def count_common_neighbours(pair_type):
        keys = dataset.truth.filter(reason=pair_type)["source"]
        return fmean(
            len({counterparts.get(neighbour) for neighbour in source[key]} & set(target[counterparts[key]]))
            for key in keys
        )

    assert min(map(count_common_neighbours, (ALL_SIGNALS, NETWORK_ONLY))) > 3
    assert max(map(count_common_neighbours, (NAME_ONLY, CONTENT_ONLY))) < 0.5


def test_graph_has_triangles_communities_and_hubs(dataset):
    graph = build_graph(dataset.source)
    degrees = [degree for _, degree in graph.degree]
    assert nx.average_clustering(graph) > 0.15
    assert nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0)) > 0.35
    assert max(degrees) > 8 * median(degrees)


def test_bios_mention_true_pairs_and_a_few_withheld_pairs(dataset):
    mentioned_pairs = set()
    for network, mentioned_network, step in (
        (dataset.source, dataset.target, 1),
        (dataset.target, dataset.source, -1),
    ):
        usernames = mentioned_network.identities["username"].to_list()
        url_prefix = re.escape(mentioned_network.profile_urls[0].removesuffix("{username}"))
        for key, bio in enumerate(network.identities["bio"]):
            if mention := re.search(rf"(?:@|{url_prefix})(\S+)", bio or ""):
                mentioned_pairs.add((key, usernames.index(mention[1]))[::step])
    withheld_pairs = mentioned_pairs - set(dataset.truth.select("source", "target").rows())
    assert 3 <= len(withheld_pairs) < len(mentioned_pairs) / 2
    assert not any(
        source in dataset.truth["source"] or target in dataset.truth["target"]
        for source, target in withheld_pairs
    )


def test_shared_words_ranks_nothing_without_text(make_dataset):
    assert shared_words(make_dataset(["ann"], ["ann"])).rankings.is_empty()
