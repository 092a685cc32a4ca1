"""Match a query against search terms, and rank the matches."""

from itertools import pairwise

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from linkage.signals.text.normalization import extract_search_terms, fold_accents

MAX_RESULTS = 100
# The match types, best first. A fuzzy match has the type FUZZY plus its edit distance.
EXACT, PREFIX, SUBSTRING, FUZZY = range(4)
# A search server rejects a term of more than 32 KB.
MAX_TERM_LENGTH = 1000


def build_terms(names: pl.DataFrame) -> pl.DataFrame:
    """Return each search `term` of `names` with its `row`, its `length` and its character mask, `letters`."""
    terms = extract_search_terms(names).with_columns(pl.col("term").str.head(MAX_TERM_LENGTH))
    return terms.with_columns(
        length=pl.col("term").str.len_chars().cast(pl.Int16), letters=_compute_character_masks(terms["term"])
    )


def fold_query(query: str) -> str:
    """Return `query` normalised as the search terms are."""
    return str(fold_accents(pl.Series([query]))[0]).strip()


def get_max_edits(query: str) -> int:
    """Return the largest edit distance at which a term is a fuzzy match for `query`."""
    if len(query) < 3:
        return 0
    return 1 if len(query) < 6 else 2


def rank_matches(terms: pl.DataFrame, query: str) -> list[int]:
    """Return the best MAX_RESULTS values of `row` in `terms`: by match type, then term length, then row."""
    term = pl.col("term")
    match_type = (
        pl.when(term == query).then(EXACT).when(term.str.starts_with(query)).then(PREFIX).otherwise(SUBSTRING)
    )
    query_mask = pl.lit(_compute_character_masks(pl.Series([query])).item(), pl.UInt32)
    candidates = terms.filter((pl.col("letters") & query_mask) == query_mask)
    matches = candidates.filter(term.str.contains(query, literal=True))
    matches = matches.with_columns(match_type=match_type.cast(pl.Int32))
    if matches["row"].n_unique() < MAX_RESULTS and (max_edits := get_max_edits(query)):
        matches = pl.concat([matches, _find_fuzzy_matches(terms, query, query_mask, max_edits)])
    ranked_rows = matches.sort("match_type", "length", "row")["row"]
    return ranked_rows.unique(maintain_order=True).head(MAX_RESULTS).to_list()


def _compute_character_masks(terms: pl.Series) -> pl.Series:
    """Return a 32-bit mask of each term's characters. Masks exclude most terms faster than text can."""
    # A trailing space ensures that no segment of `reduceat` is empty.
    lengths = terms.str.len_chars().to_numpy().astype(np.int64) + 1
    code_points = np.frombuffer((terms + " ").str.join().item().encode("utf-32-le"), np.uint32)
    masks = np.bitwise_or.reduceat(np.uint32(1) << (code_points % 32), lengths.cumsum() - lengths)
    return pl.Series(masks, dtype=pl.UInt32)


def _find_fuzzy_matches(terms: pl.DataFrame, query: str, query_mask: pl.Expr, max_edits: int) -> pl.DataFrame:
    term_mask = pl.col("letters")
    # One edit clears at most one bit of the mask, and sets at most one.
    candidates = terms.filter((term_mask ^ query_mask).bitwise_count_ones() <= 2 * max_edits).filter(
        pl.col("length").is_between(len(query) - max_edits, len(query) + max_edits),
        (~term_mask & query_mask).bitwise_count_ones() <= max_edits,
        (term_mask & ~query_mask).bitwise_count_ones() <= max_edits,
    )
    # One edit changes at most two segments (a transposition can span a boundary), so one remains intact.
    segment_count = 2 * max_edits + 1
    if len(query) >= segment_count:
        boundaries = [len(query) * index // segment_count for index in range(segment_count + 1)]
        segments = [query[start:end] for start, end in pairwise(boundaries)]
        candidates = candidates.filter(pl.col("term").str.contains_any(segments))
    distances = cdist([query], candidates["term"].to_list(), scorer=OSA.distance, score_cutoff=max_edits)[0]
    match_types = pl.Series(distances, dtype=pl.Int32) + FUZZY
    return candidates.with_columns(match_type=match_types).filter(pl.col("match_type") <= FUZZY + max_edits)
