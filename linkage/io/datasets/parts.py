"""Add edges, posts, vectors, images and splits to an existing dataset."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from linkage.dataset import SIDES, Dataset, Split
from linkage.exceptions import InputError
from linkage.io.datasets.builder import concat_split_pairs, get_ids, report_tables
from linkage.io.datasets.native import parse_native_layout
from linkage.io.datasets.networks import add_network_parts
from linkage.io.datasets.pairs import read_pairs
from linkage.io.datasets.parsed import ID_COLUMNS, ParsedDataset
from linkage.io.filesystem import list_files, skip_wrapper_directories
from linkage.io.ids import PAIR_SIDES, ErasedIdFinder, drop_erased_rows, find_no_erased_ids
from linkage.io.options import Corrections, check_choice
from linkage.io.report import ReportBuilder
from linkage.io.tables.table import ParsedTable
from linkage.parse_report import ParseReport
from linkage.utils.progress import ignore_progress

# The roles in which a single file can be added.
PARTS = (*(f"{side}/{part}" for side in SIDES for part in ("edges", "posts", "vectors")), "split")


def extend_dataset(
    dataset: Dataset,
    directory: Path,
    corrections: Corrections,
    part: str | None,
    find_erased: ErasedIdFinder = find_no_erased_ids,
) -> Dataset:
    """Return `dataset` with the files of `directory`, which are in the folder format or are one `part`."""
    root = skip_wrapper_directories(directory)
    report = ReportBuilder()
    if part:
        check_choice(part, PARTS, "part")
        if len(files := list_files(root)) != 1:
            raise InputError(f"Send one table as {part}, or a zip in the folder format with no part named.")
        corrections = replace(corrections, roles={files[0].relative_to(root).as_posix(): part})
    parsed = parse_native_layout(root, corrections, report, ignore_progress)
    _check_can_extend(parsed, dataset)
    for network in parsed.networks.values():
        network.snapshots = []
    report_tables(parsed, corrections, report)
    ids = get_ids(dataset.networks)
    networks = {}
    for side, network in parsed.networks.items():
        for name, tables in network.tables.items():
            sides = dict.fromkeys(ID_COLUMNS[name], side)
            tables[:] = [drop_erased_rows(table, sides, ids, find_erased, report) for table in tables]
        networks[side] = add_network_parts(dataset.networks[side], network, side, corrections, report)

    def convert_pairs(table: ParsedTable) -> pl.DataFrame:
        return read_pairs(drop_erased_rows(table, PAIR_SIDES, ids, find_erased, report), ids, report)

    new_splits = {
        name: Split.from_roles(name, concat_split_pairs(tables, convert_pairs))
        for name, tables in parsed.splits.items()
    }
    return replace(
        dataset,
        source=networks["source"],
        target=networks["target"],
        splits=dataset.splits | new_splits,
        notes=tuple(report.notes),
        reading=ParseReport("parts added later", tuple(report.files)),
    )


def _check_can_extend(parsed: ParsedDataset, dataset: Dataset) -> None:
    if parsed.truth:
        message = "true pairs are added by uploading them to the truth, which keeps versions."
        raise InputError(message, parsed.truth.file)
    for network in parsed.networks.values():
        if tables := network.tables.get("identities"):
            raise InputError("a dataset's identities cannot change. Upload a new dataset.", tables[0].file)
    for name, tables in parsed.splits.items():
        if name in dataset.splits:
            raise InputError(f"the split '{name}' exists, and a split never changes.", tables[0].file)
    if not (parsed.splits or any(network or network.image_directory for network in parsed.networks.values())):
        raise InputError(
            "Nothing to add was found. Select the part that the file holds, or zip it in the folder format."
        )
