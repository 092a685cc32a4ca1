"""Undirected adjacency lists, and the ego network of an identity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

NodeArray = NDArray[np.uint32]

# An ego network is filled up to this many neighbours. Linked neighbours may exceed the limit.
MAX_EGO_NEIGHBOURS = 80
MAX_EGO_LINKS = 100
# Only this many of a hub's neighbours are ranked by their degree within the ego network.
_MAX_RANKED_NEIGHBOURS = 1000


class Adjacency(NamedTuple):
    """The sorted neighbours of `key` are `neighbours[starts[key] : starts[key + 1]]`.

    The field names are also the names of the stored files.
    """

    starts: NDArray[np.int64]
    neighbours: NodeArray

    @classmethod
    def from_edges(cls, edges: pl.DataFrame, size: int) -> Adjacency:
        """Build the adjacency lists of `size` nodes from `edges`, ignoring direction and duplicates."""
        tails = edges["from"].cast(pl.UInt64)
        heads = edges["to"].cast(pl.UInt64)
        both_directions = pl.concat([tails * 2**32 + heads, heads * 2**32 + tails])
        packed = both_directions.sort().unique(maintain_order=True).to_numpy()
        starts = np.searchsorted(packed, np.arange(size + 1, dtype=np.uint64) << 32)
        return cls(starts.astype(np.int64), packed.astype(np.uint32))

    def get_neighbours(self, key: int) -> NodeArray:
        """Return the sorted neighbours of `key`."""
        return self.neighbours[self.starts[key] : self.starts[key + 1]]

    def concatenate_neighbours(self, keys: NodeArray) -> NodeArray:
        """Return the neighbour lists of `keys` as one array."""
        return np.concatenate([self.neighbours[:0], *map(self.get_neighbours, keys.tolist())])

    def get_degrees(self, keys: NodeArray) -> NDArray[np.int64]:
        """Return the number of neighbours of each of `keys`."""
        return self.starts[keys + 1] - self.starts[keys]

    def find_induced_edges(self, keys: NodeArray) -> NDArray[np.int64]:
        """Return each edge between two of `keys` once, as a row of two indices into `keys`."""
        # Indices are stored 1-based, because zeroed memory costs nothing until it is accessed.
        index_by_key = np.zeros(len(self.starts), np.int32)
        index_by_key[keys] = np.arange(1, len(keys) + 1)
        sorted_keys = np.sort(keys)
        lists = [_prefilter_neighbours(self.get_neighbours(key), sorted_keys) for key in keys.tolist()]
        neighbour_indices = index_by_key.take(np.concatenate([self.neighbours[:0], *lists]))
        induced = np.flatnonzero(neighbour_indices)
        tails = np.searchsorted(np.cumsum(list(map(len, lists))), induced, "right")
        heads = neighbour_indices[induced] - 1
        return np.column_stack([tails, heads])[tails < heads]


def _prefilter_neighbours(neighbours: NodeArray, keys: NodeArray) -> NodeArray:
    """Reduce a hub's `neighbours` to those in `keys` by binary search, which avoids reading the full list."""
    if len(neighbours) < 4 * len(keys):
        return neighbours
    return keys[neighbours.take(neighbours.searchsorted(keys), mode="clip") == keys]


class Neighbour(NamedTuple):
    """A node of an ego network. `degree` is its degree in the full network."""

    key: int
    community: int
    degree: int


@dataclass(frozen=True)
class EgoNetwork:
    """A sample of an identity's neighbours, with the edges among them."""

    # Sorted by community, largest first, and then by descending degree.
    neighbours: list[Neighbour]
    edges: list[tuple[int, int]]
    # The number of neighbours that are not in the sample.
    left_out: int


def filter_links_between(
    links: pl.DataFrame, source_neighbours: NodeArray, target_neighbours: NodeArray
) -> pl.DataFrame:
    """Return the `links` from one of `source_neighbours` to one of `target_neighbours`."""
    return links.filter(
        pl.col("source").is_in(pl.Series(source_neighbours).implode()),
        pl.col("target").is_in(pl.Series(target_neighbours).implode()),
    )


def build_ego_network(adjacency: Adjacency, ego: int, linked: NodeArray) -> EgoNetwork:
    """Return the ego network of `ego`, limited to its `linked` and its best-connected other neighbours."""
    all_neighbours = adjacency.get_neighbours(ego)
    linked = np.unique(linked)
    unlinked = np.setdiff1d(all_neighbours, linked)
    capacity = max(MAX_EGO_NEIGHBOURS - len(linked), MAX_EGO_NEIGHBOURS // 4)
    if len(unlinked) > capacity:
        unlinked = unlinked[
            np.argsort(-adjacency.get_degrees(unlinked), kind="stable")[:_MAX_RANKED_NEIGHBOURS]
        ]
        induced_edges = adjacency.find_induced_edges(np.concatenate([unlinked, linked]))
        induced_degrees = np.bincount(induced_edges.ravel(), minlength=len(unlinked))[: len(unlinked)]
        unlinked = unlinked[np.argsort(-induced_degrees, kind="stable")[:capacity]]
    selected = np.sort(np.concatenate([linked, unlinked]))
    edges = [(tail, head) for tail, head in selected[adjacency.find_induced_edges(selected)].tolist()]
    communities = _detect_communities(edges)
    isolated_community = len(set(communities.values()))
    neighbours = [
        Neighbour(key, communities.get(key, isolated_community), degree)
        for key, degree in zip(selected.tolist(), adjacency.get_degrees(selected).tolist(), strict=True)
    ]
    neighbours.sort(key=lambda neighbour: (neighbour.community, -neighbour.degree))
    return EgoNetwork(neighbours, edges, len(all_neighbours) - len(selected))


def _detect_communities(edges: list[tuple[int, int]]) -> dict[int, int]:
    """Map each endpoint of `edges` to its Louvain community. Communities are numbered by descending size."""
    if not edges:
        return {}
    import networkx

    communities = networkx.community.louvain_communities(networkx.Graph(edges), seed=0)
    communities.sort(key=lambda members: (-len(members), min(members)))
    return {key: index for index, members in enumerate(communities) for key in members}
