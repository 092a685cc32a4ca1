"""Name similarity features, computed for every combination of username and display name."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.dataset import Network
from linkage.signals.base import Features, Similarity
from linkage.signals.names._lcs_kernel import LCS_FEATURES, compute_lcs_features
from linkage.signals.names.edit_model import compute_log_probabilities, fit_edit_model
from linkage.signals.names.ngrams import (
    EncodedNames,
    build_ngram_vectors,
    compute_surprisals,
    encode_names,
    encode_phonetically,
    romanise_names,
    strip_non_alphanumeric,
)
from linkage.signals.text.tfidf import compute_tfidf
from linkage.utils.arrays import Array, KeyArray
from linkage.utils.sparse_top_k import compute_pair_products

LABEL = "Spelling of their usernames and display names"


class _NameColumn(NamedTuple):
    """One name column of a network. Each array has one row per identity."""

    name: str
    encoded: EncodedNames
    surprisals: Array
    total_surprisals: Array
    # The logarithm of the number of identities with the same normalised name.
    log_frequencies: Array
    # A hash of the lower-cased original name.
    hashes: Array


class NameSimilarity:
    """The preprocessed names of two networks. `has_names` must be true for both."""

    def __init__(self, source: Network, target: Network) -> None:
        romanised = [_romanise_columns(network) for network in (source, target)]
        normalised = [
            {column: strip_non_alphanumeric(names) for column, names in side.items()} for side in romanised
        ]
        encoded = [[encode_names(names) for names in side.values()] for side in normalised]
        surprisals = iter(compute_surprisals(encoded[0] + encoded[1]))
        self._columns = [
            [
                _build_name_column(network.identities[column], names, codes, next(surprisals))
                for (column, names), codes in zip(side.items(), side_codes, strict=True)
            ]
            for network, side, side_codes in zip((source, target), normalised, encoded, strict=True)
        ]
        phonetic = [
            [encode_names(encode_phonetically(names)) for names in side.values()] for side in normalised
        ]
        self._vectors = {
            "similarity": build_ngram_vectors(encoded[0], encoded[1], (2, 3, 4)),
            "sounds": build_ngram_vectors(phonetic[0], phonetic[1], (2, 3, 4)),
            "words": compute_tfidf(
                _extract_name_terms(romanised[0]),
                _extract_name_terms(romanised[1]),
                (len(source), len(target)),
            ),
        }
        # The edit model compares columns of the same name or, if there are none, each side's only column.
        same_columns = [(left, right) for left, right in product(*self._columns) if left.name == right.name]
        self._edit_columns = same_columns or [(self._columns[0][0], self._columns[1][0])]

    def fit_similarity(self, sources: KeyArray, targets: KeyArray) -> Similarity:
        """Fit the edit model to the pairs (`sources[i]`, `targets[i]`), which may be empty."""
        model = self._fit_edit_model(sources, targets)
        return Similarity(LABEL, partial(self._compare_pairs, model), tuple(self._vectors.values()))

    def _fit_edit_model(self, sources: KeyArray, targets: KeyArray) -> Array:
        inputs = []
        outputs = []
        for left, right in self._edit_columns:
            has_both = (left.encoded.lengths[sources] > 0) & (right.encoded.lengths[targets] > 0)
            left_examples = (left, sources[has_both])
            right_examples = (right, targets[has_both])
            # Each pair is an example in both directions.
            inputs += [left_examples, right_examples]
            outputs += [right_examples, left_examples]
        surprisals = np.concatenate([column.total_surprisals[keys] for column, keys in outputs])
        return fit_edit_model(_gather_names(inputs), _gather_names(outputs), surprisals)

    def _compare_pairs(self, model: Array, sources: KeyArray, targets: KeyArray) -> Features:
        features = {
            name: compute_pair_products(vectors.source, vectors.target, sources, targets)
            for name, vectors in self._vectors.items()
        }
        for left, right in product(*self._columns):
            rows = compute_lcs_features(
                *left.encoded, left.surprisals, *right.encoded, right.surprisals, sources, targets
            )
            names = (f"{left.name} with {right.name}: {name}" for name in LCS_FEATURES)
            features.update(zip(names, rows, strict=True))
        for left, right in self._edit_columns:
            has_both = (left.encoded.lengths[sources] > 0) & (right.encoded.lengths[targets] > 0)
            forward = compute_log_probabilities(model, left.encoded, right.encoded, sources, targets)
            backward = compute_log_probabilities(model, right.encoded, left.encoded, targets, sources)
            log_odds = (
                forward + right.total_surprisals[targets] + backward + left.total_surprisals[sources]
            ) / 2
            edit_features = {
                "respelling odds": log_odds.clip(-10, 30),
                "respelling cost": np.sqrt(np.maximum(-(forward + backward) / 2, 0)),
                "least respelling cost": np.sqrt(np.maximum(-np.maximum(forward, backward), 0)),
                "bearers": left.log_frequencies[sources] + right.log_frequencies[targets],
                "written alike": left.hashes[sources] == right.hashes[targets],
            }
            features.update(
                {f"{left.name}: {name}": has_both * values for name, values in edit_features.items()}
            )
        return features


def has_names(network: Network) -> bool:
    """Return whether a username or display name in `network` has a letter or digit after romanisation."""
    return bool(_romanise_columns(network))


def _romanise_columns(network: Network) -> dict[str, pl.Series]:
    columns = {column: romanise_names(network.identities[column]) for column in ("username", "name")}
    return {column: names for column, names in columns.items() if names.str.contains("[a-z0-9]").any()}


def _build_name_column(
    original: pl.Series, normalised: pl.Series, encoded: EncodedNames, surprisals: Array
) -> _NameColumn:
    log_frequencies = normalised.to_frame("name").select(pl.len().over("name").log()).to_series().to_numpy()
    return _NameColumn(
        name=original.name,
        encoded=encoded,
        surprisals=surprisals,
        total_surprisals=surprisals.sum(axis=1),
        log_frequencies=log_frequencies.astype(np.float32),
        hashes=original.str.to_lowercase().hash().to_numpy(),
    )


def _gather_names(selections: list[tuple[_NameColumn, KeyArray]]) -> EncodedNames:
    return EncodedNames(
        np.concatenate([column.encoded.codes[keys] for column, keys in selections]),
        np.concatenate([column.encoded.lengths[keys] for column, keys in selections]),
    )


def _extract_name_terms(columns: dict[str, pl.Series]) -> pl.DataFrame:
    """Return each name's words, and the concatenations of them that are commonly used as usernames."""
    words = pl.first().str.extract_all("[a-z]+|[0-9]+")
    first = words.list.first()
    last = words.list.last()
    concatenations = [words.list.join(""), first + last, last + first, first.str.head(1) + last]
    variants = [
        pl.when(words.list.len() > 1).then(variant).alias(str(index))
        for index, variant in enumerate(concatenations)
    ]
    terms = pl.concat(
        names.to_frame().select(term=pl.concat_list(words, *variants)).with_row_index("key")
        for names in columns.values()
    )
    return terms.explode("term").filter(pl.col("term").str.len_bytes() > 1).unique().with_columns(count=1)
