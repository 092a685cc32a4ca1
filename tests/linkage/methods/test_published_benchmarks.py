"""Test the baseline on published datasets, which cannot be redistributed with Linky."""

import pytest

from linkage import link, read_dataset, score


@pytest.mark.parametrize(("name", "precision"), [("twitter-lastfm", 0.62), ("flickr-lastfm", 0.59)])
def test_baseline_reaches_its_known_precision(benchmarks_directory, name, precision):
    dataset = read_dataset(benchmarks_directory / name)
    assert round(score(dataset, link(dataset, top_k=10)).metrics["prec@1"], 2) == precision
