"""SHA-256 checksums of data, files and code, which identify the inputs of a run."""

import hashlib
import json
import platform
import shutil
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import polars as pl

from linkage.dataset import Dataset

_LIBRARIES = ("linky", "numpy", "scipy", "polars", "numba", "scikit-learn", "rapidfuzz", "pillow")
_BATCH_SIZE = 500_000


def hash_values(*values: Any) -> str:
    """Return the checksum of JSON `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def hash_path(path: Path) -> str | None:
    """Return the checksum of a file or of a directory's files, or None if `path` is neither."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        return hash_values([(str(file.relative_to(path)), hash_path(file)) for file in files])
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_frames(frames: Iterable[pl.DataFrame]) -> str:
    """Return the checksum of the columns and rows of `frames`, in order."""
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(json.dumps([frame.columns, frame.height]).encode())
        for batch in frame.iter_slices(_BATCH_SIZE):
            has_lists = any(dtype.is_nested() for dtype in batch.dtypes)
            digest.update((batch.write_ndjson() if has_lists else batch.write_csv()).encode())
    return digest.hexdigest()


def hash_dataset(dataset: Dataset) -> str:
    """Return the checksum of the networks and the true pairs of `dataset`."""
    networks = dataset.networks.values()
    tables = ("identities", "edges", "posts", "vectors")
    return hash_values(
        hash_frames(getattr(network, table) for network in networks for table in tables),
        hash_frames([dataset.get_known_truth()]),
        [{name: hash_path(path) for name, path in network.images.items()} for network in networks],
        [network.profile_urls for network in networks],
    )


def hash_script(path: Path, root: Path | None = None) -> str:
    """Return the checksum of a Python file, and of the modules it imports from its directory or `root`."""
    finder = ModuleFinder([str(directory) for directory in (path.parent, root) if directory])
    try:
        finder.run_script(str(path))
    except SyntaxError, ImportError, AttributeError:
        # The finder fails on a namespace package, and on the syntax of another Python version.
        paths = sorted(path.parent.rglob("*.py"))
    else:
        files = [getattr(module, "__file__", None) for module in finder.modules.values()]
        paths = [Path(file) for file in files if file]
    return hash_values([hash_path(module_path) for module_path in paths])


def find_program(name: str, root: Path) -> Path | None:
    """Return the executable that `name` runs in the working directory `root`, if there is one."""
    path = shutil.which(root / name if "/" in name else name)
    return Path(path) if path else None


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and the numerical libraries, and the checksum of `linkage`'s code."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return {
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "linkage source": hash_values([hash_path(path) for path in sources]),
    }
