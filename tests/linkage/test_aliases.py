"""Tests of the alias finder."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import polars as pl
import pytest

from linkage import InputError
from linkage.aliases import AliasFinder, find_aliases
from linkage.signals.names.ndist import MEASURES, compute_similarity

SPELLINGS = ["".join(characters) for length in (2, 3, 4) for characters in product("amo", repeat=length)]


def test_matches_are_sorted_by_similarity():
    names = pl.Series(["Xsama", None, "Usama", "", "OSAMA", "Obadiah"])
    matches = find_aliases("osama", names, 0.7)
    assert matches.columns == ["row", "similarity"]
    assert matches.rows() == [(4, 1), (2, 0.85), (0, 0.7)]


@pytest.mark.parametrize("measure", MEASURES)
def test_search_returns_every_name_above_the_threshold(measure):
    similarities = [compute_similarity("mama", name, measure) for name in SPELLINGS]
    for threshold in (0, 0.5, 0.75, 1):
        matches = find_aliases("mama", pl.Series(SPELLINGS), threshold, measure)
        assert dict(matches.rows()) == {
            row: similarity for row, similarity in enumerate(similarities) if similarity >= threshold
        }


@pytest.mark.parametrize(
    ("name", "names"), [("", ["", "a"]), ("a", []), ("a", [None, ""]), ("\ud800", ["a"]), ("b" * 999, ["a"])]
)
def test_edge_case_input_returns_no_matches(name, names):
    assert find_aliases(name, pl.Series(names)).is_empty()


def test_spaces_can_be_ignored():
    assert AliasFinder(pl.Series(["ابو بکر"]), ignore_spaces=True).find("ابوبکر").rows() == [(0, 1)]


@pytest.mark.parametrize("settings", [{"threshold": 2}, {"threshold": float("nan")}, {"measure": "soundex"}])
def test_invalid_parameters_raise_input_error(settings):
    with pytest.raises(InputError):
        find_aliases("ann", pl.Series(["ann"]), **settings)


def test_threads_can_share_a_finder():
    finder = AliasFinder(pl.Series(SPELLINGS * 100))
    with ThreadPoolExecutor(8) as executor:
        concurrent_results = list(executor.map(finder.find, SPELLINGS))
    assert all(
        matches.equals(finder.find(name)) for name, matches in zip(SPELLINGS, concurrent_results, strict=True)
    )
