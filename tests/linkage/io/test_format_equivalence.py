"""One dataset, written in every format with varied columns, is read unchanged or is rejected."""

import json
from random import Random

import networkx
import numpy as np
import polars as pl
import pytest
from scipy import io, sparse

from linkage import InputError, read_dataset
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import FORMATS, WRITERS, Content, detect_format
from tests.linkage.io.utils import get_edges, get_pairs

NODE_COUNTS = {"net1": 24, "net2": 31}
SEED_COUNT = 25
LABEL_NAMES = ["label", "gold", "relevance", "verdict"]
EDGE_NAMES = [
    ("from", "to"),
    ("Source", "Target"),
    ("user_id", "friend_id"),
    ("node_1", "node_2"),
    ("giver", "taker"),
]
PAIR_NAMES = [
    ("source", "target"),
    ("id1", "id2"),
    ("ltable_id", "rtable_id"),
    ("net1", "net2"),
    ("here", "there"),
]


def write_json_rows(frame, path):
    path.write_text(json.dumps(frame.rows()))


def write_registered_format(name):
    def write_table(frame, path):
        with path.open("wb") as file:
            WRITERS[name](frame, file)

    return write_table


TABLE_WRITERS = {
    "csv": write_registered_format("csv"),
    "parquet": write_registered_format("parquet"),
    "xlsx": write_registered_format("xlsx"),
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "spaces": lambda frame, path: frame.write_csv(path, separator=" "),
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
}
# Without names, the order of the two id columns is all that shows a direction, so it is not shuffled.
HEADERLESS_WRITERS = {
    "headerless": lambda frame, path: frame.write_csv(path, separator=" ", include_header=False),
    "json-rows": write_json_rows,
}


def convert_to_matrix(graph):
    return networkx.to_scipy_sparse_array(graph, sorted(graph))


def write_hdf5(graph, path):
    import h5py

    with h5py.File(path, "w") as file:
        file[path.stem] = convert_to_matrix(graph).toarray()


GRAPH_WRITERS = {
    "graphml": networkx.write_graphml,
    "gexf": networkx.write_gexf,
    "gml": networkx.write_gml,
    "pajek": networkx.write_pajek,
    "adjlist": networkx.write_adjlist,
    "edgelist": networkx.write_edgelist,
    "node-link": lambda graph, path: path.write_text(json.dumps(networkx.node_link_data(graph))),
    "konect": lambda graph, path: path.write_text(
        "\n".join(["% asym unweighted", *networkx.generate_edgelist(graph, data=False)])
    ),
    "snap": lambda graph, path: path.write_text(
        "\n".join(["# Directed graph: network.txt", *networkx.generate_edgelist(graph, data=False)])
    ),
    "npy": lambda graph, path: np.save(path, convert_to_matrix(graph).toarray()),
    "npz": lambda graph, path: sparse.save_npz(path, convert_to_matrix(graph)),
    "mtx": lambda graph, path: io.mmwrite(path, convert_to_matrix(graph)),
    "mat": lambda graph, path: io.savemat(path, {path.stem: convert_to_matrix(graph)}),
    "hdf5": write_hdf5,
}


def generate_edges(node_count, rng):
    """Return a ring with random chords, on the nodes 1 to `node_count`."""
    edges = {(node, node % node_count + 1) for node in range(1, node_count + 1)}
    edges |= {tuple(rng.sample(range(1, node_count + 1), 2)) for _ in range(2 * node_count)}
    return rng.sample(sorted(edges), len(edges))


def write_varied_table(path, columns, names, rng, format_name, is_varied):
    """Write `columns` as a table. If `is_varied`, rename and shuffle them, and add up to two others."""
    frame = pl.DataFrame(dict(zip(rng.choice(names) if is_varied else names[0], columns[:2], strict=True)))
    if columns[2:]:
        frame = frame.with_columns(pl.Series(rng.choice(LABEL_NAMES) if is_varied else "label", columns[2]))
    extras = {
        "id": range(frame.height),
        "relation": [rng.randint(1, 3) for _ in range(frame.height)],
        "remark": [f"remark{rng.random()}" for _ in range(frame.height)],
    }
    for name in rng.sample(sorted(extras), rng.choice([0, 0, 1, 2]) if is_varied else 0):
        frame.insert_column(rng.randint(0, frame.width), pl.Series(name, extras[name]))
    if format_name in TABLE_WRITERS:
        frame = frame.select(rng.sample(frame.columns, frame.width))
    (TABLE_WRITERS | HEADERLESS_WRITERS)[format_name](frame, path)


def write_dataset_files(directory, format_name, seed):
    """Write a random dataset, and return its edges by network and its true pairs, as ids."""
    rng = Random(seed)
    is_varied = seed > 0
    edges = {name: generate_edges(node_count, rng) for name, node_count in NODE_COUNTS.items()}
    for name, rows in edges.items():
        if format_name in GRAPH_WRITERS:
            suffix = "txt" if format_name in ("pajek", "node-link", "konect", "snap") else format_name
            GRAPH_WRITERS[format_name](networkx.DiGraph(rows), directory / f"{name}.{suffix}")
        else:
            write_varied_table(
                directory / f"{name}.edges",
                [*zip(*rows, strict=True)],
                EDGE_NAMES,
                rng,
                format_name,
                is_varied,
            )
    sources, targets = ([*rng.sample(range(1, count), 11), count] for count in NODE_COUNTS.values())
    columns = [sources, targets]
    if rng.random() < 0.5:
        columns = [sources * 2, targets + targets[1:] + targets[:1], [1] * len(sources) + [0] * len(sources)]
    table_format = "csv" if format_name in GRAPH_WRITERS else format_name
    write_varied_table(directory / "truth.txt", columns, PAIR_NAMES, rng, table_format, is_varied)
    edge_ids = {name: sorted((str(start), str(end)) for start, end in rows) for name, rows in edges.items()}
    return edge_ids, sorted(zip(map(str, sources), map(str, targets), strict=True))


@pytest.mark.parametrize("format_name", [*TABLE_WRITERS, *HEADERLESS_WRITERS, *GRAPH_WRITERS])
def test_a_dataset_is_read_unchanged_or_rejected(tmp_path, format_name):
    # Reading a .mat file starts a process.
    for seed in range(3 if format_name == "mat" else SEED_COUNT):
        directory = tmp_path / str(seed)
        directory.mkdir()
        expected = write_dataset_files(directory, format_name, seed)
        try:
            dataset = read_dataset(directory, source="net1")
        except InputError:
            assert seed > 0, "The unvaried dataset must be accepted."
            continue
        edges = {network.name: sorted(get_edges(network)) for network in dataset.networks.values()}
        assert (edges, get_pairs(dataset)) == expected, f"seed {seed}"


def test_every_readable_format_has_a_writer_in_this_module(tmp_path):
    detected = set()
    for format_name in (*TABLE_WRITERS, *HEADERLESS_WRITERS, *GRAPH_WRITERS):
        (directory := tmp_path / format_name).mkdir()
        write_dataset_files(directory, format_name, 0)
        detected |= {detect_format(InputFile(path, path.name)).name for path in directory.iterdir()}
    readable = (Content.TABLE, Content.GRAPH, Content.ARRAYS)
    # TREC's files are read as delimited text.
    assert detected == {file_format.name for file_format in FORMATS if file_format.content in readable} - {
        "trec"
    }
