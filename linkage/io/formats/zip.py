"""Extract a zip file within the size limits."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from linkage import limits
from linkage.exceptions import InputError
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import Content, detect_format

_MIN_THREADED_SIZE = 2**22
_THREAD_COUNT = 4
_MAX_NAME_BYTES = 255
_MAX_LINK_NAME_LENGTH = 60
_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800


@contextmanager
def unpacked(path: Path, file: str | None = None) -> Iterator[Path]:
    """Provide a directory with the content of a zip, a file or a directory.

    Parameters
    ----------
    path : Path
        A directory, a zip, or any other file.
    file : str, optional
        The name of `path` in messages. It defaults to `path.name`.

    Yields
    ------
    Path
        `path` itself if it is a directory. Otherwise a temporary directory, which is deleted on exit, with
        the zip's members or a link to the file.

    Raises
    ------
    InputError
        If `path` does not exist, or the zip is damaged, encrypted, unsafe or too large.
    """
    if path.is_dir():
        yield path
        return
    if not path.exists():
        raise InputError("there is no such directory or file.", file or str(path))
    file = file or path.name
    with TemporaryDirectory(prefix="linky-") as directory:
        if detect_format(InputFile(path, file)).content == Content.ARCHIVE:
            _extract_archive(path, Path(directory), file)
        else:
            link_name = Path(file).name.lstrip(".")[-_MAX_LINK_NAME_LENGTH:] or "file"
            Path(directory, link_name).symlink_to(path.resolve())
        yield Path(directory)


def _extract_archive(path: Path, directory: Path, file: str) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            for member in members:
                member.filename = _normalize_member_name(member)
            _check_members(members, file)
            large_members = [member for member in members if member.file_size > _MIN_THREADED_SIZE]
            small_members = [member for member in members if member.file_size <= _MIN_THREADED_SIZE]
            for member in large_members:
                (directory / member.filename).parent.mkdir(parents=True, exist_ok=True)
            # zipfile never writes a link, a path outside `directory`, or more than a member's declared size.
            with ThreadPoolExecutor(_THREAD_COUNT) as executor:
                results = executor.map(lambda member: archive.extract(member, directory), large_members)
                archive.extractall(directory, small_members)
                list(results)
    except InputError:
        raise
    except zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError:
        raise InputError("this is not a zip file, or it is damaged.", file) from None
    except NotImplementedError:
        raise InputError(
            "the zip uses an unsupported compression. Zip it again with Deflate.", file
        ) from None
    except FileExistsError, IsADirectoryError, NotADirectoryError:
        raise InputError("the zip holds a file and a directory of the same name.", file) from None
    except OSError as error:
        raise InputError(f"the zip cannot be unpacked ({error.strerror or error}).", file) from None


def _normalize_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        # The zip tools of macOS and Linux write UTF-8 without the flag, which zipfile decodes as cp437.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    # Some Windows tools write backslashes.
    return name.replace("\\", "/")


def _check_members(members: list[zipfile.ZipInfo], file: str) -> None:
    if len(members) > limits.ARCHIVE_FILES:
        raise InputError(
            f"a zip may hold at most {limits.ARCHIVE_FILES:,} files, got {len(members):,}.", file
        )
    if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
        raise InputError(f"a zip may unpack to at most {limits.UNPACKED_BYTES // limits.GIGABYTE} GB.", file)
    names = set()
    for member in members:
        name = member.filename
        parts = name.split("/")
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise InputError("the zip has a password. Zip it again without one.", file)
        if (
            name.startswith("/")
            or ".." in parts
            or max(len(part.encode()) for part in parts) > _MAX_NAME_BYTES
        ):
            raise InputError(f"the path {name[:100]!r} leads outside the zip or is too long.", file)
        if name in names and not member.is_dir():
            raise InputError(f"the zip holds {name!r} twice.", file)
        names.add(name)
