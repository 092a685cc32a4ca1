"""Convert a networkx graph to tables of identities and edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.datasets.edges import add_reverse_edges
from linkage.io.datasets.parsed import ParsedNetwork
from linkage.io.formats.arrays import is_matrix, read_npy
from linkage.io.formats.graphs import Graph, find_graphsage_file
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.json import flatten_record, parse_json, wrap_records
from linkage.io.report import ReportBuilder
from linkage.io.tables import schemas
from linkage.io.tables.raw import select_overrides
from linkage.io.tables.table import ParsedTable

_MAX_ATTRIBUTES_IN_NOTE = 10


def convert_graph(
    graph: Graph, file: str, columns: Mapping[str, str], report: ReportBuilder
) -> ParsedNetwork:
    """Return the identities and edges of `graph`, applying the column overrides in `columns`."""
    if not len(graph):
        raise InputError("the graph has no nodes.", file)
    identities = _convert_nodes(graph, file, columns)
    # If an attribute was selected as the id, the edges use it too.
    ids = dict(zip(graph, identities.frame["id"], strict=True))
    defaults = graph.graph.get("edge_default") or {}
    attributes = {name for *_, fields in graph.edges(data=True) for name in fields} | defaults.keys()
    weight_name = min((name for name in attributes if str(name).casefold() == "weight"), default="weight")
    rows = [
        (ids[start], ids[end], None if weight is None else str(weight))
        for start, end, weight in graph.edges(data=weight_name, default=defaults.get(weight_name))
    ]
    schema = dict.fromkeys(("from", "to", "weight"), pl.String)
    edges = ParsedTable.from_frame(file, pl.DataFrame(rows, schema, orient="row"))
    if not graph.is_directed():
        edges = replace(add_reverse_edges(edges, pl.lit(True)), skipped_rows={})
        report.add_note(file, "the graph is undirected, so each edge is kept in both directions")
    if unread := sorted(map(quote_value, attributes - {weight_name, "id"})):
        report.add_note(file, f"edge attributes not read: {', '.join(unread[:_MAX_ATTRIBUTES_IN_NOTE])}")
    return ParsedNetwork("", {"identities": [identities], "edges": [edges]})


def _convert_nodes(graph: Graph, file: str, columns: Mapping[str, str]) -> ParsedTable:
    # networkx stores a file's declared defaults separately from the nodes.
    defaults = graph.graph.get("node_default") or {}
    records = [
        (number, _build_profile(node, defaults | attributes))
        for number, (node, attributes) in enumerate(graph.nodes(data=True), 1)
    ]
    raw = replace(wrap_records(records, file), overrides=select_overrides(columns, file))
    if raw.find_columns(schemas.IDENTITIES).keys().isdisjoint(("username", "name")):
        raw = raw.with_defaults({"username": "label"})
    identities = raw.with_defaults({"id": "id"}).read(schemas.IDENTITIES)
    if identities.frame.height < len(graph):
        raise InputError("a node has an empty id.", file)
    return identities


def _build_profile(node: object, attributes: dict[Any, Any]) -> dict[str, str]:
    fields = {
        # igraph numbers the nodes itself, and stores the original ids as an attribute.
        "id attribute" if name == "id" else name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in attributes.items()
        # GEXF repeats the id as a label, and stores a drawing's colours under viz.
        if name != "viz" and not (name in ("id", "label") and str(value) == str(node))
    }
    return {**flatten_record(fields), "id": str(node)}


def add_graphsage_features(network: ParsedNetwork, graph_file: InputFile) -> None:
    """Add the rows of GraphSAGE's feats.npy, if it is beside `graph_file`, to the network's identities."""
    if not (feature_file := find_graphsage_file(graph_file, "feats.npy")):
        return
    # Imported lazily, because SciPy is slow to load.
    from linkage.io.datasets.matrix_roles import convert_to_attributes

    (identities,) = network.tables["identities"]
    (features,) = read_npy(feature_file).values()
    ids = identities.frame["id"].to_list()
    map_file = find_graphsage_file(graph_file, "id2idx.json", "id_map.json")
    id_map = parse_json(map_file) if map_file else {node: index for index, node in enumerate(ids)}
    rows = [id_map.get(node) for node in ids] if isinstance(id_map, dict) else [None]
    if not is_matrix(features) or not all(isinstance(row, int) and 0 <= row < len(features) for row in rows):
        raise InputError("this must be a matrix with a row for each node of the id map.", feature_file.name)
    network.tables["identities"] = [identities.with_columns(*convert_to_attributes("feats", features[rows]))]
