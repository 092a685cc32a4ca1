"""Similarity of node features: the categories, lists, numbers and matrices among the shared attributes."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from linkage.dataset import Network
from linkage.features import FeatureBlock, explode_categories, parse_numeric_blocks
from linkage.signals.base import Features, Similarity
from linkage.signals.dense_search import DenseVectors
from linkage.signals.text.normalization import fold_accents
from linkage.signals.text.tfidf import TermVectors, compute_idf, compute_tfidf
from linkage.signals.vectors import SideVectors
from linkage.utils.arrays import Array, KeyArray, normalize_rows, standardize_columns
from linkage.utils.sparse import normalize_sparse_rows, project_rows
from linkage.utils.sparse_top_k import compute_pair_products

# A cosine says little in fewer dimensions, so each column of a narrower matrix is compared as a number.
MIN_VECTOR_WIDTH = 5
# Two numbers are similar if they are equal, or share a bin of these quantile grids.
BIN_COUNTS = (2, 4, 8, 16, 32, 64, 256)
# This many of the most informative attributes also have a feature of their own, so that each can be weighted.
MAX_SEPARATE_ATTRIBUTES = 12
_SKETCH_WIDTH = 64
_MAX_INDEX_WIDTH = 256


class AttributeVectors(NamedTuple):
    """Rows of at most unit length, whose dot product is the similarity in one attribute or in all."""

    source: csr_array
    target: csr_array
    # For each network, a mask of the identities that have a value.
    masks: list[Array]
    is_signed: bool

    def compute_information(self) -> float:
        """Return the negative logarithm of the mean similarity of random pairs, within [0.01, 6]."""
        if self.is_signed:
            return float(min(np.log(self.source.shape[1]), 6))
        pair_count = max(int(self.masks[0].sum()) * int(self.masks[1].sum()), 1)
        mean = self.source.sum(axis=0) @ self.target.sum(axis=0) / pair_count
        return float(-np.log(np.clip(mean, np.exp(-6), 0.99)))


def build_feature_vectors(source: Network, target: Network) -> list[SideVectors] | None:
    """Return the vectors of all shared attributes, or None if the networks have no comparable value."""
    if not (attributes := _vectorise_attributes(source, target)):
        return None
    vectors = _concatenate_attributes(attributes)
    return [SideVectors(vectors.source, vectors.masks[0]), SideVectors(vectors.target, vectors.masks[1])]


def build_feature_similarity(source: Network, target: Network) -> Similarity | None:
    """Compare the attributes that both networks have. Return None if they have no comparable value."""
    if not (attributes := _vectorise_attributes(source, target)):
        return None
    vectors = _concatenate_attributes(attributes)
    separate_attributes = attributes[:MAX_SEPARATE_ATTRIBUTES] if len(attributes) > 1 else []
    source_means, source_deviations = _estimate_moments(vectors.source, vectors.target[vectors.masks[1]])
    target_means, target_deviations = _estimate_moments(vectors.target, vectors.source[vectors.masks[0]])
    min_variance = np.float32(1 / max(len(source), len(target)))

    def compare_pairs(sources: KeyArray, targets: KeyArray) -> Features:
        cosine = compute_pair_products(vectors.source, vectors.target, sources, targets).clip(0, 1)
        mean = (source_means[sources] + target_means[targets]) / 2
        variance = source_deviations[sources] * target_deviations[targets] + min_variance
        features = {
            "similarity": cosine,
            "closeness": -np.log(1.002 - cosine),
            # For an equal category, this is the negative logarithm of its frequency.
            "surprisal": np.log1p(np.maximum(cosine - mean, 0) ** 2 / variance),
            "mean": mean,
            "both": vectors.masks[0][sources] & vectors.masks[1][targets],
        }
        for index, attribute in enumerate(separate_attributes):
            products = compute_pair_products(attribute.source, attribute.target, sources, targets)
            features[f"attribute {index}"] = products
        return features

    indexes = _build_indexes(attributes)
    return Similarity("Node features", compare_pairs, indexes, (vectors.source, vectors.target))


def _vectorise_attributes(source: Network, target: Network) -> list[AttributeVectors]:
    """Return the vectors of each attribute in which some pair is similar, the most informative first."""
    blocks, categorical_attributes = parse_numeric_blocks([source, target])
    sizes = (len(source), len(target))
    attributes = [vectors for block in blocks for vectors in _vectorise_block(block, sizes)]
    for name in categorical_attributes:
        tables = [explode_categories(network.identities[name]) for network in (source, target)]
        folded = [table.with_columns(fold_accents(table["term"])) for table in tables]
        attributes.append(_vectorise_terms(folded, sizes))
    comparable = [vectors for vectors in attributes if vectors.source.nnz and vectors.target.nnz]
    return sorted(comparable, key=AttributeVectors.compute_information, reverse=True)


def _vectorise_block(block: FeatureBlock, sizes: tuple[int, int]) -> list[AttributeVectors]:
    values = block.values
    if not isinstance(values, np.ndarray):
        matrix = values.copy()
        matrix.data = np.nan_to_num(matrix.data, posinf=0, neginf=0)
        matrix.eliminate_zeros()
        frequencies = np.bincount(matrix.indices, minlength=matrix.shape[1])
        matrix.data *= compute_idf(frequencies, matrix.shape[0])[matrix.indices]
    elif values.shape[1] >= MIN_VECTOR_WIDTH:
        matrix = csr_array(standardize_columns(values))
    else:
        return [_vectorise_numbers(column, sizes) for column in values.T]
    matrix = normalize_sparse_rows(matrix)
    masks = np.split(np.diff(matrix.indptr) > 0, sizes[:1])
    return [AttributeVectors(matrix[: sizes[0]], matrix[sizes[0] :], masks, bool((matrix.data < 0).any()))]


def _vectorise_numbers(numbers: Array, sizes: tuple[int, int]) -> AttributeVectors:
    """Treat a number's value and its bins as terms. Each grid has a copy that is offset by half a bin."""
    table = pl.DataFrame({"number": numbers}).with_row_index("key").filter(pl.col("number").is_finite())
    quantile = (pl.col("number").rank() - 0.5) / pl.len()
    grids = [quantile * bin_count + offset for bin_count in BIN_COUNTS for offset in (0, 0.5)]
    codes = [pl.col("number").rank("dense"), *grids]
    terms = pl.concat(
        table.select("key", term=code.cast(pl.Int64) * len(codes) + index) for index, code in enumerate(codes)
    )
    target_terms = terms.filter(pl.col("key") >= sizes[0]).with_columns(pl.col("key") - sizes[0])
    return _vectorise_terms([terms.filter(pl.col("key") < sizes[0]), target_terms], sizes)


def _vectorise_terms(tables: list[pl.DataFrame], sizes: tuple[int, int]) -> AttributeVectors:
    vectors = compute_tfidf(tables[0].with_columns(count=1), tables[1].with_columns(count=1), sizes)
    masks = [
        np.bincount(table["key"].to_numpy(), minlength=size) > 0
        for table, size in zip(tables, sizes, strict=True)
    ]
    return AttributeVectors(vectors.source, vectors.target, masks, False)


def _concatenate_attributes(attributes: list[AttributeVectors]) -> AttributeVectors:
    """Return vectors whose dot product is the mean similarity in `attributes`, weighted by information."""
    weights = np.array([vectors.compute_information() for vectors in attributes], np.float32)
    matrices = []
    masks = []
    for side in (0, 1):
        totals = weights @ np.array([vectors.masks[side] for vectors in attributes])
        blocks = [
            vectors[side] * np.sqrt(weight) for vectors, weight in zip(attributes, weights, strict=True)
        ]
        matrix = csr_array(hstack(blocks, format="csr"))
        matrix.data /= np.sqrt(totals).repeat(np.diff(matrix.indptr))
        matrices.append(matrix)
        masks.append(totals > 0)
    return AttributeVectors(matrices[0], matrices[1], masks, any(vectors.is_signed for vectors in attributes))


def _estimate_moments(rows: csr_array, reference_rows: csr_array) -> tuple[Array, Array]:
    """Return the mean and standard deviation of each of `rows`' dot products with `reference_rows`."""
    count = reference_rows.shape[0]
    means = rows @ reference_rows.mean(axis=0)
    noise = np.random.default_rng(0).standard_normal((count, _SKETCH_WIDTH), np.float32)
    sketches = rows @ (reference_rows.T @ (noise - noise.mean(axis=0)))
    return means, np.sqrt(np.square(sketches).mean(axis=1) / count)


def _build_indexes(attributes: list[AttributeVectors]) -> tuple[TermVectors | DenseVectors, ...]:
    """Return an inverted index of the non-negative attributes, and a dense index of the signed ones."""
    indexes: list[TermVectors | DenseVectors] = []
    if non_negative := [vectors for vectors in attributes if not vectors.is_signed]:
        source, target, _, _ = _concatenate_attributes(non_negative)
        indexes.append(TermVectors(source, target, pl.int_range(source.shape[1], eager=True)))
    if signed := [vectors for vectors in attributes if vectors.is_signed]:
        source, target, _, _ = _concatenate_attributes(signed)
        indexes.append(DenseVectors(*map(normalize_rows, project_rows([source, target], _MAX_INDEX_WIDTH))))
    return tuple(indexes)
