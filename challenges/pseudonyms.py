"""Replace the ids, row order and image names of a network, any of which can reveal its true pairs."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from pathlib import PurePosixPath

import polars as pl

from linkage import Network
from linkage.dataset import KEY_DTYPE

# Among fewer edges, a consistent direction can be a coincidence.
MIN_ORDERED_EDGES = 20
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".bmp", ".avif")


def compute_pseudonyms(secret: str, namespace: str, values: Iterable[object]) -> pl.Series:
    """Return a keyed hash of each of `values`. It starts with a letter, so it is not read as a number."""
    key = secret.encode()
    digests = (blake2b(f"{namespace} {value}".encode(), digest_size=8, key=key) for value in values)
    return pl.Series("id", [namespace[0] + digest.hexdigest() for digest in digests], pl.String)


def find_id_copies(network: Network) -> list[str]:
    """Return the attributes of `network` that repeat its ids, and so would undo the pseudonyms."""
    ids = network.identities["id"]
    return [name for name in network.attributes if network.identities[name].equals(ids)]


def pseudonymize_network(network: Network, ids: pl.Series, secret: str, side: str) -> Network:
    """Return `network` with the new `ids` and hashed image names, and with each table sorted by new id."""
    order = ids.arg_sort()
    new_positions = order.arg_sort().cast(KEY_DTYPE)
    image_names = _build_image_names(network, secret, side)
    new_image = pl.col("image").replace_strict(image_names, default=None, return_dtype=pl.String)

    def map_positions(column: str) -> pl.Expr:
        return pl.lit(new_positions).gather(pl.col(column)).alias(column)

    def convert_table(table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(map_positions("author"), new_image).sort("author", maintain_order=True)

    edges = network.edges.with_columns(map_positions("from"), map_positions("to"))
    if _has_ordered_edges(network):
        endpoints = ["from", "to"]
        edges = edges.with_columns(
            pl.min_horizontal(endpoints).alias("from"), to=pl.max_horizontal(endpoints)
        )
    return replace(
        network,
        identities=network.identities.with_columns(ids.alias("id"), new_image)[order],
        edges=edges.sort("from", "to", maintain_order=True),
        posts=convert_table(network.posts),
        vectors=convert_table(network.vectors),
        images={
            new_name: network.images[name] for name, new_name in image_names.items() if name in network.images
        },
    )


def _build_image_names(network: Network, secret: str, side: str) -> dict[str, str]:
    """Map each image name that a table of `network` refers to, to its pseudonym."""
    tables = (network.identities, network.posts, network.vectors)
    names = pl.concat(table["image"] for table in tables).drop_nulls().unique().to_list()
    new_names = {}
    for name, pseudonym in zip(names, compute_pseudonyms(secret, f"image {side}", names), strict=True):
        suffix = PurePosixPath(name).suffix.lower()
        new_names[name] = pseudonym + suffix if suffix in _IMAGE_SUFFIXES else pseudonym
    return new_names


def _has_ordered_edges(network: Network) -> bool:
    """Return whether all edges follow the order of the rows or ids, as in a list of undirected edges.

    The directions of such edges would reveal that order.
    """
    edges = network.edges.filter(pl.col("from") != pl.col("to"))
    if edges.height < MIN_ORDERED_EDGES:
        return False
    ids = network.identities["id"]
    numbers = ids.str.extract(r"(\d+)").cast(pl.Float64, strict=False).fill_null(0)
    return any(
        (order.gather(edges["from"]) < order.gather(edges["to"])).n_unique() == 1
        for order in (pl.Series(range(len(ids))), ids, numbers)
        if order.n_unique() == len(ids)
    )
