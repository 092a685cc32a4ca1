"""Parse the shared-images data sets, which consist of x.mat, dataImageBy and optionally dataFd.mat."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from linkage.exceptions import InputError
from linkage.io.datasets.parsed import ParsedDataset
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import Content, detect_format, open_table
from linkage.io.report import ReportBuilder
from linkage.io.tables.schemas import ColumnSchema
from linkage.io.tables.table import ParsedTable

# An image's id is this offset plus the number of its vector, counting from 1.
_IMAGE_ID_OFFSET = 200_000_000
_PARTS_BY_STEM = {"x": "vectors", "datafd": "edges", "dataimageby": "authors"}
_AUTHORS = ColumnSchema({"image": "", "author": ""}, required=("image", "author"))


def find_shared_image_files(files: list[str]) -> dict[str, str]:
    """Return the file of each part, or an empty dictionary if `files` are not in this layout."""
    parts = {
        _PARTS_BY_STEM[stem]: file for file in files if (stem := Path(file).stem.lower()) in _PARTS_BY_STEM
    }
    return parts if {"vectors", "authors"} <= parts.keys() else {}


def parse_shared_images(root: Path, parts: dict[str, str], report: ReportBuilder) -> ParsedDataset:
    """Parse the files in `parts` as one network with an image vector for each shared image."""
    files = {part: InputFile(root / name, name) for part, name in parts.items()}
    indices, authors = _read_authors(files["authors"], report)
    vectors = _read_single_matrix(files["vectors"])
    if len(indices) == vectors.shape[1] != vectors.shape[0] or vectors.shape[0] <= indices.max():
        vectors = vectors.T
    if indices.min() < 0 or indices.max() >= len(vectors):
        message = f"an image's id is not {_IMAGE_ID_OFFSET} plus a number from 1 to {len(vectors):,}."
        raise InputError(message, parts["authors"])
    report.add_note(
        parts["vectors"], f"{len(vectors):,} images of {vectors.shape[1]:,} numbers, counted from 1"
    )
    frame = pl.DataFrame({"author": authors, "vector": vectors[indices].astype(np.float32)})
    frame = frame.cast({"vector": pl.List(pl.Float32)})
    dataset = ParsedDataset("shared images", is_published=True)
    dataset.networks["source"].add_table("vectors", ParsedTable.from_frame(parts["vectors"], frame))
    if "edges" in files:
        dataset.networks["source"].add_table("edges", _read_edges(files["edges"]))
    return dataset


def _read_authors(file: InputFile, report: ReportBuilder) -> tuple[Any, pl.Series]:
    """Return the vector index and the author of each shared image."""
    table = open_table(file).with_defaults({"image": "1", "author": "2"}).read(_AUTHORS)
    report.note_ignored_content(table)
    image_ids = table.frame["image"].cast(pl.Int64, strict=False)
    if row := table.find_row(image_ids.is_null()):
        table.raise_row_error(row, "each line must be imageId,userId.")
    if image_ids.is_empty():
        raise InputError("there are no rows.", file.name)
    return image_ids.to_numpy() - _IMAGE_ID_OFFSET - 1, table.frame["author"]


def _read_single_matrix(file: InputFile) -> Any:
    file_format = detect_format(file)
    values = file_format.read(file).values() if file_format.content == Content.ARRAYS else ()
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    matrices = [array for array in arrays if array.ndim == 2 and array.size > 1 and array.dtype.kind in "iuf"]
    if len(matrices) != 1:
        raise InputError(f"this must hold one dense matrix of numbers, and holds {len(matrices)}.", file.name)
    return matrices[0]


def _read_edges(file: InputFile) -> ParsedTable:
    endpoints = _read_single_matrix(file)
    endpoints = endpoints if endpoints.shape[1] == 2 else endpoints.T
    if endpoints.shape[1] != 2 or not np.array_equal(endpoints, endpoints.round()):
        raise InputError("each row must be two user ids. Convert the file to edges.csv.", file.name)
    frame = pl.DataFrame(endpoints.astype(np.int64), ["from", "to"], orient="row")
    return ParsedTable.from_frame(file.name, frame.cast(pl.String))
