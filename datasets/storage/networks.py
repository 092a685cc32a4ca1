"""The files of a dataset's networks: edges, posts and vectors sorted by key, adjacency arrays and images."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

import linkage
from datasets.models import Dataset
from datasets.storage import files
from datasets.storage.identities import get_populated_columns, read_profiles
from linkage.dataset import SIDES
from linkage.io.formats.images import is_valid_image
from linkage.signals.graph.adjacency import Adjacency
from linkage.summary import summarise_network

# For each table of a network, the columns that contain identity keys.
TABLE_KEY_COLUMNS = {"edges": ("from", "to"), "posts": ("author",), "vectors": ("author",)}
_DERIVED_DIRECTORY = "derived"
_IMAGE_DIGEST_SCHEMA = {"image": pl.String, "digest": pl.String}


def get_image_name(dataset: Dataset, digest: str) -> str:
    """Return the storage name of the image whose SHA-256 is `digest`."""
    return f"{dataset.images_prefix}/{digest}"


def store_images(dataset: Dataset, network: linkage.Network) -> dict[str, str]:
    """Store the valid images of `network`, each content once, and return their digests by image name."""
    image_digests = {}
    for name, path in network.images.items():
        if is_valid_image(path):
            with path.open("rb") as file:
                image_digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    stored_digests = set(files.list_names(dataset.images_prefix))
    files.upload_files(
        {
            get_image_name(dataset, digest): network.images[name]
            for name, digest in image_digests.items()
            if digest not in stored_digests
        }
    )
    return image_digests


def get_image_paths(dataset: Dataset, image_digests: dict[str, str]) -> files.LazyPaths:
    """Return the local path of each image of `image_digests`, by image name."""
    return files.LazyPaths({name: get_image_name(dataset, digest) for name, digest in image_digests.items()})


def read_image_digests(dataset: Dataset, side: str) -> dict[str, str]:
    """Return the digest of each image on `side`, by image name."""
    return dict(scan_table(dataset, side, "pictures").collect().iter_rows())


def write_network(
    dataset: Dataset, side: str, network: linkage.Network, image_digests: dict[str, str], keys: pl.Series
) -> dict[str, Any]:
    """Store `network`, whose tables refer to identities by `keys`. Return its `Dataset.networks` entry."""
    prefix = _get_network_prefix(dataset, side)
    for table, key_columns in TABLE_KEY_COLUMNS.items():
        frame = getattr(network, table).sort(key_columns, maintain_order=True)
        files.write_frame(f"{prefix}/{table}.parquet", frame)
    digest_frame = pl.DataFrame(list(image_digests.items()), _IMAGE_DIGEST_SCHEMA, orient="row")
    files.write_frame(f"{prefix}/pictures.parquet", digest_frame)
    adjacency = Adjacency.from_edges(network.edges, keys[-1] + 1 if len(keys) else 0)
    for field, array in adjacency._asdict().items():
        files.write_array(f"{prefix}/{field}.npy", array)
    return {
        "name": network.name,
        "profile_urls": network.profile_urls,
        "columns": get_populated_columns(network),
        **summarise_network(network, pl.Series(adjacency.get_degrees(keys.to_numpy()))),
    }


def read_network(
    dataset: Dataset, side: str, tables: Iterable[str] = TABLE_KEY_COLUMNS
) -> tuple[linkage.Network, pl.Series]:
    """Return the network on `side` with `tables`, which refer to identities by key, and those keys."""
    identities, keys = read_profiles(dataset, side)
    metadata = dataset.networks[side]
    network = linkage.Network(
        metadata["name"],
        identities,
        images=get_image_paths(dataset, read_image_digests(dataset, side)),
        profile_urls=tuple(metadata["profile_urls"]),
        **{table: scan_table(dataset, side, table).collect() for table in tables},
    )
    return network, keys


def scan_table(dataset: Dataset, side: str, table: str) -> pl.LazyFrame:
    """Return a lazy scan of `table` of the network on `side`."""
    return files.scan_frame(f"{_get_network_prefix(dataset, side)}/{table}.parquet")


def load_adjacency(dataset: Dataset, side: str) -> Adjacency:
    """Return the memory-mapped adjacency lists of the network on `side`, indexed by key."""
    prefix = _get_network_prefix(dataset, side)
    return Adjacency(*(files.map_array(f"{prefix}/{field}.npy") for field in Adjacency._fields))


def get_derived_frame(
    dataset: Dataset, side: str, name: str, build_frame: Callable[[], pl.DataFrame]
) -> pl.DataFrame:
    """Return the result of `build_frame`, cached under `name` with the files of the network on `side`."""
    prefix = _get_network_prefix(dataset, side)
    return files.get_or_build_frame(prefix, f"{_DERIVED_DIRECTORY}/{name}.parquet", build_frame)


def get_networks_size(dataset: Dataset) -> int:
    """Return the size in bytes of both networks and their images. Derived files do not count."""
    prefixes = (dataset.images_prefix, *(_get_network_prefix(dataset, side) for side in SIDES))
    return sum(
        info.size
        for prefix in prefixes
        for name, info in files.list_files(prefix).items()
        if f"/{_DERIVED_DIRECTORY}/" not in name
    )


def _get_network_prefix(dataset: Dataset, side: str) -> str:
    return f"{dataset.revision_prefix}/{side}"
