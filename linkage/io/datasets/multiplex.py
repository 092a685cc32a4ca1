"""Split a multiplex network into the layers that the user selects."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from linkage.exceptions import InputError, quote_value
from linkage.io.datasets.parsed import ParsedNetwork
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import open_table
from linkage.io.options import Corrections, check_choice
from linkage.io.tables.schemas import ColumnSchema
from linkage.io.tables.table import ParsedTable

_LAYERS = ColumnSchema({"id": "layerid", "label": "layerlabel"}, required=("id", "label"))
_MAX_LAYERS_LISTED = 20


def read_layer_labels(file: InputFile) -> dict[str, str]:
    """Return the label of each layer id."""
    return dict(open_table(replace(file, columns={})).read(_LAYERS).frame.select("id", "label").rows())


def list_layers(network: ParsedNetwork) -> list[str]:
    """Return the distinct values in the `layer` column of the network's edges."""
    columns = [table.frame["layer"] for table in network.tables.get("edges", []) if "layer" in table]
    return pl.concat(columns).drop_nulls().unique(maintain_order=True).to_list() if columns else []


def select_layers(
    network: ParsedNetwork, labels: Mapping[str, str], corrections: Corrections
) -> dict[str, ParsedNetwork]:
    """Return a network for each layer that `corrections` names as a side, by its id or its label."""
    layers = list_layers(network)
    names = list(filter(None, (corrections.source, corrections.target)))
    if not names:
        choices = ", ".join(quote_value(labels.get(layer, layer)) for layer in layers[:_MAX_LAYERS_LISTED])
        raise InputError(
            f"this multiplex network has {len(layers)} layers: {choices}. Select two as the source and the "
            "target (--source LAYER --target LAYER), or one as the source.",
            network.tables["edges"][0].file,
        )
    layers_by_name = {labels.get(layer, layer): layer for layer in layers} | {
        layer: layer for layer in layers
    }
    for name in names:
        check_choice(name, layers_by_name, "A layer")
    return {name: _extract_layer(network, layers_by_name[name], name) for name in names}


def _extract_layer(network: ParsedNetwork, layer: str, name: str) -> ParsedNetwork:
    """Return the edges of `layer`, and the identities that they connect."""
    edges = [
        table.filter_rows(pl.col("layer") == layer) for table in network.tables["edges"] if "layer" in table
    ]
    extracted = ParsedNetwork(name, {"edges": edges})
    is_connected = pl.col("id").is_in(extracted.collect_values("id").implode())
    extracted.snapshots = [table.filter_rows(is_connected) for table in network.tables.get("identities", [])]
    return extracted


def pair_shared_nodes(left: ParsedNetwork, right: ParsedNetwork) -> ParsedTable:
    """Return a pair for each node that has edges in both layers."""
    ids = left.collect_values("id")
    shared_ids = ids.filter(ids.is_in(right.collect_values("id").implode()))
    frame = pl.DataFrame({"source": shared_ids, "target": shared_ids})
    return ParsedTable.from_frame(left.tables["edges"][0].file, frame)
