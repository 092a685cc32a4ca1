import json
import pickle
from datetime import datetime

import h5py
import networkx
import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy import io, sparse

from linkage import InputError, dataset_from, read_dataset
from linky.cli.main import main
from tests.linkage.io.utils import get_pairs

LEFT = "0 1\n0 2\n1 2\n2 3\n3 4\n0 4\n"
RIGHT = "0 1\n0 2\n1 2\n"


def build_ring(size):
    return np.roll(np.eye(size), 1, axis=1) + np.roll(np.eye(size), -1, axis=1)


@pytest.mark.parametrize(
    ("path", "identities", "pairs", "training"),
    [
        ("ione", (5313, 5120), 1609, 349),
        ("mat/foursquare-twitter.mat", (5313, 5120), 1609, 321),
        ("mat/phone-email.mat", (1000, 1003), 1000, 200),
        ("mat/flickr-myspace.mat", (6714, 10733), 267, None),
        ("nettrans", (5313, 5120), 1609, 322),
        ("network-alignment", (3906, 1118), 1118, 223),
        ("cosnet", (215495, 136420), 509, None),
        ("tweets", (3017, 0), 0, None),
    ],
)
def test_a_published_layout_converts_with_the_right_counts(
    benchmarks_directory, tmp_path, path, identities, pairs, training
):
    if not (published := benchmarks_directory.parent / "layouts" / path).exists():
        pytest.skip("The published layouts are absent. Put them in layouts/, beside the benchmarks.")
    assert main(["convert", str(published), "--out", str(tmp_path / "out")]) == 0
    dataset = read_dataset(tmp_path / "out")
    assert (len(dataset.source), len(dataset.target), dataset.truth.height) == (*identities, pairs)
    training_sizes = [split.training.height for split in dataset.splits.values()]
    assert training_sizes == ([training] if training else [])


@pytest.mark.parametrize(
    "names",
    [
        ("zebra.txt", "ant.txt", "links.txt"),
        ("data/zebra/edgelist", "data/ant/edgelist", "data/dict/gt"),
        ("edges/zebra.tsv", "edges/ant.tsv", "anchors.csv"),
    ],
)
def test_the_ids_in_a_file_of_pairs_say_which_network_is_the_source(write_files, names):
    directory = write_files(
        {**dict(zip(names, (LEFT, RIGHT, "4 0\n3 1\n0 2\n"), strict=True)), "README.txt": "An id list"}
    )
    dataset = read_dataset(directory)
    assert (dataset.source.name, get_pairs(dataset)) == ("zebra", [("0", "2"), ("3", "1"), ("4", "0")])
    assert get_pairs(read_dataset(directory, source="ant")) == [("0", "4"), ("1", "3"), ("2", "0")]


def test_pairs_that_fit_either_way_are_rejected_until_the_source_is_named(write_files):
    directory = write_files({"cats.edges": LEFT, "dogs.edges": LEFT, "pairs.txt": "0 1\n1 2\n"})
    with pytest.raises(InputError, match=r"could belong to 'cats' or to 'dogs'.*--source"):
        read_dataset(directory)
    dataset = read_dataset(directory, source="dogs")
    assert (dataset.source.name, get_pairs(dataset)) == ("dogs", [("0", "1"), ("1", "2")])


@pytest.mark.parametrize("pairs", [{"dogs_cats.map": "0 1\n1 2\n"}, {"pairs.csv": "dogs,cats\n0,1\n1,2\n"}])
def test_the_name_or_the_header_of_the_pairs_determines_the_sides(write_files, pairs):
    dataset = read_dataset(write_files({"cats.edges": LEFT, "dogs.edges": LEFT, **pairs}))
    assert (dataset.source.name, get_pairs(dataset)) == ("dogs", [("0", "1"), ("1", "2")])


def test_two_of_many_networks_are_chosen_with_their_own_pairs(write_files):
    nodes = {f"{name}/{name}.nodes": f"0\t{name} a\n1\tuid\n2\t{name} b\n" for name in ("ant", "bee", "cow")}
    maps = {"ant-cow.map": "ant a\tcow b\nuid\tcow a\ngone\tcow a\n", "ant-bee.map": "ant a\tbee a\n"}
    with pytest.raises(InputError, match="3 networks"):
        read_dataset(write_files(nodes | maps))
    dataset = read_dataset(write_files({}), source="ant", target="cow")
    assert get_pairs(dataset) == [("0", "2"), ("1", "0")]
    assert [(note.lines, note.examples) for note in dataset.notes if note.count] == [
        ((3,), ("'gone', 'cow a'",))
    ]


def test_several_splits_keep_their_names_and_shared_ids_are_warned_of(write_files):
    splits = {"r.2.train": "0\n", "r.2.test": "1\n2\n3\n4\n", "r.8.train": "1\n2\n3\n4\n", "r.8.test": "0\n"}
    dataset = read_dataset(write_files({"g1.txt": LEFT.replace("\n", " {}\n"), "g2.txt": LEFT, **splits}))
    assert {name: split.training.height for name, split in dataset.splits.items()} == {"r.2": 1, "r.8": 4}
    assert any("5 of 5 true pairs share an id" in str(note) for note in dataset.notes)


def test_a_role_determines_a_chain_of_edges_that_looks_like_pairs(write_files):
    directory = write_files({"one.txt": LEFT, "two.txt": "0 1\n1 2\n", "three.txt": "4 0\n3 1\n"})
    with pytest.raises(InputError, match="--role"):
        read_dataset(directory)
    assert read_dataset(directory, roles={"two.txt": "edges"}).target.edges.height == 2


def test_a_dump_gives_posts_and_the_latest_of_each_profile(write_files):
    def format_post(day, bio):
        user = {
            "id": 9007199254740992,
            "id_str": "9007199254740993",
            "screen_name": "ann",
            "description": bio,
        }
        tags = {"hashtags": [{"text": "a"}, {"text": "b"}]}
        return json.dumps(
            {"id": day, "created_at": f"2020-01-0{day}", "text": "Hi", "user": user, "entities": tags}
        )

    dataset = read_dataset(
        write_files(
            {
                "page-1.jsonl": f"{format_post(3, None)}\n{format_post(2, 'new')}",
                "page-2.jsonl": format_post(1, "old"),
            }
        )
    )
    assert dataset.source.identities.select("id", "username", "bio").rows() == [
        ("9007199254740993", "ann", "new")
    ]
    assert dataset.source.posts["tags"].to_list() == [["a", "b"]] * 3
    assert len(dataset.target) == 0


def test_a_field_is_picked_by_its_dotted_path_and_a_mistyped_one_is_rejected(write_files):
    directory = write_files({"dump.jsonl": '{"id": 1, "text": "Hi", "by": {"key": "007", "nick": "ann"}}'})
    with pytest.raises(InputError, match="--column author="):
        read_dataset(directory)
    dataset = read_dataset(directory, columns={"author": "by.key", "username": "by.nick"})
    assert dataset.source.identities.select("id", "username").rows() == [("007", "ann")]
    with pytest.raises(InputError, match=r"No table has 'by\.nik'"):
        read_dataset(directory, columns={"author": "by.key", "username": "by.nik"})


def save_mat_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as hdf5_file:
        for name, value in variables.items():
            if sparse.issparse(value):
                hdf5_file.create_group(name).attrs["MATLAB_sparse"] = value.shape[0]
                hdf5_file[name].update(
                    data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8")
                )
            else:
                hdf5_file[name] = value.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.mark.parametrize("save_file", [io.savemat, save_mat_v73])
def test_matrices_of_any_names_are_read_with_their_training_marks(tmp_path, save_file):
    training_matrix = np.zeros((4, 6))
    training_matrix[3, 0] = 1
    truth = np.array([[6.0, 1], [2, 2], [5, 3]])
    save_file(
        tmp_path / "x.mat",
        {
            "ant": build_ring(4),
            "zebra": sparse.csc_array(build_ring(6)),
            "known": truth,
            "H": training_matrix,
        },
    )
    dataset = read_dataset(tmp_path / "x.mat")
    assert (dataset.source.name, dataset.source.edges.height) == ("zebra", 12)
    assert get_pairs(dataset) == [("1", "4"), ("2", "2"), ("5", "3"), ("6", "1")]
    assert get_pairs(dataset, dataset.get_split().training) == [("1", "4")]


def test_arrays_that_do_not_show_where_they_count_from_are_rejected(tmp_path):
    np.savez(
        tmp_path / "x.npz",
        A1=build_ring(5),
        A2=build_ring(5),
        x1=np.eye(5)[:, :3],
        gnd=[[1, 2], [2, 3], [3, 1]],
    )
    with pytest.raises(InputError, match="--count-from"):
        read_dataset(tmp_path / "x.npz")
    dataset = read_dataset(tmp_path / "x.npz", count_from=0)
    assert dataset.truth.select("source", "target").row(0) == (1, 2)
    assert dataset.source.identities["x"].to_list() == ["1 of 3", "2 of 3", "3 of 3", None, None]


def test_an_array_is_never_read_from_another_file(tmp_path):
    build_ring(4).tofile(tmp_path / "private")
    with h5py.File(tmp_path / "x.mat", "w") as hdf5_file:
        hdf5_file.create_dataset("net", (4, 4), "f8", external=[(str(tmp_path / "private"), 0, 128)])
    with pytest.raises(InputError, match="no adjacency matrix"):
        read_dataset(tmp_path / "x.mat")


@pytest.mark.parametrize("name", ["graph.bin", "graph.npz"])
def test_a_pickle_is_rejected_with_the_lines_that_export_it(tmp_path, name):
    (tmp_path / "graph.bin").write_bytes(pickle.dumps({}))
    np.savez(tmp_path / "graph.npz", graph=np.array([{}]))
    with pytest.raises(InputError, match=r"(?s)pickle.*numpy\.savez"):
        read_dataset(tmp_path / name)


def test_graph_files_and_objects_give_the_same_dataset(write_files):
    left = networkx.DiGraph([("a", "b"), ("b", "c")])
    right = networkx.Graph([(1, 2)])
    left.add_node("d", screen_name="dee")
    directory = write_files({"truth.csv": "source,target\na,2\n"})
    networkx.write_graphml(left, directory / "z.graphml")
    networkx.write_gexf(right, directory / "y.gexf")
    frame = pl.DataFrame({"source": [1, 2], "target": [2, 1]})
    for dataset in (
        read_dataset(directory),
        dataset_from(left, right, {"a": 2}),
        dataset_from(left, frame, [("a", 2)]),
    ):
        assert dataset.source.identities["username"].to_list() == [None, None, None, "dee"]
        assert (dataset.source.edges.height, dataset.target.edges.height) == (2, 2)
        assert get_pairs(dataset) == [("a", "2")]


def test_a_workbook_keeps_its_ids_and_dates_and_a_rounded_id_is_rejected(write_dataset_files):
    def read_posts(*authors):
        workbook = openpyxl.Workbook()
        for row in (
            ["My posts"],
            [],
            ["User ID", "Date"],
            *([author, datetime(2020, 1, 2)] for author in authors),
        ):
            workbook.active.append(row)
        workbook.save(write_dataset_files({}) / "source/posts.xlsx")
        return read_dataset(write_dataset_files({})).source.posts

    assert read_posts("003", 1500).select("author", pl.col("time").dt.day()).rows() == [(2, 2), (3, 2)]
    with pytest.raises(InputError, match="line 5: a spreadsheet seems to have rounded"):
        read_posts(1, 9007199254740993)


def test_the_order_of_day_and_month_can_be_stated(write_dataset_files):
    directory = write_dataset_files({"source/posts.csv": "author,time\n1,01/02/2024\n"})
    months = [
        read_dataset(directory, dates=order).source.posts["time"][0].month
        for order in ("day-first", "month-first")
    ]
    assert months == [2, 1]


def test_a_mat_file_that_would_crash_scipy_is_rejected(tmp_path):
    io.savemat(path := tmp_path / "x.mat", {"A": sparse.csc_array(build_ring(3))})
    content = bytearray(path.read_bytes())
    # The type of the matrix's row indices.
    content[176] = 200
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_dataset(path)


def test_a_header_that_names_the_networks_is_no_pair(write_files):
    edges = {"cats.txt": "a b\na c\nb c\n", "dogs.txt": "a b\na c\nb c\n"}
    dataset = read_dataset(write_files({**edges, "links.csv": "Dogs,Cats\na,b\nb,c\nc,a\n"}))
    assert (dataset.source.name, get_pairs(dataset)) == ("dogs", [("a", "b"), ("b", "c"), ("c", "a")])


def test_a_side_of_the_folder_format_may_hold_a_crawl_in_many_files(write_dataset_files):
    pages = {
        f"source/tweets-{index}.jsonl": json.dumps({"text": "Hi", "user": {"id": index}}) for index in (1, 2)
    }
    assert read_dataset(write_dataset_files(pages)).source.posts["author"].to_list() == [0, 1]
