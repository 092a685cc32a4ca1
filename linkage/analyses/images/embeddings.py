"""Load the embeddings of shared images: uploaded vectors, or ResNet features cached by content digest."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from linkage.analyses.base import AnalysisCache
from linkage.analyses.images.parameters import UPLOADED_VECTORS
from linkage.dataset import VECTORS_SCHEMA, Network
from linkage.exceptions import InputError
from linkage.utils.arrays import Array, normalize_rows
from linkage.utils.progress import ProgressCallback

if TYPE_CHECKING:
    from linkage.analyses.images.resnet import ResNet

BATCH_SIZE = 16
_CACHE_SCHEMA = pl.Schema({"digest": pl.String(), "vector": VECTORS_SCHEMA["vector"]})


@dataclass(frozen=True)
class ImageEmbeddings:
    """The shared images of one network, sorted by user."""

    # For each image: its unit vector, its user's index, its file name or null, and whether the vector recurs.
    vectors: Array
    users: Array
    names: pl.Series
    is_duplicate: Array
    # The identity key of each user.
    keys: Array
    notes: list[str]


def load_embeddings(
    network: Network, encoder: str, cache: AnalysisCache, progress: ProgressCallback
) -> ImageEmbeddings:
    """Return the embeddings of the images in `network`, from its vectors or from the model `encoder`."""
    notes = []
    if encoder == UPLOADED_VECTORS:
        table = network.vectors
    else:
        table, note = _encode_post_images(network, encoder, cache, progress)
        notes.append(note)
    table = table.filter(pl.col("vector").list.len() > 0).sort("author", maintain_order=True)
    keys, users = np.unique(table["author"].to_numpy(), return_inverse=True)
    if len(keys) < 2:
        raise InputError(f"Shared images needs at least 2 users with readable images, got {len(keys)}.")
    vectors = table["vector"].list.to_array(len(table["vector"][0])).to_numpy()
    is_duplicate = pl.Series([hash(vector.tobytes()) for vector in vectors]).is_duplicated().to_numpy()
    names = table.select(pl.when(_has_image_file(network)).then("image")).to_series()
    return ImageEmbeddings(normalize_rows(vectors), users, names, is_duplicate, keys, notes)


def load_encoder(name: str, progress: ProgressCallback) -> ResNet:
    """Return the pretrained model `name`, which is a key of `MODELS`."""
    # Imported lazily, because its dependencies are an optional extra.
    from linkage.analyses.images.resnet import ResNet

    progress(0, "Loading the encoder")
    return ResNet(name)


def encode_files(model: ResNet, paths: Mapping[str, Path], progress: ProgressCallback) -> pl.DataFrame:
    """Return the `digest` and `vector` of each readable image in `paths`, which maps digests to files."""
    from linkage.analyses.images.resnet import load_pixels

    frames = [_CACHE_SCHEMA.to_frame()]
    for index, digests in enumerate(batched(paths, BATCH_SIZE, strict=False)):
        progress(index * BATCH_SIZE / len(paths), "Encoding pictures")
        batch = {digest: pixels for digest in digests if (pixels := load_pixels(paths[digest])) is not None}
        if batch:
            vectors = model.encode_batch(list(batch.values()))
            frames.append(pl.DataFrame({"digest": list(batch), "vector": vectors}).cast(_CACHE_SCHEMA))
    return pl.concat(frames)


def get_cache_filename(model: ResNet, digests: list[str]) -> str:
    """Return the name of the cache file for the vectors that `model` computes for `digests`."""
    return f"{model.digest}-{hashlib.sha256(''.join(digests).encode()).hexdigest()[:16]}.parquet"


def load_cached_vectors(directories: Iterable[Path], model: ResNet, digests: Iterable[str]) -> pl.DataFrame:
    """Return the `digest` and `vector` of each of `digests` that is cached for `model` in `directories`."""
    is_requested = pl.col("digest").is_in(pl.Series(list(digests), dtype=pl.String).implode())
    frames = [_CACHE_SCHEMA.to_frame()]
    for directory in directories:
        # The directory of another run can be deleted concurrently.
        with suppress(FileNotFoundError):
            for path in directory.glob(f"{model.digest}-*.parquet"):
                frames.append(pl.read_parquet(path.read_bytes()).filter(is_requested))
    return pl.concat(frames).unique("digest")


def _has_image_file(network: Network) -> pl.Expr:
    return pl.col("image").is_in(pl.Series(list(network.images), dtype=pl.String).implode())


def _encode_post_images(
    network: Network, encoder: str, cache: AnalysisCache, progress: ProgressCallback
) -> tuple[pl.DataFrame, str]:
    """Return the `author`, `image` and `vector` of each post with a readable image, and a summary note."""
    model = load_encoder(encoder, progress)
    posts = network.posts.select("author", "image").filter(_has_image_file(network))
    digests = {
        name: hashlib.sha256(network.images[name].read_bytes()).hexdigest() for name in set(posts["image"])
    }
    paths = {digest: network.images[name] for name, digest in digests.items()}
    cached = load_cached_vectors(cache.read_directories, model, paths)
    uncached_digests = set(paths) - set(cached["digest"])
    # Other workers may have written vectors for this run already.
    run_directories = [cache.write_directory] if cache.write_directory else []
    precomputed = load_cached_vectors(run_directories, model, uncached_digests)
    missing_digests = sorted(uncached_digests - set(precomputed["digest"]))
    computed = encode_files(model, {digest: paths[digest] for digest in missing_digests}, progress)
    if cache.write_directory and computed.height:
        _write_cache_file(computed, cache.write_directory / get_cache_filename(model, missing_digests))

    encoded_count = precomputed.height + computed.height
    unreadable_count = len(uncached_digests) - encoded_count
    note = (
        f"Pictures encoded: {encoded_count:,}. Cached: {cached.height:,}. Unreadable: {unreadable_count:,}."
    )
    posts = posts.with_columns(digest=pl.col("image").replace_strict(digests, return_dtype=pl.String))
    return posts.join(pl.concat([cached, precomputed, computed]), on="digest", maintain_order="left"), note


def _write_cache_file(vectors: pl.DataFrame, path: Path) -> None:
    """Write `vectors` to `path` atomically, because concurrent runs read the directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".{secrets.token_hex(8)}")
    vectors.write_parquet(temp_path)
    temp_path.replace(path)
