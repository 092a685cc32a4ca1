"""Check the sizes that a file declares, before any memory is allocated for them."""

from linkage import limits
from linkage.exceptions import InputError
from linkage.io.formats.input_file import InputFile


def check_array_size(byte_count: int, file: InputFile) -> None:
    """Raise InputError if `file` declares more array bytes than the limit, or than it could contain."""
    if byte_count > limits.ARRAY_BYTES:
        message = f"arrays may hold at most {limits.ARRAY_BYTES // limits.GIGABYTE} GB"
        raise InputError(f"{message}, got {byte_count:,} bytes.", file.name)
    file_size = file.path.stat().st_size
    if byte_count > max(limits.ARRAY_EXPANSION * file_size, limits.GIGABYTE // 16):
        raise InputError(
            f"arrays may be at most {limits.ARRAY_EXPANSION:,} times as large as their file, but this file "
            f"of {file_size:,} bytes declares {byte_count:,}. Save a sparse matrix or an edge list.",
            file.name,
        )


def check_matrix_shape(shape: tuple[int, ...], file: str) -> None:
    """Raise InputError if a dimension of `shape` exceeds the limit."""
    if max(shape) > limits.MATRIX_SIDE:
        message = f"a matrix may have at most {limits.MATRIX_SIDE:,} rows or columns, got {max(shape):,}."
        raise InputError(message, file)


def check_node_count(node_count: int, described_count: int, file: str) -> None:
    """Raise InputError if a numbering implies too many nodes, of which `described_count` at most occur."""
    hint = "Save an edge list as text, in which numbers are ids."
    if node_count > limits.MATRIX_SIDE:
        raise InputError(
            f"nodes may be numbered up to {limits.MATRIX_SIDE:,}, got {node_count:,}. {hint}", file
        )
    if node_count - described_count > limits.IMPLIED_NODES:
        raise InputError(
            f"a network may have at most {limits.IMPLIED_NODES:,} nodes without an edge or attribute, but "
            f"this one numbers its nodes up to {node_count:,}. {hint}",
            file,
        )
