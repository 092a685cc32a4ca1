"""Implement CNL's collective step: a one-to-one matching, and the overlap of neighbours under it."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array

from linkage.dataset import PAIRS_SCHEMA, SIDES, Network
from linkage.methods.cnl.features import Attribute, convert_to_pairs
from linkage.methods.cnl.mixture import BinnedDistribution
from linkage.signals.graph.adjacency import Adjacency
from linkage.utils.arrays import Array
from linkage.utils.sparse import normalize_sparse_rows
from linkage.utils.sparse_top_k import compute_pair_products, find_top_k

# Even true pairs share few of their neighbours, so the bins are narrowest near 0.
OVERLAP_BINS = BinnedDistribution((0, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5))
MIN_COMMON_NEIGHBOURS = 2
# The maximum number of postings that the neighbour search reads per source.
MAX_VISITS = 2000


def build_adjacency_matrix(network: Network) -> csr_array:
    """Return the undirected adjacency matrix of `network`, without self-loops."""
    edges = network.edges.filter(pl.col("from") != pl.col("to"))
    starts, neighbours = Adjacency.from_edges(edges, len(network))
    return csr_array((np.ones(len(neighbours), np.float32), neighbours, starts), (len(network), len(network)))


def match_greedily(known_pairs: pl.DataFrame, probable_pairs: pl.DataFrame) -> pl.DataFrame:
    """Return a one-to-one matching of `known_pairs`, then of `probable_pairs` by descending `score`.

    Pairs that tie for one identity are all skipped, since only row order could decide between them.
    """
    is_untied = [pl.len().over(side, "score") == 1 for side in SIDES]
    ordered = probable_pairs.filter(*is_untied).sort("score", descending=True).select(SIDES)
    target_by_source: dict[int, int] = {}
    matched_targets = set()
    for source, target in pl.concat([known_pairs.select(SIDES).sort(SIDES), ordered]).iter_rows():
        if source not in target_by_source and target not in matched_targets:
            target_by_source[source] = target
            matched_targets.add(target)
    columns = {"source": list(target_by_source), "target": list(target_by_source.values())}
    return pl.DataFrame(columns, PAIRS_SCHEMA).sort(SIDES)


def build_social_attribute(
    source_graph: csr_array, target_graph: csr_array, matching: pl.DataFrame, block_size: int, seed: int
) -> Attribute:
    """Return an attribute that is the Jaccard similarity of two neighbourhoods under `matching`."""
    # Column i marks the neighbours of the i-th matched pair.
    source_vectors = source_graph[:, matching["source"].to_numpy()]
    target_vectors = target_graph[:, matching["target"].to_numpy()]
    source_degrees = np.diff(source_graph.indptr)
    target_degrees = np.diff(target_graph.indptr)

    def compute_jaccard(sources: Array, targets: Array) -> Array:
        common_counts = compute_pair_products(source_vectors, target_vectors, sources, targets)
        union_sizes = source_degrees[sources] + target_degrees[targets] - common_counts
        return common_counts / np.maximum(union_sizes, 1)

    # The search spends MAX_VISITS on the columns with the highest weights first, so hubs get the lowest.
    idf = diags_array(1 / np.log(2 + target_vectors.sum(axis=0)))
    matches = find_top_k(
        csr_array(source_vectors @ idf), normalize_sparse_rows(target_vectors), block_size, MAX_VISITS, seed
    )
    common_counts = compute_pair_products(source_vectors, target_vectors, matches.queries, matches.items)
    return Attribute(
        "neighbours",
        "network",
        OVERLAP_BINS,
        compute_jaccard,
        (np.diff(source_vectors.indptr) > 0, np.diff(target_vectors.indptr) > 0),
        convert_to_pairs(matches).filter(common_counts >= MIN_COMMON_NEIGHBOURS),
    )
