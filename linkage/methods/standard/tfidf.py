"""Rank by the cosine of the TF-IDF of names' character n-grams."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from linkage.methods.common.matrices import scale_to_unit_length
from linkage.methods.common.top_k import rank_by_product
from linkage.methods.method import Parameters, Task

NGRAM_SIZES = (2, 3, 4)


def rank_candidates(task: Task, parameters: Parameters) -> pl.DataFrame:
    """Return each source's best targets."""
    task.progress(0, "Counting n-grams")
    networks = task.source, task.target
    names = pl.concat(network.identities[field] for field in ("username", "name") for network in networks)
    name_vectors = _build_name_vectors(names)
    identity_count = len(names) // 2
    vectors = scale_to_unit_length(name_vectors[:identity_count] + name_vectors[identity_count:])
    source_count = len(task.source)
    return rank_by_product(task, vectors[:source_count], vectors[source_count:], parameters.top_k, 0.1)


def _build_name_vectors(names: pl.Series) -> csr_array:
    """Return a unit-length TF-IDF row for each of `names`, over the n-grams of its letters and digits."""
    words = names.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]", "")
    rows = words.to_frame("word").lazy().with_row_index("row").filter(pl.col("word") != "")
    padded = rows.with_columns(word=" " + pl.col("word") + " ")
    ngrams = pl.concat(
        padded.with_columns(offset=pl.int_ranges(pl.col("word").str.len_chars().cast(pl.Int64) - size + 1))
        .explode("offset")
        .drop_nulls()
        .select("row", ngram=pl.col("word").str.slice("offset", size))
        for size in NGRAM_SIZES
    ).collect()
    vocabulary = ngrams["ngram"].unique().sort()
    coordinates = ngrams["row"].to_numpy(), ngrams["ngram"].cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    counts = csr_array((np.ones(ngrams.height), coordinates), (len(names), len(vocabulary)))
    document_frequencies = np.bincount(counts.indices, minlength=len(vocabulary))
    counts.data *= (1 + np.log((1 + len(names)) / (1 + document_frequencies)))[counts.indices]
    return scale_to_unit_length(counts)
