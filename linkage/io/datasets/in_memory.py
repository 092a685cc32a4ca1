"""Build a dataset from networkx graphs, data frames and lists of pairs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from linkage.dataset import SIDES, Dataset
from linkage.exceptions import InputError
from linkage.io.datasets.builder import build_dataset
from linkage.io.datasets.graphs import convert_graph
from linkage.io.datasets.pairs import read_pair_table
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork, read_network_part
from linkage.io.datasets.role_detection import detect_role
from linkage.io.formats.frames import wrap_frame
from linkage.io.options import NETWORK_PARTS, Corrections, check_choice
from linkage.io.report import ReportBuilder
from linkage.io.tables.raw import RawTable, select_overrides


def dataset_from(source: Any, target: Any = None, truth: Any = None, **options: Any) -> Dataset:
    """Build a dataset from objects in memory.

    Parameters
    ----------
    source, target : networkx.Graph, data frame, list of pairs, or dict
        A network. A dictionary maps "identities", "edges", "posts" or "vectors" to a polars or pandas frame.
        Without `target`, the dataset has one network.
    truth : data frame, list of pairs, or dict, optional
        The true pairs, by id.
    **options
        The fields of `Corrections`.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If an object is invalid, or the meaning of its columns is ambiguous.
    """
    corrections = Corrections(**options)
    report = ReportBuilder()
    parsed = ParsedDataset("objects in memory")
    for side, value in zip(SIDES, (source, target), strict=True):
        network = parsed.networks[side]
        if hasattr(value, "is_directed"):
            network.name = str(value.name or network.name)
            network.merge(convert_graph(value, side, corrections.columns, report))
        elif isinstance(value, Mapping):
            for part, frame in value.items():
                check_choice(part, NETWORK_PARTS, "A part of a network")
                network.merge(_read_part(wrap_object(frame, f"{side}/{part}", corrections.columns), part))
        elif value is not None:
            table = wrap_object(value, side, corrections.columns)
            role = detect_role(table)
            network.merge(_read_part(table, role if role in NETWORK_PARTS else "edges"))
    if truth is not None:
        is_mapping = hasattr(truth, "items") and not hasattr(truth, "columns")
        table = wrap_object(list(truth.items()) if is_mapping else truth, "truth", corrections.columns)
        parsed.truth = replace(read_pair_table(table), is_inferred=False)
    return build_dataset(parsed, corrections, report)


def _read_part(table: RawTable, part: str) -> ParsedNetwork:
    if not table.has_header and part in ("identities", "edges"):
        table = table.with_defaults({"id": "1", "username": "2", "from": "1", "to": "2", "weight": "3"})
    return read_network_part(table, part, with_profiles=False)


def wrap_object(value: Any, name: str, columns: Mapping[str, str]) -> RawTable:
    """Return a data frame or a list of rows as a RawTable called `name`, with the overrides in `columns`."""
    frame = _convert_to_frame(value, name)
    has_header = not all(map(str.isdecimal, frame.columns))
    return replace(wrap_frame(frame, name, has_header=has_header), overrides=select_overrides(columns, name))


def _convert_to_frame(value: Any, name: str) -> pl.DataFrame:
    if isinstance(value, pl.DataFrame):
        return value
    if hasattr(value, "iloc"):
        # A pandas frame is converted through lists, because polars would need pyarrow.
        value = value.reset_index() if value.index.name else value
        cells = value.astype(object).where(value.notna(), None)
        return pl.DataFrame({str(column): cells[column].tolist() for column in cells}, strict=False)
    try:
        rows = value.tolist() if hasattr(value, "tolist") else list(value)
        columns = [] if any(isinstance(row, str) for row in rows) else list(zip(*rows, strict=True))
    except TypeError, ValueError:
        columns = []
    if not 2 <= len(columns) <= 3:
        raise InputError(
            "expected a graph, a data frame, or a list of pairs. Transpose an edge index, and make a graph "
            "of an adjacency matrix.",
            name,
        )
    return pl.DataFrame({str(index): list(map(str, cells)) for index, cells in enumerate(columns)})
