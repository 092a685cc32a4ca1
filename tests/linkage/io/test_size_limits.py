"""Small files that claim to be huge are refused at once, by a process that has little memory and time."""

import resource
import subprocess
import sys

import h5py
import numpy as np
from scipy import sparse

READER_SCRIPT = """
import sys, linkage
for path in sys.argv[1:]:
    try:
        linkage.read_dataset(path)
    except linkage.InputError as error:
        print(error)
"""


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 1024**3,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def test_a_file_past_a_limit_is_rejected_without_being_loaded(tmp_path):
    with (tmp_path / "dense.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2}
        )
    with h5py.File(tmp_path / "dense.mat", "w") as hdf5_file:
        hdf5_file.create_dataset("net", (10**6, 10**6), "f8", chunks=(10, 10))
    sparse.save_npz(tmp_path / "sparse.npz", sparse.coo_array(([1], ([0], [1])), shape=(10**10,) * 2))
    np.savez(tmp_path / "edges.npz", edges=[[0, 1], [0, 10**12], [1, 2]])
    (tmp_path / "laughs.graphml").write_text('<!DOCTYPE graphml [<!ENTITY a "aa">]><graphml>&a;</graphml>')
    (tmp_path / "long.jsonl").write_text(f'{{"author": 1, "text": {[1] * 600_000}}}')
    (tmp_path / "deep.jsonl").write_text('{"a":' * 100_000)
    np.savez(tmp_path / "implied.npz", edges=[[0, 1], [0, 19_999_999], [1, 2]])
    with h5py.File(tmp_path / "fill.h5", "w") as hdf5_file:
        hdf5_file.create_dataset("net", (60_000, 60_000), "u1", fillvalue=1)
    (tmp_path / "entries.mtx").write_text("%%MatrixMarket matrix coordinate real general\n9 9 200000000\n")
    (tmp_path / "vertices.net").write_text("*Vertices 15000000\n*Edges\n1 2\n")
    messages = {
        "implied.npz": "at most 1,000,000 nodes without an edge",
        "fill.h5": "at most 2,000 times as large as their file",
        "entries.mtx": "at most 2,000 times as large as their file",
        "vertices.net": "at most 1,000,000 nodes without an edge",
        "dense.npy": "at most 4 GB",
        "dense.mat": "at most 4 GB",
        "sparse.npz": "at most 20,000,000 rows",
        "edges.npz": "up to 20,000,000",
        "laughs.graphml": "entities are not read",
        "long.jsonl": "longer than 1,000,000",
        "deep.jsonl": "not a JSON object",
    }
    command = [sys.executable, "-c", READER_SCRIPT, *(tmp_path / name for name in messages)]
    process = subprocess.run(command, preexec_fn=limit_resources, capture_output=True, text=True, check=True)
    for message, output_line in zip(messages.values(), process.stdout.splitlines(), strict=True):
        assert message in output_line
