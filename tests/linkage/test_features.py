"""Test node features: their parsing, scaling, export and use as evidence."""

import numpy as np
import polars as pl
import pytest
from scipy import io, sparse

from linkage import as_arrays, dataset_from, read_dataset, write_dataset
from linkage.features import build_node_features
from linkage.measuring import evidence_of
from linkage.results.traits import build_slicings, traits_of
from linkage.utils.matrix_cells import parse_sparse_cells

NODE_COUNT = 30


def build_dataset(source, target=None):
    """Return a dataset of the attribute columns `source` and `target`, in which equal rows are pairs."""
    frames = [pl.DataFrame(columns).with_row_index("id") for columns in (source, target or source)]
    pairs = [(key, key) for key in range(min(map(len, frames)))]
    return dataset_from({"identities": frames[0]}, {"identities": frames[1]}, pairs)


def build_features(source, target=None):
    dataset = build_dataset(source, target)
    return build_node_features(dataset.source, dataset.target)


def generate_matrix(matrix_type):
    rng = np.random.default_rng(0)
    if matrix_type == "one-hot":
        # The last columns are never set, and the first row is empty.
        return np.eye(538)[rng.integers(500, size=NODE_COUNT)] * (np.arange(NODE_COUNT) > 0)[:, None]
    if matrix_type == "sparse":
        return sparse.csc_array(rng.normal(size=(NODE_COUNT, 300)) * (rng.random((NODE_COUNT, 300)) < 0.02))
    return rng.normal(size=(NODE_COUNT, {"column": 1, "narrow": 12, "wide": 100}[matrix_type]))


@pytest.mark.parametrize("matrix_type", ["one-hot", "sparse", "column", "narrow", "wide"])
def test_matrix_is_returned_as_given_after_an_export(tmp_path, matrix_type):
    matrix = generate_matrix(matrix_type)
    ring = np.roll(np.eye(NODE_COUNT), 1, axis=1) + np.roll(np.eye(NODE_COUNT), -1, axis=1)
    variables = {"A1": ring, "A2": ring, "x1": matrix, "x2": matrix[::-1], "gnd": [[0, 0], [1, 1], [2, 2]]}
    io.savemat(tmp_path / "pair.mat", variables)
    write_dataset(read_dataset(tmp_path / "pair.mat"), tmp_path / "export", "csv")
    dataset = read_dataset(tmp_path / "export")
    arrays = as_arrays(dataset)
    expected = sparse.csr_array(matrix, dtype=np.float32).toarray()
    np.testing.assert_allclose(arrays["source_features"], expected, rtol=1e-6)
    np.testing.assert_allclose(arrays["target_features"], expected[::-1], rtol=1e-6)
    if (width := expected.shape[1]) > 1:
        features = build_node_features(dataset.source, dataset.target)
        assert list(arrays["source_feature_names"]) == [f"x {index + 1}" for index in range(width)]
        assert features.names == list(arrays["source_feature_names"])
        np.testing.assert_allclose(features.source.toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "cells", [["4 of 3"], ["1 of 3", "1 of 4"], ["1:x of 3"], ["1 of 9999999"], ["a of b"]]
)
def test_invalid_sparse_cells_are_not_a_matrix(cells):
    assert parse_sparse_cells(pl.Series(cells)) is None


def test_categories_and_lists_have_the_same_columns_on_both_sides():
    dataset = build_dataset(
        {"age": [30, 40], "pet": ["cat", "dog"], "likes": ["a|b", None]},
        {"pet": ["dog", "emu"], "likes": ["b", "a|b|c"], "age": [None, 5]},
    )
    arrays = as_arrays(dataset)
    for side in ("source", "target"):
        assert list(arrays[f"{side}_feature_names"]) == ["age", "likes=a", "likes=b", "pet=dog"]
    np.testing.assert_equal(arrays["source_features"], [[30, 1, 1, 0], [40, 0, 0, 1]])
    np.testing.assert_equal(arrays["target_features"], [[np.nan, 0, 1, 1], [5, 1, 1, 0]])


def test_mixed_attributes_have_equal_scale():
    features = build_features({"followers": [1e6, 3e6], "pet": ["cat", "dog"], "style": ["30|40", "0|50"]})
    assert features.names == ["followers", "style 1", "style 2", "pet=cat", "pet=dog"]
    np.testing.assert_allclose(features.source.toarray(), [[-1, 0.6, 0.8, 1, 0], [1, 0, 1, 0, 1]], rtol=1e-6)


def test_unshared_attributes_and_vectors_of_unequal_length_are_omitted():
    features = build_features({"a": ["1|2", "2|1"], "b": [1, 2]}, {"a": ["1|2|3", "2|1|3"], "c": [1, 2]})
    assert features.names == []
    assert features.source.shape == (2, 0)


def test_evidence_and_slices_include_features():
    dataset = build_dataset(
        {"words": ["a|b|c|d", "e|f", "g", None]}, {"words": ["a|b|c|e", "e|f", "h", "d|g"]}
    )
    evidence = evidence_of(dataset)
    partial, equal, disjoint, missing = evidence.compute_similarities(dataset.truth)["features"]
    assert 0.7 < partial < 0.8
    assert (equal, disjoint, missing) == (1, 0, None)
    traits = traits_of(dataset, evidence, evidence.non_matches(), dataset.truth)
    assert [slicing.trait for slicing in build_slicings(traits)] == ["features similarity"]


def test_close_numbers_are_more_similar_than_distant_ones():
    dataset = build_dataset({"height": np.arange(200) + 0.25}, {"height": np.arange(200) + 0.75})
    pairs = pl.DataFrame({"source": [100] * 4, "target": [100, 105, 120, 190]})
    similarities = evidence_of(dataset).compute_similarities(pairs)["features"].to_numpy()
    assert (np.diff(similarities) < 0).all()
    assert similarities[0] > 0.6
    assert similarities[-1] < 0.05
