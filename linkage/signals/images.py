"""Image similarity, by perceptual hash and by the image vectors that a dataset provides."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image
from scipy.fft import dctn

from linkage.dataset import Network
from linkage.io.formats.images import load_oriented_image
from linkage.signals.base import Features, Similarity, build_term_similarity
from linkage.signals.text.tfidf import TermVectors, compute_tfidf
from linkage.utils.arrays import Array, KeyArray, compute_row_products, normalize_rows
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback, ignore_progress
from linkage.utils.sparse import sum_by_group
from linkage.utils.sparse_top_k import compute_pair_products

HASH_BITS = 64
_BAND_BITS = 16
_VECTOR_BAND_COUNT = 12
_IMAGE_BATCH_SIZE = 500


class _ImageHashes(NamedTuple):
    """For each image of a network, the key of its identity and one row of hash bits."""

    keys: Array
    bits: Array


def compute_perceptual_hash(path: Path) -> Array | None:
    """Return which of the 8 x 8 lowest DCT coefficients exceed their median. None if `path` is unreadable."""
    if (image := load_oriented_image(path, "L", 64)) is None:
        return None
    thumbnail = image.resize((32, 32), Image.Resampling.BOX)
    coefficients = dctn(np.asarray(thumbnail, float))[:8, :8].ravel().round(3)
    return coefficients > np.median(coefficients)


def build_avatar_similarity(
    source: Network, target: Network, progress: ProgressCallback = ignore_progress
) -> Similarity | None:
    """Compare profile images by perceptual hash. Return None if a network has no readable one."""
    references = [network.identities.select("image").with_row_index("key") for network in (source, target)]
    if not (hashes := _hash_networks((source, target), references, progress)):
        return None
    matrices = [np.zeros((len(network), HASH_BITS), np.float32) for network in (source, target)]
    for matrix, (keys, bits) in zip(matrices, hashes, strict=True):
        # Centring reduces the weight of bits that nearly all images share.
        matrix[keys] = normalize_rows((bits - 0.9 * bits.mean(axis=0) - 0.05).astype(np.float32))
    bands = _build_band_vectors(hashes, _BAND_BITS // 2, (len(source), len(target)))
    return _build_cosine_similarity("Profile pictures that look alike, by perceptual hash", matrices, bands)


def build_posted_image_similarity(
    source: Network, target: Network, progress: ProgressCallback = ignore_progress
) -> Similarity | None:
    """Compare posted images by perceptual hash. Return None if the networks share no hash band."""
    references = [network.posts.select("image", key="author") for network in (source, target)]
    if not (hashes := _hash_networks((source, target), references, progress)):
        return None
    bands = _build_band_vectors(hashes, _BAND_BITS, (len(source), len(target)))
    return build_term_similarity("Pictures that both posted, by perceptual hash", bands)


def build_image_vector_similarity(source: Network, target: Network) -> Similarity | None:
    """Compare mean image vectors of the most common shared dimension. Return None if there is none."""
    length = pl.col("vector").list.len()
    length_counts = [network.vectors.group_by(length.alias("length")).len() for network in (source, target)]
    shared_lengths = length_counts[0].join(length_counts[1], on="length").filter(pl.col("length") > 0)
    if shared_lengths.is_empty():
        return None
    dimension = shared_lengths.sort(pl.min_horizontal("len", "len_right"), "length")["length"][-1]
    hyperplanes = np.random.default_rng(0).standard_normal(
        (dimension, _VECTOR_BAND_COUNT * _BAND_BITS), np.float32
    )
    tables = [network.vectors.filter(length == dimension) for network in (source, target)]
    matrices = [
        normalize_rows(np.nan_to_num(table["vector"].list.to_array(dimension).to_numpy(), posinf=0, neginf=0))
        for table in tables
    ]
    centre = (matrices[0].mean(axis=0) + matrices[1].mean(axis=0)) / 2
    means = []
    hashes = []
    for network, table, vectors in zip((source, target), tables, matrices, strict=True):
        keys = table["author"].to_numpy()
        centred = vectors - np.float32(0.9) * centre
        means.append(normalize_rows(sum_by_group(centred, keys, len(network))))
        hashes.append(_ImageHashes(keys, centred @ hyperplanes > 0))
    bands = _build_band_vectors(hashes, _BAND_BITS, (len(source), len(target)))
    return _build_cosine_similarity("Cosine of the mean vectors of their pictures", means, bands)


def _build_cosine_similarity(label: str, matrices: list[Array], bands: TermVectors) -> Similarity:
    masks = [np.abs(matrix).sum(axis=1) > 0 for matrix in matrices]

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        cosine = compute_row_products(matrices[0], matrices[1], sources, targets).clip(0, 1)
        return {
            "similarity": cosine,
            "near copy": cosine**6,
            "bands": compute_pair_products(bands.source, bands.target, sources, targets),
            "both": masks[0][sources] & masks[1][targets],
        }

    return Similarity(label, compare_pairs, (bands,), matrices)


def _hash_networks(
    networks: tuple[Network, Network], references: list[pl.DataFrame], progress: ProgressCallback
) -> list[_ImageHashes]:
    """Hash the readable images in each network's `references`. Return [] if either network has none."""
    if not all(network.images for network in networks):
        return []
    hashes = [
        _hash_images(network, table, progress) for network, table in zip(networks, references, strict=True)
    ]
    return hashes if all(len(side.keys) for side in hashes) else []


def _hash_images(network: Network, references: pl.DataFrame, progress: ProgressCallback) -> _ImageHashes:
    names = [name for name in references["image"].unique().drop_nulls() if name in network.images]

    def hash_batch(batch: slice) -> list[tuple[str, Array | None]]:
        return [(name, compute_perceptual_hash(network.images[name])) for name in names[batch]]

    batches = map_batches(hash_batch, len(names), _IMAGE_BATCH_SIZE, progress, "Hashing pictures")
    bits_by_name = {name: bits for batch in batches for name, bits in batch if bits is not None}
    readable = references.filter(
        pl.col("image").is_in(pl.Series(list(bits_by_name), dtype=pl.String).implode())
    )
    return _ImageHashes(
        readable["key"].to_numpy(), np.array([bits_by_name[name] for name in readable["image"]])
    )


def _build_band_vectors(hashes: list[_ImageHashes], band_bits: int, sizes: tuple[int, int]) -> TermVectors:
    """Treat each band of `band_bits` bits as a term. Similar hashes are likely to share a band."""
    counts = []
    for keys, bits in hashes:
        values = np.packbits(bits, axis=1).view(f"u{band_bits // 8}")
        terms = values + (np.arange(values.shape[1]) << band_bits)
        counts.append(pl.DataFrame({"key": keys.repeat(terms.shape[1]), "term": terms.ravel(), "count": 1}))
    return compute_tfidf(counts[0], counts[1], sizes)
