"""Compare the use of common terms, by latent semantic analysis with whitening.

The terms of one topic occur together, so they dominate a TF-IDF cosine. Whitening gives each direction of
variation the same weight. It also gives short vectors, which can be searched where posting lists are long.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array, hstack

from linkage.signals.base import Features, Similarity
from linkage.signals.dense_search import DenseVectors
from linkage.signals.text.tfidf import TermVectors
from linkage.utils.arrays import Array, KeyArray, compute_row_products, normalize_rows
from linkage.utils.sparse import normalize_sparse_rows

MAX_TERMS = 1024
MAX_COMPONENTS = 160
# The leading components are also compared separately.
BROAD_COMPONENTS = 40
MIN_DOCUMENTS_PER_COMPONENT = 8
_MAX_SAMPLE_SIZE = 20_000


def build_topic_similarity(fields: list[TermVectors]) -> Similarity | None:
    """Compare all `fields` as one document per identity. Return None if there are too few documents."""
    documents = _merge_fields(fields)
    masks = [np.diff(matrix.indptr) > 0 for matrix in documents]
    width = min(MAX_COMPONENTS, int(min(mask.sum() for mask in masks)) // MIN_DOCUMENTS_PER_COMPONENT)
    if not width:
        return None
    # Each network is centred separately, which removes the terms that are typical of its platform.
    means = [matrix[mask].mean(axis=0) for matrix, mask in zip(documents, masks, strict=True)]
    covariance = np.zeros((documents[0].shape[1],) * 2, np.float32)
    for matrix, mask, mean in zip(documents, masks, means, strict=True):
        keys = np.random.default_rng(0).permutation(np.flatnonzero(mask))[:_MAX_SAMPLE_SIZE]
        sample = matrix[keys].toarray() - mean
        covariance += sample.T @ sample / len(sample)
    variances, components = np.linalg.eigh(covariance)
    deviations = np.sqrt(variances[::-1][:width].clip(1e-6))
    projection = components[:, ::-1][:, :width] / deviations
    source, target = (
        normalize_rows((matrix @ projection - mean @ projection) * mask[:, None])
        for matrix, mask, mean in zip(documents, masks, means, strict=True)
    )
    broad: list[Array] = [normalize_rows(rows[:, :BROAD_COMPONENTS]) for rows in (source, target)]

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        return {
            "similarity": compute_row_products(source, target, sources, targets).clip(0, 1),
            "broad": compute_row_products(broad[0], broad[1], sources, targets),
        }

    index = DenseVectors(source, target, np.sqrt(deviations))
    return Similarity("Common words that both use", compare_pairs, (index,))


def _merge_fields(fields: list[TermVectors]) -> list[csr_array]:
    """Return each network's documents over the MAX_TERMS most frequent terms of `fields`."""
    terms = pl.concat(field.terms for field in fields)
    columns = terms.rank("dense").to_numpy().astype(np.int32) - 1
    merge = csr_array((np.ones(len(terms), np.float32), (np.arange(len(terms), dtype=np.int32), columns)))
    documents = []
    for matrices in ([field.source for field in fields], [field.target for field in fields]):
        # Undoing the normalisation gives a term of a long field the weight of one of a short field.
        scaled = [diags_array(np.sqrt(np.diff(rows.indptr), dtype=np.float32)) @ rows for rows in matrices]
        documents.append(csr_array(hstack(scaled, format="csr") @ merge))
    frequencies = np.minimum(*(np.bincount(rows.indices, minlength=merge.shape[1]) for rows in documents))
    common = np.argsort(-frequencies, kind="stable")[:MAX_TERMS]
    return [normalize_sparse_rows(rows[:, common]) for rows in documents]
