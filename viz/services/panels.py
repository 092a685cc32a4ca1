"""The inspector's panel of an identity: its most frequent words and its ego network."""

from typing import Any

import numpy as np
import polars as pl

from datasets.models import Dataset, Identity
from datasets.storage.identities import get_identities_by_key
from datasets.storage.networks import load_adjacency, scan_table
from linkage.dataset import PAIRS_SCHEMA, SIDES
from linkage.signals.graph.adjacency import MAX_EGO_LINKS, Adjacency, build_ego_network, filter_links_between
from linkage.signals.text.tokenization import count_words

MAX_WORDS = 60
# Only an identity's latest posts, up to this total length, contribute to its word counts.
MAX_POST_CHARACTERS = 200_000


def build_panels(
    dataset: Dataset,
    identities: dict[str, Identity],
    links: pl.DataFrame,
    allowed_words: set[str] | None = None,
) -> dict[str, Any]:
    """Return the word counts and the ego network of each of `identities`, by side.

    `identities` contains the source and optionally a target. `links` are the pairs by which their neighbours
    are matched. If `allowed_words` is provided, other words are omitted.
    """
    adjacency = {side: load_adjacency(dataset, side) for side in identities}
    neighbour_links = PAIRS_SCHEMA.to_frame()
    if len(identities) == len(SIDES):
        neighbour_keys = [adjacency[side].get_neighbours(identities[side].key) for side in SIDES]
        neighbour_links = filter_links_between(links, *neighbour_keys)
    visible_links = _limit_links_by_degree(neighbour_links, adjacency)
    ego_networks = {
        side: build_ego_network(adjacency[side], identity.key, visible_links[side].to_numpy())
        for side, identity in identities.items()
    }
    neighbours = {
        side: get_identities_by_key(dataset, side, (neighbour.key for neighbour in network.neighbours))
        for side, network in ego_networks.items()
    }
    counterpart_ids = _get_counterpart_ids(neighbour_links, neighbours)

    panels = {}
    for side, network in ego_networks.items():
        if len(neighbours[side]) < len(network.neighbours):
            raise FileNotFoundError(f"A neighbour was erased while revision {dataset.revision} was read.")
        index_by_key = {neighbour.key: index for index, neighbour in enumerate(network.neighbours)}
        panels[side] = {
            "identity": identities[side],
            **_count_post_words(dataset, identities[side], allowed_words),
            "neighbours": [
                {
                    "identity": neighbours[side][key],
                    "community": community,
                    "degree": degree,
                    "is_linked": key in counterpart_ids[side],
                    "twins": counterpart_ids[side].get(key, []),
                }
                for key, community, degree in network.neighbours
            ],
            "edges": [(index_by_key[left], index_by_key[right]) for left, right in network.edges],
            "linked": neighbour_links[side].n_unique(),
            "left_out": network.left_out,
        }
    return panels


def _limit_links_by_degree(links: pl.DataFrame, adjacency: dict[str, Adjacency]) -> pl.DataFrame:
    """Return at most MAX_EGO_LINKS of `links`, preferring those with the highest total degree."""
    if links.height <= MAX_EGO_LINKS:
        return links
    degrees = sum(adjacency[side].get_degrees(links[side].to_numpy()) for side in SIDES)
    return links[np.argsort(-degrees, kind="stable")[:MAX_EGO_LINKS]]


def _get_counterpart_ids(
    links: pl.DataFrame, neighbours: dict[str, dict[int, Identity]]
) -> dict[str, dict[int, list[str]]]:
    """Return, for each key in `links`, the ids of its counterparts that are among `neighbours`."""
    ids_by_side: dict[str, dict[int, list[str]]] = {side: {} for side in SIDES}
    for side, opposite_side in (SIDES, SIDES[::-1]):
        for key, counterpart_key in links.select(side, opposite_side).iter_rows():
            ids = ids_by_side[side].setdefault(key, [])
            if counterpart := neighbours[opposite_side].get(counterpart_key):
                ids.append(counterpart.id)
    return ids_by_side


def _count_post_words(dataset: Dataset, identity: Identity, allowed_words: set[str] | None) -> dict[str, Any]:
    """Return the post counts of `identity`, and the most frequent words of its latest posts."""
    if not dataset.networks[identity.side]["posts"]:
        return {"posts": 0, "posts_read": 0, "words": []}
    text = pl.concat_str("text", pl.col("tags").list.join("\n"), separator="\n", ignore_nulls=True)
    posts = scan_table(dataset, identity.side, "posts").filter(author=identity.key)
    texts = posts.sort("time", descending=True, nulls_last=True).select(text).collect().to_series()
    lengths = texts.str.len_chars()
    start_offsets = lengths.cum_sum() - lengths
    latest_texts = texts.filter(start_offsets < MAX_POST_CHARACTERS).str.head(MAX_POST_CHARACTERS)
    words = [
        {"word": word, "count": count}
        for word, count in count_words(latest_texts).most_common()
        if allowed_words is None or word in allowed_words
    ]
    return {"posts": len(texts), "posts_read": len(latest_texts), "words": words[:MAX_WORDS]}
