"""The file formats that Linky recognizes. To add one, add an entry to FORMATS."""

import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import polars as pl

from linkage.exceptions import InputError
from linkage.io.formats import arrays, csv, edge_lists, excel, frames, graphs, json, unsupported, writers
from linkage.io.formats.formulas import GUARD_COLUMN, unguard_formulas, unguard_text
from linkage.io.formats.input_file import InputFile
from linkage.io.tables.raw import RawTable, select_overrides
from linkage.io.tables.table import ParsedTable


class Content(Enum):
    """What a format's reader returns: a RawTable, a networkx graph, or arrays by name."""

    TABLE = "a table"
    GRAPH = "a graph"
    ARRAYS = "arrays"
    ARCHIVE = "a zip"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class FileFormat:
    name: str
    content: Content
    # Tests a file's content, or its name if the format has no signature.
    detect: Callable[[InputFile], object]
    read: Callable[[InputFile], Any]
    # The suffixes of a table of this format in the folder format.
    suffixes: tuple[str, ...] = ()
    write: writers.TableWriter | None = None
    # Whether `write` can represent every table of a dataset.
    writes_datasets: bool = True


def _match_signature(pattern: bytes, *suffixes: str) -> Callable[[InputFile], object]:
    """Return a test for files that start with `pattern`, or whose name has one of `suffixes`."""
    signature = re.compile(pattern)
    return lambda file: signature.match(file.head) or file.name.lower().endswith(suffixes)


def _match_zip_members(test_names: Callable[[list[str]], object]) -> Callable[[InputFile], object]:
    """Return a test for zip files whose member names satisfy `test_names`."""

    def test_file(file: InputFile) -> object:
        if not file.head.startswith(b"PK\x03\x04") or not file.path.is_file():
            return False
        try:
            with zipfile.ZipFile(file.path) as archive:
                return test_names(archive.namelist())
        except zipfile.BadZipFile, ValueError, NotImplementedError, OSError:
            return False

    return test_file


def _make_rejecting_reader(message: str) -> Callable[[InputFile], Any]:
    def reject_file(file: InputFile) -> Any:
        raise InputError(message, file.name)

    return reject_file


def _define_unsupported(name: str, detect: Callable[[InputFile], object], message: str) -> FileFormat:
    return FileFormat(name, Content.UNSUPPORTED, detect, _make_rejecting_reader(message))


_NEVER = rb"(?!)"
_COMMENTS = rb"(?:\s|[#%].*\n)*+"
# Binary protocols, then the text protocol.
_PICKLE = rb"\x80[\x02-\x05]|\([dl]p\d+\r?\n|c[\w.]+\r?\n\w+\r?\np\d+\r?\n"
# Legacy and OpenDocument workbooks, then bzip2, xz, 7-Zip, RAR, Zstandard and tar.
_OTHER_ARCHIVE = (
    rb"(?s)\xd0\xcf\x11\xe0|PK.{28}mimetypeapplication/vnd\.oasis"
    rb"|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar(  )?\x00"
)
# A top-level key of node-link data, after any scalars and flat objects.
_NODE_LINK = (
    rb"\s*\{(?:[^{}\[\]]|\{[^{}]*\})*?"
    rb'"(multigraph"|graph"\s*:\s*\[\s*[\[\]]|nodes"\s*:\s*\[|(links|edges)"\s*:\s*\[\s*\{[^{}]*"target")'
)

# The first format whose `detect` accepts a file is used.
FORMATS = (
    _define_unsupported(
        "pickle",
        _match_signature(_PICKLE, ".pkl", ".pickle", ".gpickle", ".pt", ".pth", ".joblib"),
        unsupported.PICKLE_MESSAGE,
    ),
    _define_unsupported(
        "pickle",
        _match_zip_members(lambda names: {"data.pkl", "version"} <= {name.split("/")[-1] for name in names}),
        unsupported.PICKLE_MESSAGE,
    ),
    _define_unsupported(
        "archive", _match_signature(_OTHER_ARCHIVE, ".tar.gz", ".tgz"), unsupported.ARCHIVE_MESSAGE
    ),
    _define_unsupported(
        "javascript", _match_signature(rb"\s*(window\.|var )[\w.]+\s*="), unsupported.JAVASCRIPT_MESSAGE
    ),
    FileFormat("npy", Content.ARRAYS, _match_signature(rb"\x93NUMPY"), arrays.read_npy),
    FileFormat(
        "npz",
        Content.ARRAYS,
        _match_zip_members(lambda names: all(name.endswith(".npy") and "/" not in name for name in names)),
        arrays.read_npz,
    ),
    FileFormat("mat", Content.ARRAYS, _match_signature(rb"MATLAB 5\.\d MAT"), arrays.read_mat),
    FileFormat("hdf5", Content.ARRAYS, _match_signature(rb"MATLAB \d\.\d MAT|\x89HDF"), arrays.read_hdf5),
    FileFormat("mtx", Content.ARRAYS, _match_signature(rb"%%?MatrixMarket\s"), arrays.read_matrix_market),
    FileFormat(
        "xlsx",
        Content.TABLE,
        _match_zip_members(lambda names: "xl/workbook.xml" in names),
        excel.read_workbook,
        suffixes=(".xlsx",),
        write=writers.write_workbook,
    ),
    FileFormat(
        "zip",
        Content.ARCHIVE,
        _match_signature(rb"PK\x03\x04|PK\x05\x06", ".zip"),
        _make_rejecting_reader("a zip inside a zip or a directory is not read. Unpack it."),
    ),
    FileFormat(
        "parquet",
        Content.TABLE,
        _match_signature(rb"PAR1"),
        frames.read_parquet,
        suffixes=(".parquet",),
        write=pl.DataFrame.write_parquet,
    ),
    FileFormat("gexf", Content.GRAPH, _match_signature(rb"(?s)\s*(<.*)?<(\w+:)?gexf\b"), graphs.read_gexf),
    FileFormat(
        "graphml", Content.GRAPH, _match_signature(rb"(?s)\s*(<.*)?<(\w+:)?graphml\b"), graphs.read_graphml
    ),
    _define_unsupported(
        "xml", _match_signature(rb"(?i)\s*<(\?xml|!doctype|html)"), unsupported.MARKUP_MESSAGE
    ),
    FileFormat(
        "gml",
        Content.GRAPH,
        _match_signature(_COMMENTS + rb"((Creator|Version)\s.*\s+)*graph\s*\["),
        graphs.read_gml,
    ),
    FileFormat(
        "pajek", Content.GRAPH, _match_signature(_COMMENTS + rb"\*(?i:network|vertices)\b"), graphs.read_pajek
    ),
    FileFormat("node-link", Content.GRAPH, _match_signature(_NODE_LINK), graphs.read_node_link),
    FileFormat(
        "adjlist",
        Content.GRAPH,
        _match_signature(_NEVER, ".adjlist", ".adjlist.gz"),
        graphs.read_adjacency_list,
    ),
    FileFormat(
        "jsonl",
        Content.TABLE,
        _match_signature(rb"\s*(\[\s*)?\{"),
        json.read_json_records,
        suffixes=(".jsonl", ".ndjson"),
    ),
    FileFormat("json-rows", Content.TABLE, _match_signature(rb"\s*\[\s*\["), json.read_json_rows),
    FileFormat("snap", Content.TABLE, _match_signature(rb"# (Und|D)irected graph"), edge_lists.read_snap),
    FileFormat("konect", Content.TABLE, _match_signature(rb"% ?(sym|asym|bip)\s"), edge_lists.read_konect),
    FileFormat(
        "edgelist",
        Content.TABLE,
        _match_signature(_COMMENTS + rb"[^\s,]+[ \t,][^\s,]+[ \t,]\{(\}|')"),
        edge_lists.read_networkx_edge_list,
    ),
    FileFormat(
        "csv",
        Content.TABLE,
        lambda file: True,
        csv.read_csv,
        suffixes=(".csv", ".tsv", ".txt"),
        write=writers.write_guarded_csv,
    ),
    # TREC's files are read as delimited text.
    FileFormat(
        "trec",
        Content.TABLE,
        lambda file: False,
        csv.read_csv,
        write=writers.write_trec,
        writes_datasets=False,
    ),
)

_WRITABLE = sorted(FORMATS, key=lambda file_format: (not file_format.writes_datasets, file_format.name))
WRITERS = {file_format.name: file_format.write for file_format in _WRITABLE if file_format.write}
DATASET_FORMATS = tuple(
    file_format.name for file_format in _WRITABLE if file_format.write and file_format.writes_datasets
)
TABLE_SUFFIXES = tuple(suffix for file_format in FORMATS for suffix in file_format.suffixes)


def detect_format(file: InputFile) -> FileFormat:
    """Return the format of `file`."""
    return next(file_format for file_format in FORMATS if file_format.detect(file))


def open_table(file: InputFile) -> RawTable:
    """Read the header and first rows of `file`. Raise InputError if it is not a table."""
    file_format = detect_format(file)
    if file_format.content not in (Content.TABLE, Content.UNSUPPORTED):
        names = ", ".join(sorted(TABLE_SUFFIXES))
        raise InputError(
            f"this is not a table but {file_format.content.value}. Save it as one of: {names}.", file.name
        )
    table = replace(file_format.read(file), overrides=select_overrides(file.columns, file.name))
    return _remove_formula_guards(table) if GUARD_COLUMN in table.column_names else table


def _remove_formula_guards(table: RawTable) -> RawTable:
    def load_columns(names: Mapping[int, str]) -> ParsedTable:
        parsed = table.load_columns(names)
        return replace(parsed, frame=unguard_formulas(parsed.frame))

    names = ["" if name == GUARD_COLUMN else unguard_text(name) for name in table.column_names]
    return replace(table, column_names=names, load_columns=load_columns)
