"""Set LINKY_FUZZ_EXAMPLES for a long run."""

import csv
import io
import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from random import Random

import networkx
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import io as matlab
from scipy import sparse

from linkage import InputError, dataset_from, read_dataset, read_solution, solution_from, write_dataset
from linkage.io.formats.registry import DATASET_FORMATS, WRITERS

EXAMPLE_COUNT = int(os.environ.get("LINKY_FUZZ_EXAMPLES", 14))
seeded_settings = settings(
    derandomize=True, deadline=None, database=None, max_examples=EXAMPLE_COUNT, phases=[Phase.generate]
)

EDGE_CASE_TEXTS = [
    "007",
    "7",
    "=1+1",
    "'=x",
    "null",
    "9007199254740993",
    "a,b",
    '"',
    "#1",
    "-1",
    "id",
    "李明",
]
texts = st.sampled_from(EDGE_CASE_TEXTS) | st.text("ab1 ,;\"'\n\t=@é", min_size=1, max_size=6).map(
    str.strip
).filter(bool)
id_lists = st.lists(texts, min_size=2, max_size=5, unique=True)
scores = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def generate_datasets(draw):
    def draw_column(cells, length):
        return draw(st.lists(cells, min_size=length, max_size=length))

    def draw_network(ids):
        times = st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))
        return {
            "identities": pl.DataFrame(
                {"id": ids, "bio": draw_column(texts, len(ids)), "=pet": draw_column(texts, len(ids))}
            ),
            "edges": pl.DataFrame(
                {"from": ids[1:], "to": ids[:-1], "weight": draw_column(scores, len(ids) - 1)}
            ),
            "posts": pl.DataFrame(
                {"author": ids, "text": draw_column(texts, len(ids)), "time": draw_column(times, len(ids))}
            ),
        }

    sources = draw(id_lists)
    targets = draw(id_lists)
    truth = pl.DataFrame({"source": sources[:2], "target": targets[:2], "split": ["train", "test"]})
    return dataset_from(draw_network(sources), draw_network(targets), truth)


def get_content(dataset):
    tables = [
        table
        for network in dataset.networks.values()
        for table in (network.identities, network.edges, network.posts)
    ]
    return [table.to_dicts() for table in (*tables, dataset.truth, dataset.get_split().to_roles())]


@pytest.mark.parametrize("file_format", [None, *DATASET_FORMATS])
@settings(seeded_settings, max_examples=EXAMPLE_COUNT // 2)
@given(dataset=generate_datasets())
def test_a_dataset_survives_export_and_import(tmp_path_factory, file_format, dataset):
    write_dataset(dataset, directory := tmp_path_factory.mktemp("export"), file_format)
    assert get_content(read_dataset(directory)) == get_content(dataset)


@pytest.mark.parametrize("file_format", WRITERS)
@seeded_settings
@given(values=st.lists(scores, min_size=20, max_size=20))
def test_a_solution_survives_export_and_import(tiny, tmp_path_factory, file_format, values):
    table = solution_from(np.reshape(values, (4, 5)), tiny, order="dataset").table(tiny)
    with (path := tmp_path_factory.getbasetemp() / f"run.{file_format}").open("wb") as file:
        WRITERS[file_format](table, file)
    assert sorted(read_solution(path, tiny).table(tiny).rows()) == sorted(table.rows())


@seeded_settings
@given(
    rows=st.lists(st.tuples(texts, texts), min_size=1, max_size=4, unique_by=lambda row: row[0]),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    header=st.sampled_from([("id", "username"), ("User ID", "SCREEN_NAME")]),
    title_rows=st.sampled_from([[], [["My export"], []]]),
    step=st.sampled_from([1, -1]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, rows, separator, line_end, encoding, header, title_rows, step
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(
        [*title_rows, *(row[::step] for row in (header, *rows))]
    )
    (path := tmp_path_factory.getbasetemp() / "users.csv").write_bytes(text.getvalue().encode(encoding))
    assert read_dataset(path).source.identities.select("id", "username").rows() == rows


def write_samples(directory):
    graph = networkx.cycle_graph(5)
    pairs = np.array([[0, 1], [1, 2], [4, 0]])
    adjacency = networkx.to_numpy_array(graph)
    post = {"text": "Hi", "created_at": "2020-01-02", "user": {"id_str": "1", "screen_name": "ann"}}
    for name in ("loose", "graphs", "folder/source", "folder/target"):
        (directory / name).mkdir(parents=True)
    for name, text in {
        "loose/g1.edges": "0 1\n0 2\n1 2\n2 4\n",
        "loose/g1.nodes": "0\tann\n1\tbob\n2\tcyd\n4\tdee\n",
        "loose/g2.edges": "0 1 0.5\n0 2 1\n1 2 1\n",
        "loose/anchors": "0 1\n4 2\n",
        "loose/train": "0\n",
        "folder/source/identities.csv": 'id,name,groups\n1,"Ann, A",a|b\n2,Bob,\n',
        "folder/source/posts.csv": "author;time;text\n1;22/03/2020 14:05;Hi\n",
        "folder/target/edges.csv": "from,to,weight\na,b,1\nb,c,2\n",
        "folder/truth.csv": "source,target,split\n1,a,train\n2,b,test\n",
        "dump.jsonl": f"{json.dumps(post)}\n" * 2,
        "run.csv": "source,target,score,rank\n007,7,0.5,1\n007,007,0.25,2\n",
    }.items():
        (directory / name).write_text(text)
    networkx.write_graphml(graph, directory / "graphs/g1.graphml")
    networkx.write_gexf(graph, directory / "graphs/g2.gexf")
    np.savez(
        directory / "arrays.npz",
        edges1=adjacency,
        edges2=np.array(graph.edges).T,
        x1=adjacency[:, :3],
        gnd=pairs,
    )
    matlab.savemat(
        directory / "arrays.mat", {"A1": sparse.csc_array(adjacency), "A2": adjacency, "gnd": pairs + 1}
    )
    np.save(directory / "run.npy", np.arange(20.0).reshape(4, 5))
    with (directory / "users.xlsx").open("wb") as file:
        WRITERS["xlsx"](pl.DataFrame({"id": ["1"], "name": ["Ann"]}), file)


def corrupt_bytes(content, rng):
    fragments = [
        b"",
        b'"',
        b"\n",
        b",",
        b"\t",
        b" ",
        b"{",
        b"[",
        b"-1",
        b"1e999",
        b"\xff",
        b"id",
        b"source",
        b"^.*$",
    ]
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(content) + 1)
        fragment = rng.choice([*fragments, content[index // 2 : index], *[rng.randbytes(1)] * 10])
        content = (
            content[:index]
            + fragment
            + content[index + rng.choice([0, len(fragment), len(fragment), 9, 10**6]) :]
        )
    return content


@pytest.mark.parametrize(
    "sample",
    [
        "loose",
        "folder",
        "graphs",
        "dump.jsonl",
        "arrays.npz",
        "arrays.mat",
        "users.xlsx",
        "run.csv",
        "run.npy",
    ],
)
def test_a_damaged_file_ends_in_a_result_or_an_error(tiny, tmp_path, sample):
    def read_sample():
        return read_solution(path, tiny, order="dataset") if sample.startswith("run") else read_dataset(path)

    write_samples(tmp_path)
    path = tmp_path / sample
    rng = Random(0)
    assert read_sample().reading.files
    originals = {file: file.read_bytes() for file in sorted([path, *path.rglob("*")]) if file.is_file()}
    # Each reading of a .mat file starts a process.
    for _ in range(EXAMPLE_COUNT // 8 if sample == "arrays.mat" else EXAMPLE_COUNT):
        file = rng.choice(list(originals))
        file.write_bytes(corrupt_bytes(originals[file], rng))
        with suppress(InputError):
            assert read_sample().reading
        file.write_bytes(originals[file])
