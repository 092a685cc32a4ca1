"""Write zip files whose bytes depend only on their content."""

import shutil
import zipfile
from pathlib import Path
from typing import IO


def write_reproducible_zip(directory: Path, output: Path | IO[bytes]) -> None:
    """Zip the non-hidden files of `directory` into `output`, sorted by name and without timestamps."""
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(directory.rglob("*")):
            relative_path = path.relative_to(directory)
            if path.is_file() and not any(part.startswith(".") for part in relative_path.parts):
                entry = zipfile.ZipInfo(relative_path.as_posix())
                entry.compress_type = archive.compression
                entry.compress_level = archive.compresslevel
                entry.file_size = path.stat().st_size
                with path.open("rb") as stream, archive.open(entry, "w") as member:
                    shutil.copyfileobj(stream, member)
