"""Per-identity vectors whose dot product is the similarity that `Evidence` reports."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.dataset import Network
from linkage.signals.base import Similarity
from linkage.signals.names.ngrams import (
    build_ngram_vectors,
    encode_names,
    romanise_names,
    strip_non_alphanumeric,
)
from linkage.signals.text.tfidf import build_term_vectors
from linkage.utils.arrays import Array


class SideVectors(NamedTuple):
    """One row per identity of a network, and a mask of the identities that have the signal."""

    matrix: csr_array
    has_signal: Array


def build_name_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    """Return the trigram TF-IDF vectors of usernames and display names, or None if a network has neither."""
    sides = [
        [
            strip_non_alphanumeric(romanise_names(network.identities[column]))
            for column in ("username", "name")
        ]
        for network in (source, target)
    ]
    masks = [((usernames != "") | (names != "")).to_numpy() for usernames, names in sides]
    if not all(mask.any() for mask in masks):
        return None
    encoded = [[encode_names(names) for names in columns if (names != "").any()] for columns in sides]
    vectors = build_ngram_vectors(encoded[0], encoded[1], (3,))
    return [SideVectors(vectors.source, masks[0]), SideVectors(vectors.target, masks[1])]


def build_bio_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    """Return the TF-IDF vectors of bios, or None if a network has none."""
    masks = [network.identities["bio"].is_not_null().to_numpy() for network in (source, target)]
    return _build_text_vectors(source, target, ["bios"], masks)


def build_content_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    """Return the TF-IDF vectors of post texts and tags, or None if a network has neither."""
    has_content = pl.col("text").is_not_null() | pl.col("tags").is_not_null()
    masks = [
        np.isin(np.arange(len(network)), network.posts.filter(has_content)["author"].to_numpy())
        for network in (source, target)
    ]
    return _build_text_vectors(source, target, ["posts", "tags"], masks)


def _build_text_vectors(
    source: Network, target: Network, fields: list[str], masks: list[Array]
) -> list[SideVectors] | None:
    if not all(mask.any() for mask in masks):
        return None
    vectors = build_term_vectors(source, target, fields)
    return [SideVectors(vectors.source, masks[0]), SideVectors(vectors.target, masks[1])]


def extract_vectors(similarity: Similarity) -> list[SideVectors] | None:
    """Return `similarity.rows` as sparse vectors, or None if all rows of a network are zero."""
    sides = [SideVectors(matrix, np.diff(matrix.indptr) > 0) for matrix in map(csr_array, similarity.rows)]
    return sides if all(side.has_signal.any() for side in sides) else None
