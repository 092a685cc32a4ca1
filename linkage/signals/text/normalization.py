"""Case and accent folding for comparison and search."""

import polars as pl

# Latin letters that Unicode does not decompose into a base letter and an accent.
_BASE_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}


def fold_case(names: pl.Series) -> pl.Series:
    """Apply NFKC normalisation and Unicode case folding to `names`."""
    # polars has no case folding, but for ASCII it equals lower-casing.
    non_ascii_rows = (names.str.len_bytes() != names.str.len_chars()).arg_true()
    folded = [name.casefold() for name in names.gather(non_ascii_rows).str.normalize("NFKC")]
    return names.str.to_lowercase().scatter(non_ascii_rows, pl.Series(folded, dtype=pl.String))


def fold_accents(names: pl.Series) -> pl.Series:
    """Fold the case, accents and whitespace of `names`. Vowel signs, as in Tamil, are preserved."""
    unaccented = fold_case(names).str.normalize("NFD").str.replace_all("[\u0300-\u036f]", "")
    return unaccented.str.normalize("NFC").str.replace_many(_BASE_LETTERS).str.replace_all(r"\s+", " ")


def extract_search_terms(identities: pl.DataFrame) -> pl.DataFrame:
    """Return the `row` and `term` of each folded name in `identities`, and of each word in those names.

    An identity with neither a username nor a display name is indexed by its id.
    """
    has_no_name = pl.col("username").is_null() & pl.col("name").is_null()
    names = (
        identities.select("username", "name", id=pl.when(has_no_name).then("id"))
        .with_row_index("row")
        .unpivot(index="row", value_name="term")
        .drop_nulls()
    )
    names = names.select("row", fold_accents(names["term"]))
    words = names.filter(pl.col("term").str.contains(" ")).with_columns(pl.col("term").str.split(" "))
    return pl.concat([names, words.explode("term")]).unique(maintain_order=True)
