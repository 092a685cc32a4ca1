"""Archives of installations that released versions stored. An archive is never regenerated.

Each holds `home/`, its `backup/`, and the expected snapshot in `holdings.json`.
"""

import tarfile
from pathlib import Path

ARCHIVES = sorted(Path(__file__).parent.glob("fixtures/format-*.tar.xz"))


def extract_archive(archive_path, output_directory):
    """Extract `archive_path` into `output_directory`, and return that directory."""
    with tarfile.open(archive_path) as archive:
        archive.extractall(output_directory)
    return output_directory


def write_archive(directory, archive_path):
    """Pack the contents of `directory` into the new file `archive_path`."""
    with tarfile.open(archive_path, "x:xz") as archive:
        for path in sorted(directory.iterdir()):
            archive.add(path, path.name)
