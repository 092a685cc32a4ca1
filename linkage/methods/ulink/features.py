"""Encode each identity as a dense vector, with a block of columns per signal that both networks have."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import vstack
from sklearn.utils.extmath import randomized_svd

from linkage.dataset import Network
from linkage.signals.names.trigrams import build_trigram_vectors
from linkage.signals.text.tfidf import TermVectors, build_term_vectors, compute_tfidf
from linkage.utils.arrays import normalize_rows
from linkage.utils.progress import ProgressCallback

Matrix = NDArray[np.float32]

BLOCK_WIDTH = 128
# The maximum number of identities in the SVD of a block.
MAX_SVD_ROWS = 30_000
_NAME_COLUMNS = {"usernames": "username", "display names": "name"}
_TEXT_FIELDS = {"bios": ("bios",), "posts": ("posts", "tags"), "categories": ("locations", "groups")}


class BlockFeatures(NamedTuple):
    """Holds the feature matrices of both networks. Each block of a row has unit norm.

    A block's last two columns indicate a missing signal in a source and in a target. With one indicator
    for both, two identities without the signal would appear to agree on it.
    """

    source: Matrix
    target: Matrix
    blocks: dict[str, slice]

    def has_any_signal(self, rows: Matrix) -> NDArray[np.bool_]:
        """Return a mask of the `rows` in which at least one block is not missing."""
        indicator_columns = [block.stop - offset for block in self.blocks.values() for offset in (1, 2)]
        return rows[:, indicator_columns].sum(axis=1) < len(self.blocks)


def build_features(
    source: Network, target: Network, rng: Generator, progress: ProgressCallback
) -> BlockFeatures:
    """Return the TF-IDF vectors of `source` and `target`, reduced block by block with a truncated SVD."""
    reductions = {}
    for index, (name, vectors) in enumerate(_iterate_sparse_blocks(source, target)):
        progress(index / (len(_NAME_COLUMNS) + len(_TEXT_FIELDS)), f"Describing {name}")
        if len(vectors.terms):
            reductions[name] = (vectors, _compute_svd_basis(vectors, rng))
    width = sum(basis.shape[1] + 2 for _, basis in reductions.values())
    matrices = [np.zeros((len(network), width), np.float32) for network in (source, target)]
    blocks = {}
    start = 0
    for name, (vectors, basis) in reductions.items():
        end = start + basis.shape[1]
        for side, rows in enumerate((vectors.source, vectors.target)):
            matrices[side][:, start:end] = normalize_rows(rows @ basis)
            matrices[side][:, end + side] = ~matrices[side][:, start:end].any(axis=1)
        blocks[name] = slice(start, end + 2)
        start = end + 2
    return BlockFeatures(matrices[0], matrices[1], blocks)


def _iterate_sparse_blocks(source: Network, target: Network) -> Iterator[tuple[str, TermVectors]]:
    for name, column in _NAME_COLUMNS.items():
        trigrams = build_trigram_vectors(pl.concat([source.identities[column], target.identities[column]]))
        keys = np.repeat(np.arange(len(source) + len(target)), np.diff(trigrams.starts))
        counts = pl.DataFrame({"key": keys, "term": trigrams.grams, "count": trigrams.counts})
        source_counts = counts.filter(keys < len(source))
        target_counts = counts.with_columns(pl.col("key") - len(source)).filter(pl.col("key") >= 0)
        yield name, compute_tfidf(source_counts, target_counts, (len(source), len(target)))
    for name, fields in _TEXT_FIELDS.items():
        yield name, build_term_vectors(source, target, fields)


def _compute_svd_basis(vectors: TermVectors, rng: Generator) -> Matrix:
    rows = vstack([vectors.source, vectors.target], format="csr")
    rows = rows[rng.permutation(np.flatnonzero(np.diff(rows.indptr)))[:MAX_SVD_ROWS]]
    width = min(BLOCK_WIDTH, *rows.shape)
    seed = int(rng.integers(2**31))
    return np.ascontiguousarray(randomized_svd(rows, width, n_iter=2, random_state=seed)[2].T, np.float32)
