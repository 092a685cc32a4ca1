"""Files that could be misread. Each gives the correct values, or an error that names the cause."""

import json
import tarfile

import h5py
import networkx
import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy import io, sparse

from linkage import InputError, dataset_from, read_dataset, read_solution
from tests.linkage.io.utils import format_notes, get_edges, get_pairs


def build_directed_ring(size):
    return np.roll(np.eye(size), 1, axis=1)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("ann bob\nann cyd\n007 ann\n", [("ann", "bob"), ("ann", "cyd"), ("007", "ann")]),
        ("# from Twitter to others\n1 2 5\n1 3 7\n", [("1", "2"), ("1", "3")]),
        ("user_id,follower_id\n1,2\n1,3\n", [("2", "1"), ("3", "1")]),
        ("user_id,friend_id\n1,2\n1,3\n", [("1", "2"), ("1", "3")]),
        ("node1,node2,type\n1,2,friend\n1,3,foe\n", [("1", "2"), ("1", "3")]),
        (",0,1\n0,5,6\n1,5,7\n", [("5", "6"), ("5", "7")]),
    ],
)
def test_an_edge_list_keeps_its_rows_and_their_direction(read_file, text, edges):
    assert get_edges(read_file("edges.txt", text).source) == edges


def test_row_numbers_with_no_header_are_not_taken_for_ids(read_file):
    with pytest.raises(InputError, match="could number the rows"):
        read_file("edges.csv", "0,5,6\n1,5,7\n2,6,8\n3,7,5\n")
    assert get_edges(read_file("edges.csv", "row,from,to\n0,5,6\n").source) == [("5", "6")]


def test_every_line_that_is_not_read_is_counted(read_file):
    notes = format_notes(
        read_file("posts.csv", "My posts\n\nauthor,text,likes\nann,Hi,1\n,,9\n[deleted],Gone,0\n")
    )
    assert "title or a header: 1 (line 1)" in notes
    assert "none of the columns that are read: 1 (line 5)" in notes
    assert "author is [deleted] left out: 1 (line 6)" in notes


def test_a_quote_is_text_in_tsv_that_quotes_nothing(read_file):
    posts = read_file("posts.tsv", 'author\ttext\nann\t"Hi" she said\nbob\t"Oh\n').source.posts
    assert posts["text"].to_list() == ['"Hi" she said', '"Oh']


def test_the_stated_order_holds_for_dates_with_points(read_file):
    text = "author,text,time\nann,Hi,01.02.2024\n"
    assert read_file("posts.csv", text).source.posts["time"][0].month == 2
    assert read_file("posts.csv", text, dates="month-first").source.posts["time"][0].month == 1


@pytest.mark.parametrize("indent", [None, 2])
def test_the_pages_of_an_api_give_their_posts_and_authors(read_file, indent):
    posts = [
        {"id": index, "author_id": index % 2, "text": "Hi", "created_at": "2020-01-02"} for index in range(3)
    ]
    page = {"data": posts, "includes": {"users": [{"id": 0, "username": "ann"}]}}
    dataset = read_file("crawl.json", json.dumps(page, indent=indent) + '\n{"delete": {"id": 7}}')
    assert dataset.source.identities["id", "username"].rows() == [("0", "ann"), ("1", None)]
    assert dataset.source.posts["author"].to_list() == [0, 1, 0]
    assert "none of the fields that are read: 1" in format_notes(dataset)
    assert "and are kept: 1" in format_notes(dataset)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"from": 1, "to": [2, 3]}', "line 1: 'to' holds several values"),
        ('[\n{"from": 1, "to": 2},\n\n{"from": 1}\n]', "line 4: the cell 'to' is empty"),
        ('[{"from": 1, "to": 2},', "may be truncated"),
        ('{"from": 1, "to": 2}\n{"from": 1, "to": "\\ud83d"}', "line 2: a .u escape"),
    ],
)
def test_an_error_in_json_is_rejected_with_its_line(read_file, text, message):
    with pytest.raises(InputError, match=message):
        read_file("edges.json", text)


def test_nested_fields_of_parquet_have_dotted_paths(tmp_path):
    pl.DataFrame([{"text": "Hi", "user": {"id": 7, "screen_name": "ann"}}]).write_parquet(tmp_path / "dump")
    assert read_dataset(tmp_path / "dump").source.identities["id", "username"].rows() == [("7", "ann")]


def test_a_formula_with_no_result_is_the_text_that_was_written(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "bio"], ["1", "=1+1"], ["2", "a_x000D_\nb"], ["3"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "users.xlsx")
    assert read_dataset(tmp_path / "users.xlsx").source.identities["bio"].to_list() == ["=1+1", "a\nb", None]


def test_another_type_of_archive_is_named(tmp_path):
    with tarfile.open(tmp_path / "study", "w") as archive:
        archive.addfile(tarfile.TarInfo("edges.txt"))
    with pytest.raises(InputError, match="pack a directory as a zip"):
        read_dataset(tmp_path / "study")


def test_the_folder_format_takes_synonyms_and_pairs_of_usernames(write_dataset_files):
    files = {"source/follows.txt": "1 2\n", "groundtruth.txt": "ann bob\nbob ann\n", "train.txt": "bob ann\n"}
    dataset = read_dataset(write_dataset_files(files), pairs_by="username")
    assert (get_edges(dataset.source), get_pairs(dataset)) == ([("1", "2")], [("1", "b"), ("2", "a")])
    assert dataset.get_split().training.rows() == [(1, 0)]
    with pytest.raises(InputError, match="Only arrays"):
        read_dataset(write_dataset_files({}), count_from=1)


def test_a_mat_file_from_scipy_does_not_show_where_it_counts_from(tmp_path):
    variables = {"A1": build_directed_ring(6), "A2": build_directed_ring(6), "gnd": [[1, 2], [2, 3], [3, 1]]}
    io.savemat(path := tmp_path / "x.mat", variables)
    with pytest.raises(InputError, match="--count-from"):
        read_dataset(path)
    with path.open("r+b") as file:
        file.write(b"MATLAB 5.0 MAT-file, Platform: GLNXA64")
    assert read_dataset(path).truth["source", "target"].row(0) == (0, 1)
    io.savemat(path, variables | {"gnd": [[1, 0], [2, 3], [6, 1]]})
    with pytest.raises(InputError, match="both a node 0 and a node 6"):
        read_dataset(path)


def test_a_square_matrix_of_true_pairs_does_not_say_the_side_of_its_rows(tmp_path):
    np.savez(
        path := tmp_path / "x.npz",
        cats=build_directed_ring(3) + build_directed_ring(3).T,
        dogs=build_directed_ring(3) + build_directed_ring(3).T,
        truth=build_directed_ring(3),
    )
    with pytest.raises(InputError, match="--source"):
        read_dataset(path)
    assert get_pairs(read_dataset(path, source="dogs"))[0] == ("0", "1")


def test_tables_of_pairs_may_stand_beside_matrices(tmp_path):
    for name, size in (("cats", 3), ("dogs", 5)):
        sparse.save_npz(tmp_path / f"{name}.npz", sparse.csr_array(build_directed_ring(size)))
    (tmp_path / "train.txt").write_text("4 0\n")
    (tmp_path / "test.txt").write_text("3 1\n0 2\n")
    dataset = read_dataset(tmp_path)
    assert (dataset.source.name, get_pairs(dataset)) == ("dogs", [("0", "2"), ("3", "1"), ("4", "0")])
    assert dataset.get_split().training.rows() == [(4, 0)]


def test_only_matlab_transposes_what_it_stores_in_hdf5(tmp_path):
    with h5py.File(tmp_path / "net.h5", "w") as stored:
        stored["adjacency"] = build_directed_ring(3)
    assert get_edges(read_dataset(tmp_path / "net.h5").source) == [("0", "1"), ("1", "2"), ("2", "0")]


def test_a_graph_keeps_its_defaults_and_may_take_its_ids_from_an_attribute(tmp_path):
    graph = networkx.DiGraph([("n0", "n1", {"Weight": 2})], node_default={"location": "Oslo"})
    networkx.set_node_attributes(graph, {"n0": {"id": "007", "location": "Rome"}, "n1": {"id": "7"}})
    networkx.write_graphml(graph, path := tmp_path / "net.graphml")
    network = read_dataset(path, columns={"id": "id attribute"}).source
    assert network.identities["id", "location"].rows() == [("007", "Rome"), ("7", "Oslo")]
    assert network.edges.rows() == [(0, 1, 2)]
    path.write_text(path.read_text().replace("</graphml>", '<graph><node id="x"/></graph></graphml>'))
    with pytest.raises(InputError, match="several graphs"):
        read_dataset(path)


def test_an_adjacency_matrix_is_no_list_of_edges():
    with pytest.raises(InputError, match="make a graph"):
        dataset_from(build_directed_ring(5).astype(int))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",0,1", "{id},{x},{y}"),
        (",id,x,y", "{index},{id},{x},{y}"),
        ("x,y,id", "{x},{y},{id}"),
        ("word,0,1,2", "{id},{x},{y},0"),
        ("index,id,x,y", "{index},{id},{x},{y}"),
    ],
)
def test_embeddings_keep_their_ids_wherever_those_stand(make_dataset, tmp_path, header, row):
    dataset = make_dataset(list("abc"), list("abc"))
    for side, ids in (("source", "012"), ("target", "201")):
        rows = (
            row.format(index=index, id=id, x=np.cos(index), y=np.sin(index)) for index, id in enumerate(ids)
        )
        (tmp_path / f"{side}.csv").write_text("\n".join([header, *rows]))
    if header.startswith("index"):
        with pytest.raises(InputError, match="'index' seems to hold ids or row numbers"):
            read_solution(tmp_path, dataset)
    else:
        best = read_solution(tmp_path, dataset).rankings.filter(pl.col("score") > 0.99)
        assert best["source", "target"].rows() == [(0, 2), (1, 0), (2, 1)]


def test_a_nul_in_json_is_left_out_and_counted(read_file):
    dataset = read_file("users.jsonl", '{"id": "1", "bio": "plain"}\n{"id": "2", "bio": "padded\\u0000"}\n')
    assert dataset.source.identities["bio"].to_list() == ["plain", "padded"]
    assert [(note.count, note.lines) for note in dataset.notes if "NUL" in str(note)] == [(1, (2,))]
