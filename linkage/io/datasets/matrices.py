"""Parse a dataset from arrays: adjacency matrices or edge indices, pairs, and node features."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from linkage import limits
from linkage.dataset import PROFILE_SCHEMA, SIDES
from linkage.exceptions import InputError
from linkage.io.datasets.matrix_roles import (
    CROSS_NETWORK,
    convert_to_attributes,
    convert_to_index_pairs,
    detect_variable_role,
    find_nonzero_cells,
    is_matching_matrix,
)
from linkage.io.datasets.pairs import parse_labels, read_loose_pairs
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork
from linkage.io.datasets.side_detection import (
    PairTable,
    add_pair_tables,
    get_requested_source,
    order_networks,
    select_networks,
)
from linkage.io.file_names import extract_network_name, find_first_by_name, find_first_mentioned, split_words
from linkage.io.formats.arrays import Variables, is_matrix, is_one_based
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import detect_format, open_table
from linkage.io.formats.sizes import check_node_count
from linkage.io.options import PAIR_ROLES, Corrections
from linkage.io.report import ReportBuilder
from linkage.io.tables.table import ROW, ParsedTable
from linkage.utils.matrix_cells import MAX_SPARSE_WIDTH


@dataclass
class _Arrays:
    """The variables of a dataset's files, with their roles."""

    file: str
    values: Variables
    roles: dict[str, str | None]
    # The variables that are lists of node numbers, as k by 2 arrays.
    index_lists: dict[str, Any] = field(default_factory=dict)
    # The number of the first node.
    base: int = 0

    def list_names(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def count_nodes(self, network: str) -> int:
        if network in self.index_lists:
            return int(self.index_lists[network].max()) + 1 - self.base
        return self.values[network].shape[0]


def parse_arrays(
    files: list[InputFile], pair_files: list[InputFile], corrections: Corrections, report: ReportBuilder
) -> ParsedDataset:
    """Parse the array `files`, together with the tables of node numbers in `pair_files`."""
    arrays = _load_variables(
        files, {file.name: _read_index_pairs(file, report) for file in pair_files}, corrections
    )
    names = select_networks(arrays.list_names("edges"), corrections)
    if not names:
        message = "there is no adjacency matrix or edge index. Select a variable's role (--role NAME=edges)."
        raise InputError(message, arrays.file)
    arrays.base = _detect_base(arrays, names, corrections, is_one_based(files[0]))
    report.add_note(arrays.file, f"nodes are numbered from {arrays.base}, and those numbers are their ids")
    sizes = {name: arrays.count_nodes(name) for name in names}
    pair_tables = []
    if len(names) == 2:
        names = order_networks(names, _find_first_network(arrays, sizes), corrections, arrays.file)
        pair_tables = _collect_pairs(arrays, [sizes[name] for name in names], report)
    dataset = ParsedDataset("matrices", is_published=True)
    add_pair_tables(dataset, pair_tables)
    used_names = {*names, *(table.file for _, table, _ in pair_tables)}
    for side, name in zip(SIDES, names, strict=False):
        candidates = arrays.list_names("identities", CROSS_NETWORK)
        features = [
            feature for feature in candidates if _find_owner(feature, arrays, sizes, corrections) == name
        ]
        node_count = sizes[name]
        if name in arrays.index_lists:
            # An edge index omits the last nodes if they have no edges.
            numbers = [int(table.frame[side].cast(pl.Int64).to_numpy().max()) for _, table, _ in pair_tables]
            row_counts = [arrays.values[feature].shape[0] for feature in features]
            node_count = max(node_count, max(numbers, default=0) + 1 - arrays.base, *row_counts)
        dataset.networks[side] = _build_network(arrays, name, node_count, features)
        used_names.update(features)
    for name, value in arrays.values.items():
        if name not in used_names:
            is_prior = arrays.roles[name] == CROSS_NETWORK and value.shape[1] in sizes.values()
            report.add_note(name, "not read: it is a similarity prior" if is_prior else "not read")
    if get_requested_source(names, corrections) not in (None, names[0]):
        dataset.swap_sides()
    return dataset


def _read_index_pairs(file: InputFile, report: ReportBuilder) -> Any:
    table = read_loose_pairs(open_table(file))
    report.note_ignored_content(table)
    if "label" in table:
        table = report.drop_rows(table, ~parse_labels(table), "non-matches")
    if table.frame.is_empty() or set(table.frame.columns) - {ROW, *SIDES, "label"}:
        raise InputError(
            "beside arrays, a table must hold only pairs of node numbers, and their labels.", file.name
        )
    if row := table.find_row(~pl.all_horizontal(pl.col(SIDES).str.contains(r"^\d{1,15}$"))):
        table.raise_row_error(row, "beside arrays, a pair must be two node numbers.")
    return table.frame.select(SIDES).cast(pl.Int64).to_numpy()


def _load_variables(files: list[InputFile], pair_lists: Variables, corrections: Corrections) -> _Arrays:
    values = dict(pair_lists)
    for file in files:
        variables = detect_format(file).read(file)
        if len(files) > 1 and (len(variables) > 2 or variables.keys() & values.keys()):
            raise InputError(
                f"this is one of {len(files)} files of arrays. Give one dataset at a time.", file.name
            )
        values |= variables
    corrections.check_role_names(
        [*values, *(path.name for path in files[0].path.parent.iterdir()), *(file.name for file in files)]
    )
    roles = {
        name: corrections.get_role(name)[1] or detect_variable_role(name, value)
        for name, value in values.items()
    }
    arrays = _Arrays(", ".join([*(file.name for file in files), *pair_lists]), values, roles)
    for name in arrays.list_names("edges", "identities", *PAIR_ROLES):
        if not is_matrix(values[name]):
            raise InputError("this is not a matrix of numbers.", name)
        if roles[name] != "identities" and (rows := convert_to_index_pairs(values[name])) is not None:
            arrays.index_lists[name] = rows
        elif roles[name] == "edges" and len(set(values[name].shape)) > 1:
            raise InputError("this is neither a square matrix nor a list of edges.", name)
    if len(networks := arrays.list_names("edges")) > 2:
        square = [name for name in networks if name not in (*arrays.index_lists, *corrections.roles)]
        roles |= {name: CROSS_NETWORK for name in square if is_matching_matrix(values[name])}
    return arrays


def _detect_base(arrays: _Arrays, names: list[str], corrections: Corrections, is_one_based_file: bool) -> int:
    """Return the number of the first node: 0 or 1."""
    lists = [
        rows for name, rows in arrays.index_lists.items() if name in names or arrays.roles[name] != "edges"
    ]
    has_zero = any(rows.min() == 0 for rows in lists)
    if corrections.count_from is not None:
        if has_zero and corrections.count_from:
            raise InputError("there is a node 0, so the nodes cannot be numbered from 1.", arrays.file)
        return corrections.count_from
    sizes = [arrays.count_nodes(name) for name in names if name not in arrays.index_lists]
    reaches_size = bool(lists and sizes) and max(rows.max() for rows in lists) == max(sizes)
    if has_zero and reaches_size and len(sizes) == len(names):
        raise InputError(
            f"the pairs name both a node 0 and a node {max(sizes):,}, though no network has more nodes. "
            "If 0 means no match, remove those rows.",
            arrays.file,
        )
    if has_zero or not (lists or is_one_based_file):
        return 0
    if is_one_based_file or reaches_size:
        return 1
    raise InputError(
        "no node is numbered 0. Select the first node's number (--count-from 0 or 1).", arrays.file
    )


def _find_first_network(arrays: _Arrays, sizes: dict[str, int]) -> str | None:
    """Return the network of the pairs' first column, or None if the evidence is missing or conflicting."""
    names = list(sizes)
    orders = (names, names[::-1])
    votes = [find_first_by_name(names), find_first_mentioned(names, arrays.file)]
    lists = [
        arrays.index_lists[name] for name in arrays.list_names(*PAIR_ROLES) if name in arrays.index_lists
    ]
    if not lists:
        # The shape of a matrix of pairs shows its orientation only if the networks differ in size.
        matrices = [arrays.values[name] for name in arrays.list_names(*PAIR_ROLES, CROSS_NETWORK)]
        square = [
            find_nonzero_cells(matrix) for matrix in matrices if len({*matrix.shape, *sizes.values()}) == 1
        ]
        is_ambiguous = any(is_matching_matrix(cells) and (cells != cells.T).nnz for cells in square)
        return next(filter(None, votes), None if is_ambiguous else names[0])
    rows = np.concatenate(lists) - arrays.base
    fitting = [order[0] for order in orders if (rows.max(axis=0) < [sizes[name] for name in order]).all()]
    if len(fitting) == 1 and arrays.index_lists.keys().isdisjoint(names):
        return fitting[0]
    if len(candidates := set(filter(None, votes)) or set(fitting)) == 1:
        return candidates.pop()
    return names[0] if (rows[:, 0] == rows[:, 1]).all() else None


def _collect_pairs(arrays: _Arrays, sizes: list[int], report: ReportBuilder) -> list[PairTable]:
    """Return the pairs in the index lists and in the matching matrices."""
    pairs = {
        name: arrays.index_lists[name]
        for name in arrays.list_names(*PAIR_ROLES)
        if name in arrays.index_lists
    }
    listed_pairs = np.concatenate([np.empty((0, 2), np.int64), *pairs.values()])
    roles = {name: str(arrays.roles[name]) for name in pairs}
    for name in arrays.list_names(*PAIR_ROLES, CROSS_NETWORK):
        matrix = arrays.values[name]
        role = str(arrays.roles[name])
        has_network_sizes = sorted(matrix.shape) == sorted(sizes)
        if name in pairs or (
            role == CROSS_NETWORK and not (has_network_sizes and is_matching_matrix(matrix))
        ):
            continue
        if not has_network_sizes:
            raise InputError("this is neither a list of pairs nor a matrix between the two networks.", name)
        cells = find_nonzero_cells(matrix)
        marked = np.column_stack([cells.row, cells.col]).astype(np.int64) + arrays.base
        orientations = [(marked, matrix.shape), (marked[:, ::-1], matrix.shape[::-1])]
        if role == CROSS_NETWORK:
            orientations.reverse()
        candidates = (rows for rows, shape in orientations if list(shape) == sizes)
        marked = min(candidates, key=lambda rows: _count_conflicts(rows, listed_pairs))
        if role == CROSS_NETWORK:
            if _count_conflicts(marked, listed_pairs) or "train" in roles.values():
                continue
            role = "train" if len(listed_pairs) else "truth"
        pairs[name] = marked
        roles[name] = role
        report.add_note(name, f"its {len(marked):,} marks are read as {role.replace('truth', 'true')} pairs")
    frames = {name: pl.DataFrame(rows, SIDES, orient="row") for name, rows in pairs.items() if len(rows)}
    return [
        PairTable(roles[name], ParsedTable.from_frame(name, frame.cast(pl.String)))
        for name, frame in frames.items()
    ]


def _count_conflicts(pairs: Any, listed_pairs: Any) -> int:
    """Count the `pairs` that share a node with `listed_pairs` without being one of them."""
    shares_node = np.isin(pairs[:, 0], listed_pairs[:, 0]) | np.isin(pairs[:, 1], listed_pairs[:, 1])
    return len(set(map(tuple, pairs[shares_node].tolist())) - set(map(tuple, listed_pairs.tolist())))


def _find_owner(name: str, arrays: _Arrays, sizes: dict[str, int], corrections: Corrections) -> str | None:
    """Return the network whose nodes the rows of the matrix `name` describe."""
    row_count, column_count = arrays.values[name].shape
    if arrays.roles[name] == CROSS_NETWORK and column_count in sizes.values():
        return None
    owners = [
        network
        for network, size in sizes.items()
        if row_count == size or (network in arrays.index_lists and row_count > size)
    ]
    if requested := corrections.get_role(name)[0]:
        return requested if requested in owners else None
    words = set(split_words(name))
    named = [
        network for network in owners if words.intersection(split_words(extract_network_name(network))[-1:])
    ]
    owners = named or [network for network in owners if row_count == sizes[network]]
    return owners[0] if len(owners) == 1 else None


def _build_network(arrays: _Arrays, name: str, node_count: int, features: list[str]) -> ParsedNetwork:
    if name in arrays.index_lists:
        edges = pl.DataFrame(arrays.index_lists[name], ["from", "to"], orient="row")
    else:
        cells = find_nonzero_cells(arrays.values[name])
        edges = pl.DataFrame({"from": cells.row + arrays.base, "to": cells.col + arrays.base})
        if (cells.data != 1).any():
            edges = edges.with_columns(weight=cells.data.astype(np.float64))
    # The size of a sparse array is its number of stored cells.
    check_node_count(
        node_count, 2 * edges.height + sum(arrays.values[feature].size for feature in features), name
    )
    profiles = pl.DataFrame({"id": np.arange(node_count) + arrays.base}).cast(pl.String)
    for feature in features:
        matrix = arrays.values[feature]
        if (
            matrix.size > limits.TABLE_ROWS
            or matrix.shape[1] > MAX_SPARSE_WIDTH
            or matrix.shape[0] != node_count
        ):
            raise InputError(
                f"features must have {node_count:,} rows, at most {MAX_SPARSE_WIDTH:,} columns and at most "
                f"{limits.TABLE_ROWS:,} cells, got {matrix.shape}. Skip them (--role {feature}=skip).",
                feature,
            )
        # The attributes of both sides must have the same name to be compared.
        label = " ".join(word for word in split_words(feature) if word not in split_words(name)) or "feature"
        label = feature if label in (*PROFILE_SCHEMA, *profiles.columns) else label
        profiles = profiles.with_columns(convert_to_attributes(label, matrix))
    frames = {"identities": profiles, "edges": edges.cast(pl.String)}
    return ParsedNetwork(
        name[:100], {part: [ParsedTable.from_frame(name, frame)] for part, frame in frames.items()}
    )
