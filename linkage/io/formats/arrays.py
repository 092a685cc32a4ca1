"""Read the numeric variables of NumPy, MATLAB, HDF5 and Matrix Market files. Nothing is ever unpickled."""

import io
import math
import re
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from linkage.exceptions import InputError
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.sizes import check_array_size, check_matrix_shape
from linkage.io.formats.unsupported import PICKLE_MESSAGE

# By name: a NumPy array, a sparse COO array, or None for a variable that is not numeric.
# SciPy and h5py are imported lazily, because they are slow to load.
Variables = dict[str, Any]
ArrayReader = Callable[[InputFile], Variables]

_MATLAB_CLASSES = {"double", "single", "sparse", "logical", "char"}
_MATLAB_CLASSES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_MATRIX_MARKET_ENTRY_BYTES = 16


def is_one_based(file: InputFile) -> bool:
    """Return whether `file` is Matrix Market or was written by MATLAB. SciPy's header has no comma."""
    return bool(re.match(rb"MATLAB \d\.\d MAT-file, Platform: (?!CPython)|%+MatrixMarket", file.head))


def is_matrix(value: Any) -> bool:
    """Return whether a variable's `value` is a non-empty, two-dimensional array of numbers."""
    return value is not None and value.ndim == 2 and value.dtype.kind in "biuf" and min(value.shape) > 0


def _wrap_errors(read: ArrayReader) -> ArrayReader:
    """Make a reader convert whatever its library raises to InputError."""

    @wraps(read)
    def read_arrays(file: InputFile) -> Variables:
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(file)
        except InputError, MemoryError:
            raise
        except Exception:
            raise InputError("the file is damaged or truncated.", file.name) from None

    return read_arrays


def _get_variable_name(file: InputFile) -> str:
    return Path(file.name.removesuffix(".gz")).stem


def _convert_to_coo(matrix: Any, file: InputFile) -> Any:
    from scipy import sparse

    check_matrix_shape(matrix.shape, file.name)
    if hasattr(matrix, "check_format"):
        # SciPy's compiled code does not check the indices.
        matrix.check_format(full_check=True)
    matrix = sparse.coo_array(matrix)
    matrix.sum_duplicates()
    return matrix


def _read_npy_stream(stream: IO[bytes], file: InputFile) -> Any:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(PICKLE_MESSAGE, file.name)
    check_array_size(math.prod(shape) * max(dtype.itemsize, 1), file)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


@_wrap_errors
def read_npy(file: InputFile) -> Variables:
    with file.path.open("rb") as stream:
        return {_get_variable_name(file): _read_npy_stream(stream, file)}


@_wrap_errors
def read_npz(file: InputFile) -> Variables:
    from scipy import sparse

    variables = {}
    with zipfile.ZipFile(file.path) as archive:
        check_array_size(sum(member.file_size for member in archive.infolist()), file)
        for name in archive.namelist():
            with archive.open(name) as member:
                variables[name.removesuffix(".npy")] = _read_npy_stream(member, file)
    if {"format", "shape", "data"} <= variables.keys():
        return {_get_variable_name(file): _convert_to_coo(sparse.load_npz(file.path), file)}
    return variables


@_wrap_errors
def read_matrix_market(file: InputFile) -> Variables:
    from scipy.io import mminfo, mmread

    # The Network Repository writes the banner with a single percent sign.
    text = b"%%" + file.read_text().lstrip(b"%")
    *shape, entry_count = mminfo(io.BytesIO(text))[:3]
    check_matrix_shape(tuple(shape), file.name)
    check_array_size(entry_count * _MATRIX_MARKET_ENTRY_BYTES, file)
    # Duplicate entries are retained, so that a solution can reject them.
    return {_get_variable_name(file): mmread(io.BytesIO(text), spmatrix=False)}


@_wrap_errors
def read_mat(file: InputFile) -> Variables:
    """Read a MATLAB file of version 5 to 7 in a subprocess, because a damaged one can crash SciPy."""
    declarations = _list_mat_variables(file)
    numeric = {name: shape for name, shape, matlab_class in declarations if matlab_class in _MATLAB_CLASSES}
    sparse_names = {name for name, _, matlab_class in declarations if matlab_class in ("sparse", "logical")}
    check_array_size(sum(math.prod(numeric[name]) for name in numeric.keys() - sparse_names), file)
    variables: Variables = dict.fromkeys(name for name, _, _ in declarations)
    with TemporaryDirectory(prefix="linky-") as directory:
        script = Path(__file__).with_name("_mat_subprocess.py")
        command = [sys.executable, "-P", str(script), directory, *numeric]
        subprocess.run(command, input=file.path.read_bytes(), capture_output=True, check=True)
        for index, name in enumerate(numeric):
            output = InputFile(Path(directory, str(index)), file.name)
            read_output = read_npz if output.head.startswith(b"PK") else read_npy
            (variables[name],) = read_output(output).values()
    return variables


def _list_mat_variables(file: InputFile) -> list[tuple[str, tuple[int, ...], str]]:
    """Return the name, shape and class of each variable, without reading its data."""
    from scipy.io.matlab import varmats_from_mat, whosmat

    declarations = []
    with file.path.open("rb") as stream:
        for name, content in varmats_from_mat(stream):
            try:
                declarations += whosmat(content)
            except TypeError:
                # An object, such as a MATLAB string or table, has no shape.
                declarations.append((name, (), "object"))
    return [declaration for declaration in declarations if re.fullmatch(r"(?!__)[^\0]+", declaration[0])]


@_wrap_errors
def read_hdf5(file: InputFile) -> Variables:
    """Read an HDF5 file. MATLAB's version 7.3 is HDF5 with each array transposed."""
    import h5py
    from scipy import sparse

    byte_counts: list[int] = []

    def get_member(group: Any, name: str) -> Any:
        # Links and external storage could refer to any file on this host.
        member = group[name] if isinstance(group.get(name, getlink=True), h5py.HardLink) else None
        return None if isinstance(member, h5py.Dataset) and (member.external or member.is_virtual) else member

    def read_dense(member: Any) -> Any:
        if not isinstance(member, h5py.Dataset) or member.dtype.kind not in "biuf":
            return None
        byte_counts.append(member.nbytes)
        check_array_size(sum(byte_counts), file)
        array = np.asarray(member[()])
        return array.T if file.head.startswith(b"MATLAB") else array

    def read_variable(member: Any) -> Any:
        if member is None or "MATLAB_empty" in member.attrs or "MATLAB_object_decode" in member.attrs:
            return None
        if member.attrs.get("MATLAB_class") == b"char":
            return None
        if "MATLAB_sparse" not in member.attrs:
            return read_dense(member)
        values, rows, offsets = (read_dense(get_member(member, name)) for name in ("data", "ir", "jc"))
        shape = (int(member.attrs["MATLAB_sparse"]), len(offsets) - 1)
        matrix = sparse.csc_array(shape if values is None else (values, rows, offsets), shape=shape)
        return _convert_to_coo(matrix, file)

    with file.path.open("rb") as stream, h5py.File(stream, "r") as root:
        return {name: read_variable(get_member(root, name)) for name in root if not name.startswith("#")}
