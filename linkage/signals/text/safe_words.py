"""Selection of the words that a published figure may show without identifying a user."""

import polars as pl

from linkage.dataset import Dataset
from linkage.signals.text.normalization import fold_accents
from linkage.signals.text.tfidf import build_term_vectors

MIN_AUTHORS = 10
_WORD_PATTERN = r"\p{L}[\p{L}\p{M}]*"
_UNSPACED_SCRIPT_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


def find_safe_words(dataset: Dataset) -> pl.Series:
    """Return the words that are posted in both networks, by at least `MIN_AUTHORS` authors in total.

    Words that occur in an id, a name, a location or an @handle are excluded.
    """
    vectors = build_term_vectors(dataset.source, dataset.target, ["posts", "tags"])
    author_counts = (vectors.source != 0).sum(axis=0) + (vectors.target != 0).sum(axis=0)
    common_words = vectors.terms.filter(pl.Series(author_counts >= MIN_AUTHORS, dtype=pl.Boolean))

    identifiers = _collect_identifiers(dataset)
    folded = fold_accents(identifiers)
    tokens = folded.str.extract_all(_WORD_PATTERN)
    camel_case_split = identifiers.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    camel_case_tokens = fold_accents(camel_case_split).str.extract_all(_WORD_PATTERN)
    name_tokens = pl.concat(
        [tokens.list.join(""), tokens.explode(), camel_case_tokens.explode()]
    ).drop_nulls()

    words = fold_accents(common_words)
    # Stems are compared, because a name also occurs as a possessive or a plural.
    stems = [words.str.replace(r"'.*", ""), words.str.strip_suffix("s"), words.str.replace_all("'", "")]
    is_name = pl.select(
        pl.any_horizontal(pl.lit(stem).is_in(name_tokens.implode()) for stem in stems)
    ).to_series()
    is_safe = ~is_name & ~words.str.contains(r"[\d_@.]")
    # In scripts without spaces, a word can be any substring of a name.
    unspaced_names = "\n".join(folded.filter(folded.str.contains(_UNSPACED_SCRIPT_PATTERN)))
    is_substring = pl.Series(
        [not word.isascii() and word in unspaced_names for word in words], dtype=pl.Boolean
    )
    return common_words.filter(is_safe & ~is_substring).alias("word")


def _collect_identifiers(dataset: Dataset) -> pl.Series:
    """Return the distinct ids, names, locations and posted @handles of both networks."""
    columns = []
    for network in dataset.networks.values():
        columns += [network.identities[column] for column in ("id", "username", "name", "location")]
        columns.append(network.posts["text"].str.extract_all(r"@\w+").explode().str.slice(1))
    return pl.concat([column.alias("text") for column in columns]).drop_nulls().unique()
