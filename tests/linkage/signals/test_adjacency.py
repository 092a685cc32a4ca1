import networkx
import numpy as np
import polars as pl

from linkage.signals.graph.adjacency import Adjacency


def test_induced_edges_with_hubs_match_networkx():
    graph = networkx.barabasi_albert_graph(3000, 6, seed=0)
    adjacency = Adjacency.from_edges(pl.DataFrame(list(graph.edges), ["from", "to"], orient="row"), 3000)
    keys = np.array([2999, *graph[2999], *range(20, 0, -1)], np.uint32)
    keys = np.random.default_rng(0).permutation(np.unique(keys))
    assert adjacency.get_degrees(keys).max() > 5 * len(keys)
    edges = [tuple(sorted(edge)) for edge in keys[adjacency.find_induced_edges(keys)].tolist()]
    assert sorted(edges) == sorted(tuple(sorted(edge)) for edge in graph.subgraph(keys.tolist()).edges)
