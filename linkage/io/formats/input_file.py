"""An input file: its decompressed bytes and its decoded text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from linkage import limits
from linkage.exceptions import InputError

_HEAD_SIZE = 4096
_BLOCK_SIZE = 2**16
_GZIP_SIGNATURE = b"\x1f\x8b"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class EncodingError(InputError):
    """A file is not valid text in its encoding."""


def convert_line_ends(text: bytes) -> bytes:
    """Return `text` with each CRLF or CR replaced by LF."""
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@dataclass(frozen=True)
class InputFile:
    """The file at `path`, which messages call `name`."""

    path: Path
    name: str
    # The column overrides, as in Corrections.
    columns: Mapping[str, str] = field(default_factory=dict)
    # The encoding to use if the file is not Unicode text.
    encoding: str | None = None
    # Whether a CSV writer is known to have quoted the cells, so that no quote can be a stray one.
    has_valid_quotes: bool = False

    @cached_property
    def head(self) -> bytes:
        """The first bytes, without a byte-order mark and converted from UTF-16, for matching signatures."""
        head = self._raw_head
        if head.startswith(_UTF16_MARKS):
            return head.decode("utf-16", errors="ignore").encode()
        return head.removeprefix(codecs.BOM_UTF8)

    def is_larger_than(self, byte_count: int) -> bool:
        """Return whether the decompressed content exceeds `byte_count`."""
        with self._open_stream() as stream:
            # Seeking decompresses without buffering, so a small gzip file cannot exhaust the memory.
            stream.seek(byte_count)
            return bool(stream.read(1))

    def read_bytes(self) -> bytes:
        """Return the decompressed content."""
        self._check_size()
        with self._open_stream() as stream:
            return stream.read()

    def read_text(self) -> bytes:
        """Return the text as UTF-8 with LF line ends, which polars parses without another copy."""
        return convert_line_ends(self.read_raw_text())

    def read_raw_text(self) -> bytes:
        """Return the text as UTF-8, with its original line ends."""
        try:
            text = self._decode_content("utf-16" if self._raw_head.startswith(_UTF16_MARKS) else "utf-8-sig")
        except EncodingError:
            if not self.encoding:
                raise
            text = self._decode_content(self.encoding)
        if (offset := text.find(0)) >= 0:
            line = text.count(b"\n", 0, offset) + 1
            raise InputError(
                "this holds a NUL byte, so it is not UTF-8 text. Save it as UTF-8.", self.name, line
            )
        return text

    def _decode_content(self, encoding: str) -> bytes:
        output = io.BytesIO()
        self._check_size()
        with self._open_stream() as stream:
            reader = io.TextIOWrapper(stream, encoding, newline="")  # type: ignore[type-var]
            try:
                while block := reader.read(_BLOCK_SIZE):
                    output.write(block.encode())
            except UnicodeError:
                stream.seek(0)
                text = stream.read().decode(encoding, errors="replace")
                line = text.count("\n", 0, text.find("\N{REPLACEMENT CHARACTER}")) + 1
                label = encoding.removesuffix("-sig").upper()
                raise EncodingError(f"this is not {label} text. Save it as UTF-8.", self.name, line) from None
        return output.getvalue()

    @cached_property
    def _raw_head(self) -> bytes:
        with self._open_stream() as stream:
            return stream.read(_HEAD_SIZE)

    @cached_property
    def _pipe_content(self) -> bytes:
        """The content of a pipe, which can be read only once."""
        return self.path.read_bytes()

    @contextmanager
    def _open_stream(self) -> Iterator[io.BufferedIOBase]:
        try:
            with self.path.open("rb") if self.path.is_file() else io.BytesIO(self._pipe_content) as stream:
                is_compressed = stream.read(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE
                stream.seek(0)
                yield gzip.GzipFile(fileobj=stream) if is_compressed else stream
        except gzip.BadGzipFile, EOFError, zlib.error:
            raise InputError("the gzip file is damaged or truncated.", self.name) from None
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}).", self.name) from None

    def _check_size(self) -> None:
        if self.is_larger_than(limits.TABLE_BYTES):
            max_gigabytes = limits.TABLE_BYTES // limits.GIGABYTE
            raise InputError(f"a table may hold at most {max_gigabytes} GB.", self.name)
