import polars as pl
import pytest

from linkage.signals.text.normalization import extract_search_terms, fold_accents


@pytest.mark.parametrize(
    ("name", "folded"),
    [("José  Núñez", "jose nunez"), ("STRAẞE", "strasse"), ("Ｊｏ", "jo"), ("Łøk", "lok"), ("சாப்பாடு",) * 2],
)
def test_case_and_accents_are_folded(name, folded):
    assert fold_accents(pl.Series([name, None])).to_list() == [folded, None]


def test_short_and_null_like_names_are_search_terms(tiny):
    terms = set(extract_search_terms(tiny.source.identities).rows())
    assert terms >= {(0, "null"), (1, "na"), (2, "jo"), (2, "jose"), (2, "jose example"), (3, "李明")}
