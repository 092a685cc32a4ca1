"""Names encoded over the Latin letters and digits, with their n-gram vectors and character surprisals."""

from typing import NamedTuple

import numpy as np
import polars as pl
from anyascii import anyascii

from linkage.signals.text.tfidf import TermVectors, compute_tfidf
from linkage.utils.arrays import Array

ALPHABET = " abcdefghijklmnopqrstuvwxyz0123456789"
ALPHABET_SIZE = len(ALPHABET)
MAX_ENCODED_LENGTH = 30

_ASCII_TO_CODE = np.zeros(128, np.uint8)
_ASCII_TO_CODE[list(ALPHABET.encode())] = np.arange(ALPHABET_SIZE)
# Consonants that are often interchanged in spellings of the same sound, as in Soundex.
_PHONETIC_REPLACEMENTS = {"ph": "f", "ch": "s", "ck": "k", "ce": "s", "ci": "s", "dj": "k", "x": "ks"} | dict(
    zip("pvcqgjzd", "bfkkkkst", strict=True)
)


class EncodedNames(NamedTuple):
    """Row i of `codes` is a 0, the `lengths[i]` alphabet indices of name i, and at least one more 0."""

    codes: Array
    lengths: Array


def romanise_names(names: pl.Series) -> pl.Series:
    """Transliterate `names` to lower-case ASCII. A missing name becomes the empty string."""
    names = names.fill_null("")
    non_ascii_rows = (names.str.len_bytes() != names.str.len_chars()).arg_true()
    transliterated = pl.Series([anyascii(name) for name in names.gather(non_ascii_rows)], dtype=pl.String)
    return names.clone().scatter(non_ascii_rows, transliterated).str.to_lowercase()


def strip_non_alphanumeric(names: pl.Series) -> pl.Series:
    """Reduce the romanised `names` to their first `MAX_ENCODED_LENGTH` letters and digits."""
    return names.str.replace_all("[^a-z0-9]", "").str.head(MAX_ENCODED_LENGTH)


def encode_phonetically(names: pl.Series) -> pl.Series:
    """Reduce the alphanumeric `names` to their consonants, merging similar sounds and doubled letters."""
    merged = names.str.replace_many(_PHONETIC_REPLACEMENTS, leftmost=True).str.replace("^[aeiou]", "A")
    deduplicated = merged.str.replace_many({consonant * 2: consonant for consonant in "bfklmnrst"})
    return deduplicated.str.replace_all("[aeiouyhw0-9]", "").str.to_lowercase().str.head(MAX_ENCODED_LENGTH)


def encode_names(names: pl.Series) -> EncodedNames:
    """Convert `names`, which `strip_non_alphanumeric` has normalised, to padded rows of alphabet indices."""
    padded = (" " + names).str.pad_end(MAX_ENCODED_LENGTH + 2, " ").str.join("").item()
    codes = _ASCII_TO_CODE[np.frombuffer(padded.encode(), np.uint8)].reshape(-1, MAX_ENCODED_LENGTH + 2)
    return EncodedNames(codes, names.str.len_bytes().to_numpy().astype(np.int32))


def build_ngram_vectors(
    sources: list[EncodedNames], targets: list[EncodedNames], ngram_sizes: tuple[int, ...]
) -> TermVectors:
    """Return TF-IDF vectors of the n-grams in all name columns of each side, including boundary symbols."""
    counts = [
        pl.concat(_extract_ngrams(names, size) for names in columns for size in ngram_sizes)
        for columns in (sources, targets)
    ]
    return compute_tfidf(counts[0], counts[1], (len(sources[0].codes), len(targets[0].codes)))


def compute_surprisals(columns: list[EncodedNames]) -> list[Array]:
    """Return -log P(symbol | three preceding symbols) for each symbol and end of name in `columns`.

    The probabilities are leave-one-out estimates over all names, with Witten-Bell backoff.
    """
    codes = np.concatenate([names.codes for names in columns])
    lengths = np.concatenate([names.lengths for names in columns])
    offsets = np.arange(MAX_ENCODED_LENGTH + 2)
    rows, positions = np.nonzero((offsets > 0) & (offsets <= lengths[:, None] + 1) & (lengths[:, None] > 0))
    ngrams = np.zeros(len(rows), np.int32)
    probabilities = np.full(len(rows), 1 / ALPHABET_SIZE, np.float32)
    for context_length in range(4):
        symbols = codes[rows, np.maximum(positions - context_length, 0)].astype(np.int32)
        ngrams += symbols * ALPHABET_SIZE**context_length
        counts = np.bincount(ngrams, minlength=ALPHABET_SIZE ** (context_length + 1)).reshape(
            -1, ALPHABET_SIZE
        )
        contexts = ngrams // ALPHABET_SIZE
        backoff_weights = 3 * (counts > 0).sum(axis=1)[contexts]
        totals = counts.sum(axis=1)[contexts]
        probabilities = (counts.ravel()[ngrams] - 1 + backoff_weights * probabilities) / (
            totals - 1 + backoff_weights
        )
    surprisals = np.zeros(codes.shape, np.float32)
    surprisals[rows, positions] = -np.log(probabilities)
    return np.split(surprisals, np.cumsum([len(names.codes) for names in columns])[:-1])


def _extract_ngrams(names: EncodedNames, size: int) -> pl.DataFrame:
    window_count = MAX_ENCODED_LENGTH + 3 - size
    ngrams = np.full((len(names.codes), window_count), size, np.int32)
    for offset in range(size):
        ngrams = ngrams * ALPHABET_SIZE + names.codes[:, offset : offset + window_count]
    lengths = names.lengths[:, None]
    is_within_name = (np.arange(window_count) + size <= lengths + 2) & (lengths > 0)
    keys = np.nonzero(is_within_name)[0].astype(np.int32)
    return pl.DataFrame({"key": keys, "term": ngrams[is_within_name], "count": np.ones(len(keys), np.uint8)})
