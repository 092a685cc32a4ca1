import numpy as np
import polars as pl
import pytest
from scipy import io, sparse

from linkage import (
    InputError,
    as_arrays,
    dataset_from,
    limits,
    read_dataset,
    read_solution,
    score,
    solution_from,
)

# Source i's match is target i + 1. It comes first for sources 0 and 1, and second for source 2.
SCORES = np.array([[0.1, 0.9, 0.2, 0.3], [0.1, 0.2, 0.9, 0.3], [0.9, 0.1, 0.2, 0.8]])
SOURCES = np.array([[1.0, 0], [0, 1], [-1, 0]])
TARGETS = np.array([[-1, 0.1], [2, 0], [0, 3], [-1, 0.5]])
MRR = pytest.approx(5 / 6)


@pytest.fixture(scope="module")
def numbered_dataset():
    """Its ids are numbers, but not in the order of its rows."""
    sides = (pl.DataFrame({"id": ids}) for ids in ([2, 0, 1], [3, 1, 0, 2]))
    return dataset_from(*sides, [(0, 1), (1, 2), (2, 3)])


def compute_mrr(dataset, path, **options):
    return score(dataset, read_solution(path, dataset, **options)).metrics["mrr"]


@pytest.mark.parametrize(
    ("name", "save_array"),
    [
        ("s.npy", lambda path: np.save(path, SCORES.astype("float32"))),
        ("s.npy", lambda path: np.save(path, SCORES.T)),
        ("s.npz", lambda path: sparse.save_npz(path, sparse.csr_array(SCORES))),
        ("s.mat", lambda path: io.savemat(path, {"S": sparse.csc_array(SCORES.T), "epochs": 3})),
        ("s.npz", lambda path: np.savez(path, u=TARGETS, v=SOURCES)),
    ],
)
def test_an_array_is_scored_only_once_its_order_is_stated(numbered_dataset, tmp_path, name, save_array):
    save_array(tmp_path / name)
    with pytest.raises(InputError, match="--order"):
        compute_mrr(numbered_dataset, tmp_path / name)
    with pytest.raises(InputError, match=r"do not include the id '0'|expected one score matrix"):
        compute_mrr(numbered_dataset, tmp_path / name, order="ids-from-1")
    assert compute_mrr(numbered_dataset, tmp_path / name, order="ids") == MRR


def test_a_matrix_may_list_the_ids_of_as_arrays(numbered_dataset, tmp_path):
    arrays = as_arrays(numbered_dataset)
    ids = {name: arrays[name] for name in ("source_ids", "target_ids")}
    scores = SCORES[np.ix_(*(id_array.astype(int) for id_array in ids.values()))]
    np.savez(tmp_path / "s.npz", scores=-scores, **ids)
    assert compute_mrr(numbered_dataset, tmp_path / "s.npz", lower_is_better=True) == MRR
    assert (
        score(numbered_dataset, solution_from(scores, numbered_dataset, order="dataset")).metrics["mrr"]
        == MRR
    )


@pytest.mark.parametrize(("header", "separator"), [("{} 2\n", " "), ("id,x,y\n", ","), ("", "\t")])
def test_tables_of_embeddings_bring_their_own_ids(numbered_dataset, tmp_path, header, separator):
    for name, vectors in {"z.emb": SOURCES, "y.emb": TARGETS}.items():
        lines = (separator.join(map(str, [id, *vector])) for id, vector in enumerate(vectors))
        (tmp_path / name).write_text(header.format(len(vectors)) + "\n".join(lines))
    assert compute_mrr(numbered_dataset, tmp_path) == MRR


def test_dimensions_are_matched_by_their_column_names(numbered_dataset, tmp_path):
    for name, vectors, step in [("source.csv", SOURCES, 1), ("target.csv", TARGETS, -1)]:
        table = pl.DataFrame(np.array(vectors), orient="row").with_row_index("id")
        table.select(table.columns[::step]).write_csv(tmp_path / name)
    assert compute_mrr(numbered_dataset, tmp_path) == MRR


def test_a_square_matrix_must_state_the_side_of_its_rows():
    dataset = dataset_from(*[pl.DataFrame({"id": [0, 1, 2]})] * 2, [(0, 1), (1, 2), (2, 0)])
    scores = np.roll(np.eye(3), 1, axis=1)
    with pytest.raises(InputError, match="--rows"):
        solution_from(scores, dataset, order="ids")
    assert score(dataset, solution_from(scores.T, dataset, order="ids", rows="target")).metrics["mrr"] == 1


def test_a_matrix_with_nan_is_rejected_by_its_ids(numbered_dataset):
    with pytest.raises(InputError, match="the score of '2' and '3' is not a finite"):
        solution_from(np.where(SCORES == 0.8, np.nan, SCORES), numbered_dataset, order="ids")


def test_a_matrix_that_is_too_large_is_never_cut_through_a_tie(numbered_dataset, monkeypatch):
    monkeypatch.setattr(limits, "MATRIX_CANDIDATES", 6)
    solution = solution_from(
        np.array([[3, 2, 2, 1], [4, 3, 2, 1], [1, 1, 1, 1]]), numbered_dataset, order="ids"
    )
    assert sorted(solution.table(numbered_dataset).rows()) == [("0", "0", 3), ("1", "0", 4), ("1", "1", 3)]
    assert "MRR is a lower bound" in str(solution.notes[-1])


def test_arrays_hold_test_pairs_only_if_asked(write_dataset_files):
    files = {
        "source/identities.csv": "id,age,pet\n1,30,cat\n2,,dog\n3,5,\n",
        "source/edges.csv": "from,to\n3,1\n",
        "source/vectors.csv": "author,vector\n1,1|2\n1,3|4\n",
        "truth.csv": "source,target,split\n1,b,train\n2,c,valid\n3,a,test\n",
    }
    dataset = read_dataset(write_dataset_files(files))
    arrays = as_arrays(dataset)
    assert "test_pairs" not in arrays
    assert (arrays["train_pairs"].tolist(), arrays["valid_pairs"].tolist()) == ([[0, 1]], [[1, 2]])
    assert arrays["source_edge_index"].tolist() == [[2], [0]]
    np.testing.assert_equal(arrays["source_features"], [[30, 2, 3], [np.nan] * 3, [5, np.nan, np.nan]])
    assert as_arrays(dataset, with_test=True)["test_pairs"].tolist() == [[2, 0]]


@pytest.mark.parametrize(
    ("cells", "matrix"),
    [
        ("indices", np.argsort(-SCORES)),
        ("indices", np.argsort(-SCORES)[:, :3]),
        ("ranks", np.argsort(np.argsort(-SCORES))),
        ("scores", np.argsort(np.argsort(SCORES))),
    ],
)
def test_rows_of_distinct_integers_need_the_cells_option(numbered_dataset, cells, matrix):
    with pytest.raises(InputError, match="--cells"):
        solution_from(matrix, numbered_dataset, order="ids", rows="source")
    solution = solution_from(matrix, numbered_dataset, order="ids", cells=cells)
    assert score(numbered_dataset, solution).metrics["mrr"] == MRR


@pytest.mark.parametrize("matrix", [SCORES, sparse.coo_array(SCORES)])
def test_matrix_market_is_a_solution(numbered_dataset, tmp_path, matrix):
    io.mmwrite(tmp_path / "scores.mtx", matrix)
    assert compute_mrr(numbered_dataset, tmp_path / "scores.mtx", order="ids") == MRR
