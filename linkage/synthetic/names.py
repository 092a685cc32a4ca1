"""Generate personal names, and the usernames and display names that derive from them."""

import polars as pl
from numpy.random import Generator

from linkage.signals.text.normalization import fold_accents
from linkage.synthetic.sampling import sample_expression, sample_mask, sample_strings
from linkage.synthetic.vocabulary import GENERIC_WORDS

# Options are sampled uniformly, so repeating one increases its probability.
_ONSETS = [*"bdfghjklmnprstvyz", *"klmnrst", "br", "ch", "dr", "kr", "sh", "th", "tr"]
_VOWELS = [*"aaaeeiioou" * 12, *"áéíöü"]
_CODAS = ["", "", "", *"lnrsm"]
_FIRST_NAME_SUFFIXES = ["", "", "", "n", "l", "ra", "na", "s", "ko", "lia", "m", "r"]
_LAST_NAME_SUFFIXES = [
    *("son", "sen", "ski", "ton", "berg", "wood", "ni", "ra", "lli", "moto", "nez", "vic", "ford", "dal"),
    *("wan", "ssi", "kar", "ndo", "n", "r", "s", "th", "ck", "mbe"),
]
_NUMBERS = [*map(str, range(1, 100)), *map(str, range(1970, 2006))]


def generate_names(rng: Generator, count: int) -> pl.DataFrame:
    """Return a `first_name`, `last_name`, `number` and `default_username` for `count` personas."""

    def sample_name(*segments: list[str]) -> pl.Expr:
        return pl.concat_str(
            sample_strings(rng, options, count).alias(str(index)) for index, options in enumerate(segments)
        )

    names = pl.select(
        first_name=sample_name(_ONSETS, _VOWELS, _ONSETS, _VOWELS, _FIRST_NAME_SUFFIXES),
        last_name=sample_name(_ONSETS, _VOWELS, _CODAS, _ONSETS, _VOWELS, _LAST_NAME_SUFFIXES),
        number=sample_strings(rng, _NUMBERS, count),
    )
    return names.with_columns(default_username=_generate_usernames(rng, names))


def generate_account_names(rng: Generator, names: pl.DataFrame) -> pl.DataFrame:
    """Return a unique `username` and a display `name` on one network for each row of `names`."""
    count = names.height
    uses_default = sample_mask(rng, 0.55, count)
    usernames = names["default_username"].zip_with(uses_default, _generate_usernames(rng, names))
    first_name = pl.col("first_name").str.to_titlecase()
    last_name = pl.col("last_name").str.to_titlecase()
    full_name = first_name + " " + last_name
    templates = [
        *[full_name] * 6,
        first_name + " " + last_name.str.head(1) + ".",
        first_name,
        last_name + " " + first_name,
    ]
    return names.select(
        username=_deduplicate_usernames(rng, _add_typos(rng, usernames)),
        name=sample_expression(rng, templates, count),
    )


def _generate_usernames(rng: Generator, names: pl.DataFrame) -> pl.Series:
    count = names.height
    fields = names.with_columns(
        fold_accents(names["first_name"]),
        fold_accents(names["last_name"]),
        separator=sample_strings(rng, ["", "", "_", ".", "-"], count),
        word=sample_strings(rng, GENERIC_WORDS, count),
    )
    first_name = pl.col("first_name")
    last_name = pl.col("last_name")
    number = pl.col("number")
    separator = pl.col("separator")
    templates = [
        first_name + separator + last_name,
        first_name + separator + last_name,
        first_name + separator + last_name + number,
        last_name + separator + first_name,
        first_name.str.head(1) + separator + last_name,
        first_name.str.head(1) + last_name + number,
        first_name + separator + last_name.str.head(1) + number,
        first_name.str.head(3) + separator + last_name,
        first_name.str.to_titlecase() + last_name.str.to_titlecase(),
        pl.col("word") + separator + first_name,
    ]
    return fields.select(sample_expression(rng, templates, count)).to_series()


def _add_typos(rng: Generator, usernames: pl.Series) -> pl.Series:
    """Delete, duplicate or transpose a character in 6% of `usernames`."""
    count = len(usernames)
    username = pl.first()
    index = pl.lit(pl.Series(rng.integers(1, 4, count)))
    prefix = username.str.slice(0, index)
    character = username.str.slice(index, 1)
    typos = [
        prefix + username.str.slice(index + 1),
        prefix + character + username.str.slice(index),
        prefix + username.str.slice(index + 1, 1) + character + username.str.slice(index + 2),
    ]
    mistyped = usernames.to_frame().select(sample_expression(rng, typos, count)).to_series()
    return mistyped.zip_with(sample_mask(rng, 0.06, count), usernames)


def _deduplicate_usernames(rng: Generator, usernames: pl.Series) -> pl.Series:
    """Append random digits to duplicate `usernames` until all are distinct, ignoring case."""
    while (is_duplicate := ~usernames.str.to_lowercase().is_first_distinct()).any():
        digits = sample_strings(rng, list("0123456789"), len(usernames))
        usernames = (usernames + digits).zip_with(is_duplicate, usernames)
    return usernames
