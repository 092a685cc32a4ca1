from dataclasses import replace
from itertools import combinations, product

import networkx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from linkage import Dataset, InputError, read_dataset
from linkage.analyses import analyse
from linkage.analyses.communities.evaluation import compute_nccg
from linkage.analyses.communities.lda import InterestTensor
from linkage.analyses.communities.louvain import cluster_by_cosine, run_louvain
from linkage.analyses.communities.parameters import CommunityParameters
from linkage.analyses.communities.regions import find_regions, unpack_bitset
from linkage.analyses.communities.word2vec import build_huffman_tree, embed_users
from linkage.utils.arrays import normalize_rows
from tests.utils import planted


def build_interests(tensor):
    cells = np.nonzero(tensor >= 0.1)
    return InterestTensor(tensor.shape, *cells, tensor[cells])


def find_region_set(tensor, **parameters):
    search = find_regions(build_interests(tensor), CommunityParameters(**parameters))
    assert not search.is_truncated
    return {(tuple(unpack_bitset(users)), topics, intervals) for users, topics, intervals in search.regions}


def find_regions_by_brute_force(tensor, is_valid):
    def list_subsets(count, min_size):
        return [subset for size in range(min_size, count + 1) for subset in combinations(range(count), size)]

    blocks = product(*map(list_subsets, tensor.shape, (2, 1, 1), strict=True))
    valid = [block for block in blocks if is_valid(tensor[np.ix_(*block)])]
    return {
        block
        for block in valid
        if not any(
            superset != block and all({*a} <= {*b} for a, b in zip(block, superset, strict=True))
            for superset in valid
        )
    }


def compute_rand_index(labels):
    return adjusted_rand_score(np.arange(len(labels)) % 4, labels)


def build_single_network_dataset(network):
    return Dataset(network, planted.build_network(1))


def test_the_regions_of_a_small_tensor_are_exact():
    tensor = np.array(
        [[[0.5, 0.5, 0], [0.5, 0.5, 0]], [[0.5, 0.55, 1], [0.5, 0.45, 0]], [[0, 0.9, 1], [0, 0.05, 0]]]
    )
    assert find_region_set(tensor) == {
        ((0, 1), (0, 1), (0, 1)),
        ((1, 2), (0,), (1, 2)),
        ((0, 1, 2), (0,), (1,)),
    }


@pytest.mark.parametrize("seed", range(8))
def test_regions_match_a_brute_force_search(seed):
    tensor = np.random.default_rng(seed).choice([0, 0.22, 0.27, 0.32], (5, 3, 4))
    assert find_region_set(tensor) == find_regions_by_brute_force(tensor, lambda block: block.min() >= 0.1)
    band_regions = find_regions_by_brute_force(
        tensor, lambda block: block.min() >= 0.1 and np.ptp(block) < 0.09
    )
    assert find_region_set(tensor, condition="band") == band_regions


def test_an_exponential_search_is_truncated_at_search_steps():
    assert len(find_region_set(1 - np.eye(12)[:, None], window=12)) == 2**12 - 12 - 2
    search = find_regions(
        build_interests(1 - np.eye(30)[:, None]), CommunityParameters(window=30, search_steps=5000)
    )
    assert (search.is_truncated, len(search.regions), len(search.cells)) == (True, 5000, 30)


@pytest.mark.parametrize(("condition", "shuffle_days"), [*product(["threshold", "band"], [False, True])])
def test_timing_separates_planted_groups(condition, shuffle_days):
    tensor = np.zeros((80, 10, 24))
    for user, day, proportions in planted.generate_temporal_groups(shuffle_days=shuffle_days):
        tensor[user, :, day] = proportions
    parameters = CommunityParameters(condition=condition, dimensions=32)
    labels = cluster_by_cosine(
        embed_users(find_regions(build_interests(tensor), parameters), 80, parameters), 1, 0
    )
    assert compute_rand_index(labels) <= 0.6 if shuffle_days else compute_rand_index(labels) >= 0.9
    assert compute_rand_index(cluster_by_cosine(build_interests(tensor).sum_over_time(), 1, 0)) <= 0.6


@pytest.mark.parametrize("size", [100, 1200])
def test_planted_groups_are_recovered_from_raw_posts(size):
    findings = analyse(
        build_single_network_dataset(planted.generate_temporal_posts(size=size)),
        "communities",
        hold_out=False,
    )
    partitions = findings.tables["partitions"].frame
    methods = findings.tables["methods"].frame
    assert compute_rand_index(partitions["regions"]) >= 0.9
    assert compute_rand_index(partitions["time-blind"]) <= 0.6
    assert compute_rand_index(partitions["GrosToT"]) > 0.3
    precision = dict(methods["method", "precision"].rows())
    assert precision["regions"] > precision["time-blind"]
    assert methods["aNCCG"][0] > 0.1


def test_communities_carry_over_only_through_true_links():
    dataset = planted.build_linked_dataset(
        planted.generate_temporal_posts(), planted.generate_temporal_posts(seed=1)
    )
    shuffled_links = dataset.truth.with_columns(dataset.truth["target"].shuffle(seed=0))
    with_truth = analyse(dataset, "communities").tables["carry-over"].frame
    with_shuffled = analyse(dataset, "communities", shuffled_links).tables["carry-over"].frame
    assert with_truth["share a community here"][0] > 0.8
    assert with_shuffled["share a community here"][0] == pytest.approx(
        with_shuffled["by chance"][0], abs=0.06
    )


def test_hold_out_evaluates_only_held_out_posts_and_is_deterministic():
    dataset = build_single_network_dataset(planted.generate_temporal_posts())
    first, second = (analyse(dataset, "communities", hold_out=True, search_steps=100) for _ in range(2))
    assert first.report() == second.report()
    assert first.figures["truncated"]
    assert "cut short" in first.notes[0]
    assert int(first.tables["methods"].about.split()[1]) <= dataset.source.posts.height / 2 + 1


def test_evaluation_holds_out_posts_by_default_and_the_communities_use_all_posts():
    dataset = build_single_network_dataset(planted.generate_temporal_posts())
    default = analyse(dataset, "communities").tables
    fitted = analyse(dataset, "communities", hold_out=False).tables
    precision = dict(default["methods"].frame["method", "precision"].rows())
    assert precision["regions"] > precision["time-blind"]
    assert 0 < default["methods"].frame["aNCCG"][0] < fitted["methods"].frame["aNCCG"][0]
    posting_counts = [
        int(tables["methods"].about.split()[1].replace(",", "")) for tables in (default, fitted)
    ]
    assert posting_counts[0] < 0.6 * posting_counts[1]
    assert "without those posts" in default["methods"].about
    assert default["partitions"].frame.equals(fitted["partitions"].frame)


def test_users_who_share_no_interval_form_no_community():
    posts = planted.generate_temporal_posts().posts
    disjoint_posts = posts.unique("time", keep="first", maintain_order=True)
    findings = analyse(
        build_single_network_dataset(planted.build_network(80, posts=disjoint_posts)), "communities"
    )
    assert findings.report()["figures"]["communities"] == findings.tables["communities"].frame.height == 0
    with pytest.raises(InputError, match=r"at least 2 authors .* got 0"):
        analyse(
            build_single_network_dataset(replace(planted.build_network(80), posts=posts.filter(author=0))),
            "communities",
        )


@pytest.mark.parametrize(
    ("counts", "expected"),
    [([4], 1), ([1, 3], 5 / 6), ([2, 2], 2 / 3), ([2, 1, 1], 1 / 2), ([1, 1, 1, 1], 0)],
)
def test_nccg(counts, expected):
    assert compute_nccg(np.array(counts), 5) == pytest.approx(expected)


def test_louvain_modularity_matches_networkx():
    graph = networkx.les_miserables_graph()
    labels = run_louvain(networkx.to_numpy_array(graph), 1, np.random.default_rng(0))
    actual = [set(np.array(graph.nodes)[labels == label]) for label in set(labels)]
    expected = networkx.community.louvain_communities(graph, seed=0)
    assert (
        networkx.community.modularity(graph, actual) >= networkx.community.modularity(graph, expected) - 0.01
    )


def test_real_posts_give_communities_and_tags_serve_as_gold(benchmarks_directory):
    findings = analyse(
        read_dataset(benchmarks_directory / "beer-bicycles"), "communities", carry_over=False, gold="tags"
    )
    assert findings.figures["communities"] > 1
    assert findings.tables["methods"].frame["MRR"].min() > 0


def test_huffman_codes_are_shorter_for_frequent_users_and_empty_for_absent_users():
    parents, is_left = build_huffman_tree(np.array([8, 1, 0, 4, 1, 2]))

    def get_code(node):
        return "" if parents[node] < 0 else get_code(parents[node]) + "RL"[int(is_left[node])]

    codes = [get_code(user) for user in range(6)]
    assert list(map(len, codes)) == [1, 4, 0, 2, 4, 3]
    assert len(set(codes)) == 6


@pytest.mark.parametrize("model", ["pairwise", "cbow"])
def test_users_who_share_regions_have_the_most_similar_embeddings(model):
    tensor = np.zeros((41, 2, 4))
    tensor[:20, 0] = 1
    tensor[20:40, 1] = 1
    parameters = CommunityParameters(model=model, dimensions=16)
    vectors = embed_users(find_regions(build_interests(tensor), parameters), 41, parameters)
    assert not vectors[40].any()
    unit_vectors = normalize_rows(vectors[:40])
    cosines = unit_vectors @ unit_vectors.T
    assert min(cosines[:20, :20].min(), cosines[20:, 20:].min()) > cosines[:20, 20:].max()
