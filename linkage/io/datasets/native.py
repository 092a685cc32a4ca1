"""Parse the folder format, which is Linky's native layout."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

from linkage.dataset import SIDES
from linkage.exceptions import InputError
from linkage.io.datasets.graphs import convert_graph
from linkage.io.datasets.metadata import METADATA_FILE, read_metadata
from linkage.io.datasets.pairs import read_pair_table
from linkage.io.datasets.parsed import ParsedDataset, ParsedNetwork, read_network_part
from linkage.io.file_names import extract_network_name, get_role_hints
from linkage.io.filesystem import find_entry, list_entries, list_files
from linkage.io.formats.graphs import read_adjacency_list
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import TABLE_SUFFIXES, Content, detect_format, open_table
from linkage.io.options import NETWORK_PARTS, PAIR_ROLES, SPLIT_PARTS, Corrections
from linkage.io.report import ReportBuilder
from linkage.io.tables.table import ParsedTable
from linkage.utils.parallel import map_batches
from linkage.utils.progress import ProgressCallback

NATIVE_LAYOUT = "Linky's folder format"
_ACTIVITY = "Reading the tables"


class _Assignment(NamedTuple):
    # A side, the name of a split, or "" for the truth.
    owner: str
    role: str


def is_native_layout(root: Path) -> bool:
    """Return whether source/ or target/ in `root` has a table with a standard name."""
    paths = (path for side in SIDES for path in list_entries(find_entry(root, side)))
    return any(_get_stem(path).lower() in NETWORK_PARTS and path.is_file() for path in paths)


def _get_stem(path: Path) -> str:
    return path.with_suffix("").stem if path.suffix.lower() == ".gz" else path.stem


def _has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(suffixes) and path.is_file()


def parse_native_layout(
    root: Path,
    corrections: Corrections,
    report: ReportBuilder,
    progress: ProgressCallback,
    profiles_only: bool = False,
) -> ParsedDataset:
    """Parse the tables under `root`. With `profiles_only`, a side that lists identities has only those."""
    metadata = read_metadata(find_entry(root, METADATA_FILE))
    parsed = ParsedDataset(NATIVE_LAYOUT, synthetic=metadata.synthetic)
    parsed.pairs_by = dict.fromkeys(SIDES, corrections.pairs_by or "id")
    for side in SIDES:
        image_directory = find_entry(find_entry(root, side), "images")
        parsed.networks[side] = ParsedNetwork(
            metadata.names[side],
            image_directory=image_directory if image_directory.is_dir() else None,
            profile_urls=metadata.profile_urls[side],
        )
    # Every export has this file.
    is_export = find_entry(root, METADATA_FILE).is_file()
    assignments = _assign_roles(root, corrections, report)
    listed_sides = {owner for owner, role in assignments.values() if role == "identities"}
    # A column override may refer to a table that would be skipped, and must then be checked.
    if profiles_only and not corrections.columns:
        for side in listed_sides:
            parsed.networks[side].load_images = False
        skipped = {(side, role) for side in listed_sides for role in ("edges", "posts", "vectors")}
        assignments = {
            name: assignment for name, assignment in assignments.items() if assignment not in skipped
        }

    def read_file(name: str) -> ParsedNetwork | ParsedTable:
        owner, role = assignments[name]
        file = InputFile(root / name, name, corrections.columns, corrections.encoding, is_export)
        file_format = detect_format(file)
        if role == "adjacency" or (role == "edges" and file_format.content == Content.GRAPH):
            read_graph = read_adjacency_list if role == "adjacency" else file_format.read
            network = convert_graph(read_graph(file), name, corrections.columns, report)
            return ParsedNetwork("", {"edges": network.tables["edges"]}) if owner in listed_sides else network
        if role in NETWORK_PARTS:
            return read_network_part(open_table(file), role, with_profiles=owner not in listed_sides)
        return read_pair_table(open_table(file), role)

    progress(0, _ACTIVITY)
    names = list(assignments)
    batches = map_batches(
        lambda batch: list(map(read_file, names[batch])), len(names), 1, progress, _ACTIVITY
    )
    for (owner, role), content in zip(assignments.values(), chain.from_iterable(batches), strict=True):
        if isinstance(content, ParsedNetwork):
            parsed.networks[owner].merge(content)
        elif role == "truth":
            parsed.truth = content
        else:
            parsed.add_split_table(owner, role, content)
    return parsed


def _assign_roles(root: Path, corrections: Corrections, report: ReportBuilder) -> dict[str, _Assignment]:
    """Return the owner and role of each file that is to be read, with the identities first."""
    directories = {name: find_entry(root, name) for name in (*SIDES, "splits")}
    reserved = {*directories.values(), find_entry(root, METADATA_FILE)}
    reserved |= {find_entry(directories[side], "images") for side in SIDES}
    entries = {}
    for owner, directory in {"": root, **directories}.items():
        for entry in sorted(set(list_entries(directory)) - reserved):
            is_crawl = owner in SIDES and entry.is_dir() and get_role_hints(entry.name) == {"posts"}
            for path in list_files(entry) if is_crawl else [entry]:
                entries[path.relative_to(root).as_posix()] = (owner, path, "posts" if is_crawl else "")
    corrections.check_role_names(entries)
    assignments: dict[str, _Assignment] = {}
    files_by_table: dict[tuple[_Assignment, str], str] = {}
    for name, (directory_name, path, crawl_role) in entries.items():
        owner, role = corrections.get_role(name)
        role = role or crawl_role or _find_default_role(directory_name, path)
        if role in ("", "skip"):
            report.add_note(
                name, "skipped, as asked" if role else "not read, since the format has no such file"
            )
            continue
        assignments[name] = _resolve_owner(owner or directory_name, role, name)
        stem = name if name in corrections.roles or crawl_role else _get_stem(path).lower()
        duplicate = files_by_table.setdefault((assignments[name], "" if role == "truth" else stem), name)
        if duplicate != name:
            raise InputError(f"{name} is the same table. Keep one.", duplicate)
    return dict(sorted(assignments.items(), key=lambda item: item[1].role != "identities"))


def _find_default_role(directory_name: str, path: Path) -> str:
    """Return the role that the name of `path` implies in its directory, or ""."""
    is_table = _has_suffix(path, TABLE_SUFFIXES)
    if directory_name == "splits" or not path.is_file():
        return "split" if is_table else ""
    hints = get_role_hints(path.name)
    stem = _get_stem(path).lower()
    if directory_name and _has_suffix(path, (".jsonl", ".ndjson")) and hints in ({"posts"}, {"identities"}):
        # A crawl comes in many files, such as tweets-001.jsonl.
        return hints.pop()
    siblings = [sibling for sibling in list_entries(path.parent) if sibling != path and sibling.is_file()]
    if stem in (NETWORK_PARTS if directory_name else ("truth",)):
        has_table_sibling = any(
            _get_stem(sibling).lower() == stem and _has_suffix(sibling, TABLE_SUFFIXES)
            for sibling in siblings
        )
        return "" if has_table_sibling and not is_table else stem
    # A synonym such as users.csv or groundtruth.txt counts if no other file could be that table.
    is_synonym = len(hints) == 1 and not extract_network_name(path.name)
    is_unique = not any(get_role_hints(sibling.name) & hints for sibling in siblings)
    return (
        hints.pop()
        if is_synonym and is_unique and hints <= set(NETWORK_PARTS if directory_name else PAIR_ROLES)
        else ""
    )


def _resolve_owner(owner: str, role: str, file: str) -> _Assignment:
    if role == "truth":
        return _Assignment("", role)
    if role == "split" or role in SPLIT_PARTS:
        default_name = _get_stem(Path(file)) if role == "split" else "default"
        return _Assignment(default_name if owner in ("", "splits") else owner, role)
    if owner not in SIDES:
        raise InputError(f"the role must name its side: source/{role} or target/{role}.", file)
    return _Assignment(owner, role)
