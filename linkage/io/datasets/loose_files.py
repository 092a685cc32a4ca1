"""Parse a dataset from separate tables and graph files, and group them into networks by their paths."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from linkage.exceptions import InputError
from linkage.io.datasets import multiplex
from linkage.io.datasets.families import Family
from linkage.io.datasets.graphs import add_graphsage_features, convert_graph
from linkage.io.datasets.pairs import read_loose_pairs
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork, read_network_part
from linkage.io.datasets.role_detection import check_not_posts, detect_role
from linkage.io.datasets.side_detection import (
    PairTable,
    add_pair_tables,
    assign_sides,
    find_network_columns,
    select_networks,
)
from linkage.io.file_names import extract_network_name, find_first_mentioned, is_non_match_name
from linkage.io.filesystem import find_entry
from linkage.io.formats.graphs import read_adjacency_list
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import Content, detect_format, open_table
from linkage.io.options import NETWORK_PARTS, Corrections
from linkage.io.report import ReportBuilder
from linkage.io.tables import schemas
from linkage.io.tables.raw import RawTable
from linkage.utils.progress import ProgressCallback


def parse_loose_files(
    files: Mapping[str, InputFile],
    family: Family,
    layer_labels: Mapping[str, str],
    corrections: Corrections,
    report: ReportBuilder,
    progress: ProgressCallback,
) -> ParsedDataset:
    """Parse `files`. Pairs are read last, because their header may name the networks."""
    dataset = ParsedDataset("loose tables", is_published=True)
    parts: dict[str, ParsedNetwork] = {}
    deferred: list[tuple[str | None, RawTable]] = []
    for index, (name, file) in enumerate(files.items()):
        progress(index / len(files), "Reading the files")
        explicit_role = corrections.get_role(name)[1]
        file_format = detect_format(file)
        if file_format.content == Content.GRAPH or explicit_role == "adjacency":
            read_graph = file_format.read if file_format.content == Content.GRAPH else read_adjacency_list
            parts[name] = convert_graph(read_graph(file), name, corrections.columns, report)
            add_graphsage_features(parts[name], file)
            dataset.layout = "graph files"
            continue
        table = open_table(file)
        if rule := family.find_rule(name):
            table = table.with_defaults(rule.columns)
        role = explicit_role or detect_role(table)
        if role in NETWORK_PARTS:
            parts[name] = _read_part(table, role, is_explicit=bool(explicit_role))
            dataset.layout = "an API dump" if table.is_json else dataset.layout
        elif not explicit_role and role and is_non_match_name(name):
            report.add_note(name, "not read, since its name says that it holds non-matches")
        else:
            deferred.append((role, table))
    has_pairs = any(role for role, _ in deferred)
    networks = _build_networks(parts, files, has_pairs, corrections, report, layer_labels)
    pair_tables = _read_pair_tables(deferred, files, networks, corrections, report)
    if not networks:
        raise InputError(
            "No network was found. A dataset holds source/ and target/, or edge lists beside true pairs. "
            "Select the role of each file (--role FILE=NETWORK/edges)."
        )
    if len(networks) == 2 and not pair_tables and all(map(multiplex.list_layers, networks.values())):
        pair_tables = [PairTable("truth", multiplex.pair_shared_nodes(*networks.values()))]
    add_pair_tables(dataset, pair_tables)
    assign_sides(dataset, networks, corrections, report)
    return replace(dataset, layout=family.name or dataset.layout)


def _read_part(table: RawTable, role: str, *, is_explicit: bool) -> ParsedNetwork:
    if role == "identities" and not table.has_header and _is_name_list(table):
        table = table.with_defaults({"id": "1", "username": "2"})
    part = read_network_part(table, role)
    if role == "identities" and not is_explicit:
        check_not_posts(table, part.tables[role][0])
    if role == "identities" and table.is_json:
        part.snapshots = part.tables.pop(role)
    return part


def _is_name_list(table: RawTable) -> bool:
    """Return whether `table` is one column of ids, or numbers beside names that are mostly distinct."""
    if table.column_names != ["1", "2"]:
        return table.column_names == ["1"]
    names = {name for name in table.get_sample("2") if any(map(str.isalpha, name))}
    return all(map(str.isdecimal, table.get_sample("1"))) and 2 * len(names) > len(table.sample)


def _build_networks(
    parts: dict[str, ParsedNetwork],
    files: Mapping[str, InputFile],
    has_pairs: bool,
    corrections: Corrections,
    report: ReportBuilder,
    layer_labels: Mapping[str, str],
) -> dict[str, ParsedNetwork]:
    groups = _group_files(parts, has_pairs, corrections)
    names = list(groups) if len(groups) < 2 else select_networks(groups, corrections)
    for name in groups.keys() - names:
        report.add_note(groups[name][0], "not read, since it belongs to neither of the selected networks")
    networks = {name: ParsedNetwork(name) for name in names}
    for name, network in networks.items():
        edge_files = [
            file for file in groups[name] if "edges" in parts[file].tables and file not in corrections.roles
        ]
        if len({extract_network_name(file, keep_digits=False) for file in edge_files}) > 1:
            raise InputError(
                f"this and {edge_files[1]} both seem to hold the edges of one network. Skip one "
                f"(--role {edge_files[1]}=skip), or select its network (--role "
                f"{edge_files[1]}=NETWORK/edges).",
                edge_files[0],
            )
        for file in groups[name]:
            network.merge(parts[file])
            if (directory := find_entry(files[file].path.parent, "images")).is_dir():
                network.image_directory = directory
    if len(names) == 1 and len(multiplex.list_layers(networks[names[0]])) > 1:
        networks = multiplex.select_layers(networks[names[0]], layer_labels, corrections)
    return {name: networks[name] for name in select_networks(networks, corrections)}


def _group_files(
    parts: dict[str, ParsedNetwork], has_pairs: bool, corrections: Corrections
) -> dict[str, list[str]]:
    """Group files by the first path component that contains more than role words."""
    directories = zip(*(file.split("/")[:-1] for file in parts), strict=False)
    common_depth = len(list(takewhile(lambda names: len(set(names)) == 1, directories)))
    # A file with the posts of one account is named after that account, not after its network.
    account_files = {
        file for file, part in parts.items() if "posts" in part.tables and len(part.collect_values("id")) == 1
    }
    is_one_crawl = not has_pairs and not corrections.source and len(account_files) == len(parts) > 2

    def group_by_name(keep_digits: bool) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for file in parts:
            components = (
                [] if is_one_crawl else file.split("/")[common_depth : -1 if file in account_files else None]
            )
            names = (extract_network_name(component, keep_digits=keep_digits) for component in components)
            name = corrections.get_role(file)[0] or next(filter(None, names), "Network")
            groups.setdefault(name[:100], []).append(file)
        return groups

    numbered = group_by_name(keep_digits=True)
    unnumbered = group_by_name(keep_digits=False)
    if corrections.source in numbered or corrections.target in numbered:
        return numbered
    # Digits distinguish the networks edges1 and edges2, but they also number the pages of one crawl.
    are_pages = not has_pairs and sum("edges" in part.tables for part in parts.values()) < 2
    return unnumbered if are_pages or (len(numbered) > 2 and len(unnumbered) == 2) else numbered


def _read_pair_tables(
    tables: list[tuple[str | None, RawTable]],
    files: Mapping[str, InputFile],
    networks: dict[str, ParsedNetwork],
    corrections: Corrections,
    report: ReportBuilder,
) -> list[PairTable]:
    """Read the `tables` that are not part of a network. One without a role must name the networks."""
    truth_files = [table.file for role, table in tables if role == "truth"]
    named_files = [
        file for file in truth_files if len(networks) == 2 and find_first_mentioned(list(networks), file)
    ]
    pair_tables = []
    for role, table in tables:
        if role == "truth" and len(named_files) == 1 and table.file not in named_files:
            report.add_note(table.file, "not read, since another file of pairs names both networks")
            continue
        if not table.matches(schemas.TRUTH) and (columns := find_network_columns(table, networks)):
            file = files[table.file]
            table = open_table(replace(file, columns={**columns, **file.columns}))
            role = role or "truth"
        if role:
            pairs = read_loose_pairs(table, role)
            pair_tables.append(PairTable(role, pairs, corrections.get_role(table.file)[0]))
        elif table.file.endswith(".json") and networks:
            report.add_note(table.file, "not read, since it holds neither posts nor profiles")
        else:
            table.raise_column_error(
                f"the columns {table.format_column_names()} do not identify a type of table. Select the "
                f"file's role (--role {table.file}=ROLE, or =skip) and its columns (--column COLUMN=NAME)."
            )
    return pair_tables
