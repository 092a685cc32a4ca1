"""TF-IDF vectors of two networks over a shared vocabulary.

This module loads scipy, so methods import it inside their `run` function.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.dataset import KEY_DTYPE, Network
from linkage.signals.text.normalization import fold_accents
from linkage.signals.text.tokenization import STOP_WORDS, tokenize_text
from linkage.utils.arrays import Array
from linkage.utils.sparse import normalize_sparse_rows

TEXT_FIELDS = ("posts", "bios", "tags", "groups", "locations")

_TEXT_BATCH_SIZE = 50_000
_TERM_COUNTS_SCHEMA = pl.Schema({"key": KEY_DTYPE, "term": pl.String(), "count": pl.UInt32()})


class TermVectors(NamedTuple):
    """One row per identity, and one column per term that both networks use.

    Rows are normalised before the other terms are dropped, so the dot product of two rows is their cosine.
    """

    source: csr_array
    target: csr_array
    terms: pl.Series


def build_term_vectors(
    source: Network, target: Network, fields: Iterable[str] = TEXT_FIELDS[:3]
) -> TermVectors:
    """Vectorise each identity's `fields` as one document. A tag or a group is a single term."""
    fields = tuple(fields)
    counts = [
        pl.concat(
            [
                _TERM_COUNTS_SCHEMA.to_frame(),
                *(batch for field in fields for batch in _count_terms(network, field)),
            ]
        )
        for network in (source, target)
    ]
    return compute_tfidf(counts[0], counts[1], (len(source), len(target)))


def compute_tfidf(source: pl.DataFrame, target: pl.DataFrame, sizes: tuple[int, int]) -> TermVectors:
    """Weight terms by (1 + log count) x smoothed IDF.

    `source` and `target` have the columns `key`, `term` and `count`; duplicate rows are summed. `sizes` are
    the numbers of identities.
    """
    terms = pl.concat([source["term"].unique(), target["term"].unique()]).unique().sort()
    term_indices = np.arange(len(terms), dtype=np.int32)
    matrices = []
    for counts, size in zip((source, target), sizes, strict=True):
        columns = counts["term"].replace_strict(terms, term_indices, return_dtype=pl.Int32).to_numpy()
        coordinates = (counts["key"].to_numpy().astype(np.int32), columns.astype(np.int32))
        matrices.append(
            csr_array((counts["count"].to_numpy().astype(np.float32), coordinates), (size, len(terms)))
        )
    frequencies = [np.bincount(matrix.indices, minlength=len(terms)) for matrix in matrices]
    document_count = sum(int(np.count_nonzero(np.diff(matrix.indptr))) for matrix in matrices)
    idf = compute_idf(frequencies[0] + frequencies[1], document_count)
    shared = np.flatnonzero((frequencies[0] > 0) & (frequencies[1] > 0))
    for matrix in matrices:
        matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    return TermVectors(
        normalize_sparse_rows(matrices[0])[:, shared],
        normalize_sparse_rows(matrices[1])[:, shared],
        terms[shared],
    )


def compute_idf(frequencies: Array, document_count: int) -> Array:
    """Return the smoothed inverse document frequency of terms that occur in `frequencies` documents."""
    return (1 + np.log((1 + document_count) / (1 + frequencies))).astype(np.float32)


def _count_terms(network: Network, field: str) -> Iterator[pl.DataFrame]:
    table, column = {
        "posts": (network.posts, "text"),
        "tags": (network.posts, "tags"),
        "bios": (network.identities, "bio"),
        "locations": (network.identities, "location"),
        "groups": (network.identities, "groups"),
    }[field]
    keys = (
        table["author"] if table is network.posts else pl.int_range(len(network), dtype=KEY_DTYPE, eager=True)
    )
    values = pl.DataFrame({"key": keys, "term": table[column]}).drop_nulls()
    for batch in values.iter_slices(_TEXT_BATCH_SIZE):
        terms = _explode_words(batch) if batch["term"].dtype == pl.String else _explode_labels(batch)
        yield terms.group_by("key", "term").agg(count=pl.len()).cast(_TERM_COUNTS_SCHEMA)


def _explode_labels(label_lists: pl.DataFrame) -> pl.DataFrame:
    labels = label_lists.explode("term").drop_nulls()
    return labels.with_columns(fold_accents(labels["term"]))


def _explode_words(texts: pl.DataFrame) -> pl.DataFrame:
    """Split `texts` at spaces, and tokenise each distinct chunk once. Only non-trivial chunks need ICU."""
    chunks = texts.select("key", chunk=pl.col("term").str.split(" ")).explode("chunk")
    distinct = chunks.select(pl.col("chunk").unique()).drop_nulls()
    distinct = distinct.with_columns(
        term=pl.col("chunk").str.extract(r"^[(\"]?([A-Za-z]{2,})[.,;:!?)\"]*$").str.to_lowercase()
    )
    ascii_words = distinct.filter(~pl.col("term").is_in(list(STOP_WORDS)))
    complex_chunks = distinct.filter(pl.col("term").is_null())["chunk"]
    tokens = pl.Series([tokenize_text(chunk) for chunk in complex_chunks], dtype=pl.List(pl.String))
    complex_words = pl.DataFrame({"chunk": complex_chunks, "term": tokens}).explode("term").drop_nulls()
    return chunks.join(pl.concat([ascii_words, complex_words]), on="chunk")
