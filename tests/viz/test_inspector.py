from types import SimpleNamespace

import networkx
import polars as pl
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import linkage
from linkage.synthetic import shared_words
from tests.utils.clients import UserClient
from tests.utils.files import DATA_DIRECTORY


@pytest.fixture(scope="module")
def demo(workers, synthetic_directory):
    """Upload the synthetic dataset with two solutions: word overlap and the baseline."""
    user = UserClient()
    dataset = linkage.read_dataset(synthetic_directory)
    dataset_id = user.add_dataset(synthetic_directory)
    return SimpleNamespace(
        user=user,
        dataset=dataset,
        dataset_id=dataset_id,
        route=f"datasets/{dataset_id}",
        word_overlap=user.add_solution(dataset_id, shared_words(dataset).table(dataset).write_csv()),
        baseline=user.add_solution(dataset_id),
    )


def get_pair_view(demo, **params):
    return demo.user.get_json(f"{demo.route}/pair/", solution=demo.baseline, **params)


def build_graph(network):
    ids = network.identities["id"]
    return networkx.Graph((ids[i], ids[j]) for i, j in network.edges.select("from", "to").rows())


def count_list_queries(user, dataset_id, solution_id):
    """Return the number of SQL queries that each list page and list route runs with warm caches."""
    urls = [
        f"/api/v1/datasets/{dataset_id}/identities/?q=ann",
        f"/api/v1/datasets/{dataset_id}/outcomes/?solution={solution_id}&list=all",
        f"/datasets/{dataset_id}/solutions/",
        *(f"/admin/datasets/{model}/?dataset={dataset_id}" for model in ("pair", "identity", "truthversion")),
    ]
    query_counts = []
    for url in urls:
        user.page_client.get(url)
        with CaptureQueriesContext(connection) as queries:
            assert user.page_client.get(url).status_code == 200
        query_counts.append(len(queries))
    return query_counts


def test_ego_networks_and_links_agree_with_networkx(demo):
    graphs = {side: build_graph(network) for side, network in demo.dataset.networks.items()}
    truth = demo.dataset.with_ids(demo.dataset.truth).select("source", "target").rows()
    for source, target in truth[:12]:
        pair = get_pair_view(demo, source=source, candidate=target)
        expected_links = [
            (left, right)
            for left, right in truth
            if left in graphs["source"][source] and right in graphs["target"][target]
        ]
        for index, (side, ego) in enumerate({"source": source, "target": target}.items()):
            neighbours = pair[side]["neighbours"]
            graph = graphs[side]
            ids = [neighbour["identity"]["id"] for neighbour in neighbours]
            assert sorted(ids) == sorted(graph[ego])
            edges = {frozenset((ids[i], ids[j])) for i, j in pair[side]["edges"]}
            assert edges == set(map(frozenset, graph.subgraph(ids).edges))
            neighbours_by_id = dict(zip(ids, neighbours, strict=True))
            counterparts = {
                id: neighbour["twins"] for id, neighbour in neighbours_by_id.items() if neighbour["is_linked"]
            }
            assert counterparts == {link[index]: [link[1 - index]] for link in expected_links}
            sort_keys = [(neighbours_by_id[id]["community"], -graph.degree[id]) for id in ids]
            assert sort_keys == sorted(sort_keys)


def test_the_outcome_lists_partition_the_test_sources_by_precision_at_1(demo):
    outcomes = demo.user.get_json(f"{demo.route}/outcomes/", solution=demo.baseline, versus=demo.word_overlap)
    solutions = (linkage.link(demo.dataset), shared_words(demo.dataset))
    ranks = [linkage.score(demo.dataset, solution).ranks for solution in solutions]
    correct = [set(frame.filter(pl.col("prec@1") == 1)["source"]) for frame in ranks]
    assert outcomes["counts"].pop("tied") == 0
    assert outcomes["counts"] == {
        "only-this": len(correct[0] - correct[1]),
        "only-other": len(correct[1] - correct[0]),
        "both-right": len(correct[0] & correct[1]),
        "both-wrong": ranks[0].height - len(correct[0] | correct[1]),
        "all": ranks[0].height,
    }
    assert min(outcomes["counts"].values()) > 0


def test_training_targets_are_excluded_from_the_candidates(demo):
    training = demo.dataset.with_ids(demo.dataset.splits["default"].training)
    outcomes = demo.user.get_json(f"{demo.route}/outcomes/", solution=demo.baseline, list="all", page_size=10)
    for row in outcomes["results"]:
        pair = get_pair_view(demo, source=row["source"]["id"], top=1000)
        assert not {candidate["identity"]["id"] for candidate in pair["candidates"]} & set(training["target"])
        assert pair["true_matches"][0]["rank"] == row["rank"]
    assert get_pair_view(demo, source=training["source"][0])["role"] == "training"


def test_the_query_count_of_a_pair_view_is_independent_of_the_degree(demo):
    nodes_by_degree = sorted(build_graph(demo.dataset.source).degree, key=lambda node: node[1])
    candidate = demo.dataset.target.identities["id"][0]
    query_counts = []
    for source, _ in (nodes_by_degree[0], nodes_by_degree[0], nodes_by_degree[-1]):
        with CaptureQueriesContext(connection) as queries:
            get_pair_view(demo, source=source, candidate=candidate, top=100)
        query_counts.append(len(queries))
    assert abs(query_counts[1] - query_counts[2]) <= 1
    assert query_counts[2] <= 15


def test_the_query_count_of_lists_is_independent_of_the_dataset_size(demo, owner):
    small_dataset = owner.add_dataset()
    solutions = [owner.add_solution(small_dataset) for _ in range(2)]
    large_counts = count_list_queries(demo.user, demo.dataset_id, demo.baseline)
    small_counts = count_list_queries(owner, small_dataset, solutions[0])
    for large_count, small_count in zip(large_counts, small_counts, strict=True):
        assert abs(large_count - small_count) <= 2
        assert large_count <= 15


def test_a_tie_with_a_false_candidate_is_not_correct(owner):
    dataset = owner.add_dataset()
    solution = owner.add_solution(dataset, DATA_DIRECTORY / "runs" / "ties.csv")
    errors = owner.get_json(f"datasets/{dataset}/outcomes/", solution=solution, list="wrong")["results"]
    assert [row["outcome"] for row in errors] == ["tied", "wrong", "wrong", "wrong"]
    pair = owner.get_json(f"datasets/{dataset}/pair/", solution=solution, source="007")
    assert [(candidate["rank"], candidate["tied"]) for candidate in pair["candidates"]] == [(1, 3)] * 3


def test_distances_are_returned_with_their_uploaded_values(owner):
    dataset = owner.add_dataset()
    solution = owner.add_solution(dataset, "source,target,distance\n007,a,3\n007,7,0.5\n")
    pair = owner.get_json(f"datasets/{dataset}/pair/", solution=solution, source="007")
    distances = [(candidate["identity"]["id"], candidate["score"]) for candidate in pair["candidates"]]
    assert distances == [("7", 0.5), ("a", 3)]


def test_a_solution_of_another_dataset_returns_404(demo):
    foreign_solution = demo.user.add_solution(demo.user.add_dataset())
    route = f"{demo.route}/outcomes/"
    assert demo.user.get(route, solution=demo.baseline, versus=foreign_solution).status_code == 404
    assert demo.user.get(route, solution=foreign_solution, split="none").status_code == 404
