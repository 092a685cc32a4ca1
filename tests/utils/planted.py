"""Generators of datasets with planted structure, for the tests of the analyses."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from linkage.dataset import (
    EDGES_SCHEMA,
    POSTS_SCHEMA,
    PROFILE_SCHEMA,
    TRUTH_SCHEMA,
    VECTORS_SCHEMA,
    Dataset,
    Network,
    conform_to_schema,
)


def build_network(size, adjacency=None, prefix="s", **parts):
    """Return a network of `size` identities, with edges from the boolean `adjacency` matrix."""
    identities = conform_to_schema(
        pl.DataFrame({"id": [f"{prefix}{key}" for key in range(size)]}), PROFILE_SCHEMA
    )
    if adjacency is not None:
        from_keys, to_keys = np.nonzero(adjacency & ~np.eye(size, dtype=bool))
        parts["edges"] = conform_to_schema(pl.DataFrame({"from": from_keys, "to": to_keys}), EDGES_SCHEMA)
    return Network(prefix, identities, **parts)


def build_linked_dataset(source, target):
    """Return a dataset in which identities of `source` and `target` with the same key are true pairs."""
    keys = np.arange(len(source))
    return Dataset(
        source,
        target,
        conform_to_schema(
            pl.DataFrame({"source": keys, "target": keys, "status": "confirmed"}), TRUTH_SCHEMA
        ),
    )


def generate_friend_groups(seed=0, size=300):
    """Return a dataset with ten groups, in which source edges and tags predict the target edges."""
    rng = np.random.default_rng(seed)
    group = np.arange(size) % 10
    same_group = group[:, None] == group

    def sample_edges(probabilities):
        return rng.random((size, size)) < probabilities

    mutual = np.triu(sample_edges(np.where(same_group, 0.12, 0.002)), 1)
    mutual |= mutual.T
    one_way = sample_edges(np.where(same_group, 0.05, 0.01)) & ~mutual
    one_way &= ~one_way.T
    target_adjacency = sample_edges(np.select([mutual, one_way, same_group], [0.6, 0.25, 0.1], 0.002))
    group_tags = group[:, None] * 20 + rng.integers(20, size=(size, 30))
    tags = np.where(rng.random((size, 30)) < 0.3, group_tags, rng.integers(200, size=(size, 30)))
    posts = conform_to_schema(
        pl.DataFrame({"author": np.arange(size), "tags": tags.astype(str).tolist()}), POSTS_SCHEMA
    )
    return build_linked_dataset(
        build_network(size, mutual | one_way, posts=posts), build_network(size, target_adjacency, "t")
    )


def generate_temporal_groups(seed=0, size=80, shuffle_days=False):
    """Return (user, day, topic proportions) rows for four groups. Pairs of groups differ only in days."""
    rng = np.random.default_rng(seed)
    rows = []
    for user in range(size):
        group = user % 4
        days = rng.permutation(24) if shuffle_days else np.arange(24)
        for day in range(24):
            proportions = np.zeros(10)
            if day // 6 == group and rng.random() < 0.7:
                proportions[group // 2 * 2 :][:2] = rng.dirichlet([8, 8])
            elif rng.random() < 0.15:
                proportions[rng.integers(10)] = 1
            if proportions.any():
                rows.append((user, int(days[day]), proportions))
    return rows


def generate_temporal_posts(seed=0, size=80, shuffle_days=False):
    """Return a network of posts from the temporal groups, each linking to a URL for its topic and day."""
    rng = np.random.default_rng(seed)
    rows = []
    for user, day, proportions in generate_temporal_groups(seed, size, shuffle_days):
        words = [f"topic{topic}word{rng.integers(25)}" for topic in rng.choice(10, 12, p=proportions)]
        text = f"{' '.join(words)} https://news.example/{proportions.argmax()}/{day}"
        rows.append({"author": user, "time": datetime(2020, 1, 1, tzinfo=UTC) + timedelta(day), "text": text})
    return build_network(size, posts=conform_to_schema(pl.DataFrame(rows), POSTS_SCHEMA))


def generate_image_network(seed=0, noise_dimensions=0):
    """Return ten groups with four of forty image themes each, plus high-variance `noise_dimensions`."""
    rng = np.random.default_rng(seed)
    group = np.arange(200) % 10
    author = np.arange(200).repeat(30)
    group_theme = group[author] * 4 + rng.integers(4, size=6000)
    theme = np.where(rng.random(6000) < 0.5, group_theme, rng.integers(40, size=6000))
    vectors = rng.normal(size=(40, 32))[theme] + rng.normal(0, 0.5, (6000, 32))
    vectors = np.hstack([vectors, rng.normal(0, 5, (6000, noise_dimensions))])
    adjacency = np.triu(rng.random((200, 200)) < np.where(group[:, None] == group, 0.4, 0.005))
    return build_network(
        200,
        adjacency,
        vectors=conform_to_schema(pl.DataFrame({"author": author, "vector": vectors}), VECTORS_SCHEMA),
    )
