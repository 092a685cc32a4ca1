"""Read the edge lists that have a signature: those of networkx, SNAP and KONECT."""

from dataclasses import replace

import polars as pl

from linkage.exceptions import InputError
from linkage.io.formats.csv import read_csv
from linkage.io.formats.frames import wrap_frame
from linkage.io.formats.input_file import InputFile
from linkage.io.tables.raw import SAMPLE_ROWS, RawTable

_NETWORKX_LINE = r"^([^\s,]+)[ \t,]([^\s,]+)[ \t,](\{.*\})\s*$"
_KONECT_COLUMNS = ["from", "to", "weight", "time"]


def read_networkx_edge_list(file: InputFile) -> RawTable:
    """Read lines such as 1 2 {'weight': 3}. networkx's own reader is slower, and reorders the edges."""
    lines = pl.Series([file.read_text().decode()]).str.split("\n").explode()
    fields = (
        lines.str.extract_groups(_NETWORKX_LINE).struct.rename_fields(["from", "to", "data"]).struct.unnest()
    )
    is_comment = lines.str.contains(r"^\s*(#|$)")
    if len(invalid_indices := (fields["from"].is_null() & ~is_comment).arg_true()):
        raise InputError(
            "expected two ids and a dictionary of attributes.", file.name, invalid_indices[0] + 1
        )
    fields = fields.select(pl.when(~is_comment).then(pl.all()))
    keys = fields["data"].str.extract_all(r"'\w+':").explode().drop_nulls().unique(maintain_order=True)
    attributes = (
        # NumPy 2 prints a scalar as np.float64(0.5).
        pl.col("data").str.extract(rf"{key} (?:np\.\w+\()?'?([^,'}})]*)").alias(key.strip("':"))
        for key in keys.filter(~keys.is_in(["'from':", "'to':"])).head(SAMPLE_ROWS)
    )
    return replace(wrap_frame(fields.select("from", "to", *attributes), file.name), is_edge_list=True)


def read_snap(file: InputFile) -> RawTable:
    """Read a SNAP edge list whose first line states whether it is directed or undirected."""
    return replace(read_csv(file), is_edge_list=True, is_undirected=file.head.startswith(b"# Undirected"))


def read_konect(file: InputFile) -> RawTable:
    """Read a KONECT file, whose first line states whether it is undirected (sym) or directed (asym)."""
    graph_type = file.head.removeprefix(b"%").split()[0]
    if graph_type == b"bip":
        raise InputError(
            "this KONECT network is bipartite: its two columns are different node sets.", file.name
        )
    table = read_csv(file)
    if table.has_header or len(table.column_names) > len(_KONECT_COLUMNS):
        raise InputError("a KONECT row must be two node numbers, then a weight and a time.", file.name)
    names = _KONECT_COLUMNS[: len(table.column_names)]
    return replace(table, column_names=names, is_edge_list=True, is_undirected=graph_type == b"sym")
