"""Detect the layout of a dataset's files, and read the dataset."""

import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from linkage.dataset import Dataset
from linkage.exceptions import InputError
from linkage.io.datasets.builder import build_dataset
from linkage.io.datasets.families import SIDE_FILE, detect_family, is_graphsage_copy
from linkage.io.datasets.loose_files import parse_loose_files
from linkage.io.datasets.multiplex import read_layer_labels
from linkage.io.datasets.native import is_native_layout, parse_native_layout
from linkage.io.datasets.parsed import ParsedDataset
from linkage.io.datasets.shared_images import find_shared_image_files, parse_shared_images
from linkage.io.datasets.side_detection import get_requested_source, select_networks
from linkage.io.file_names import get_role_hints
from linkage.io.filesystem import is_documentation_file, list_entries, list_files, skip_wrapper_directories
from linkage.io.formats.input_file import EncodingError, InputFile
from linkage.io.formats.registry import Content, detect_format
from linkage.io.formats.zip import unpacked
from linkage.io.options import PAIR_ROLES, Corrections
from linkage.io.report import ReportBuilder
from linkage.utils.progress import ProgressCallback, ignore_progress, scale_progress

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif", ".svg")
_PARSING_FRACTION = 0.6


def read_dataset(
    path: Path | str,
    progress: ProgressCallback = ignore_progress,
    *,
    profiles_only: bool = False,
    **options: Any,
) -> Dataset:
    """Read a dataset in any supported layout.

    Parameters
    ----------
    path : Path or str
        A directory, a zip or a single file. A zip with images stays extracted while the dataset is in use.
    progress : callable, optional
        Called with the completed fraction and a description of the current step.
    profiles_only : bool, default False
        Whether a network that lists its identities may be returned without its edges, posts and images.
    **options
        The fields of `Corrections`.

    Returns
    -------
    Dataset
        Its `reading` records how the files were parsed, and its `notes` what was left out.

    Raises
    ------
    InputError
        If a file is invalid, or its meaning is ambiguous. The message names the option that resolves it.
    """
    corrections = Corrections(**options)
    report = ReportBuilder()
    parsing_progress = scale_progress(progress, 0, _PARSING_FRACTION)
    with ExitStack() as stack:
        root = find_dataset_root(stack.enter_context(unpacked(Path(path))))
        try:
            if is_native_layout(root):
                parsed = parse_native_layout(root, corrections, report, parsing_progress, profiles_only)
                _apply_side_override(parsed, corrections)
            else:
                parsed = _parse_published_layout(root, corrections, report, parsing_progress)
        except EncodingError as error:
            raise InputError(f"{error} Or select its encoding (--encoding NAME).") from None
        if corrections.count_from is not None and parsed.layout != "matrices":
            raise InputError(
                "Only arrays have a first node number (--count-from). These files' ids are text."
            )
        dataset = build_dataset(parsed, corrections, report, scale_progress(progress, _PARSING_FRACTION, 1))
        if not (dataset.source.images or dataset.target.images):
            return dataset
        return _retain_image_files(dataset, stack.pop_all())


class _ImagePaths(dict[str, Path]):
    """The images of a network. Their files are deleted when no mapping references `owner` any more."""

    owner: object


def _retain_image_files(dataset: Dataset, cleanup: ExitStack) -> Dataset:
    """Return `dataset`, and close `cleanup` when both of its networks' images are garbage collected."""
    owner = _ImagePaths()
    weakref.finalize(owner, cleanup.close)
    networks = {}
    for side, network in dataset.networks.items():
        images = _ImagePaths(network.images)
        images.owner = owner
        networks[side] = replace(network, images=images)
    return replace(dataset, source=networks["source"], target=networks["target"])


def find_dataset_root(directory: Path) -> Path:
    """Return the directory at or below `directory` that contains the dataset's files."""
    root = skip_wrapper_directories(directory)
    subdirectories = [skip_wrapper_directories(path) for path in list_entries(root) if path.is_dir()]
    if not is_native_layout(root) and len(subdirectories) == 1 and is_native_layout(subdirectories[0]):
        return subdirectories[0]
    return root


def list_data_files(root: Path) -> list[str]:
    """Return the relative paths of the files under `root`, except images."""
    paths = (path for path in list_files(root) if path.suffix.lower() not in _IMAGE_SUFFIXES)
    names = (path.relative_to(root).as_posix() for path in paths)
    return [name for name in names if "/images/" not in f"/{name}"]


def _apply_side_override(parsed: ParsedDataset, corrections: Corrections) -> None:
    """Swap the sides of the folder format if `corrections` requests it, or if only target/ exists."""
    names = [network.name for network in parsed.networks.values() if network]
    requested_source = get_requested_source(select_networks(names, corrections), corrections)
    has_only_target = not parsed.networks["source"] and not parsed.list_pair_tables()
    if requested_source not in (None, *names[:1]) or has_only_target:
        parsed.swap_sides()


def _parse_published_layout(
    root: Path, corrections: Corrections, report: ReportBuilder, progress: ProgressCallback
) -> ParsedDataset:
    names = list_data_files(root)
    if parts := find_shared_image_files(names):
        for name in sorted(set(names) - set(parts.values())):
            report.add_note(name, "not read in this layout")
        return parse_shared_images(root, parts, report)
    family = detect_family(names)
    files = {}
    roles = dict(corrections.roles)
    layer_labels: dict[str, str] = {}
    for name in names:
        file = InputFile(root / name, name, corrections.columns, corrections.encoding or family.encoding)
        rule = family.find_rule(name)
        if role := corrections.get_role(name)[1]:
            skip_reason = "skipped, as asked" if role == "skip" else None
        elif len(names) > 1 and is_documentation_file(file.path):
            skip_reason = "not read, since it is no data"
        elif (rule and rule.role == "skip") or is_graphsage_copy(name, names):
            skip_reason = "not read in this layout"
        elif rule and rule.role == SIDE_FILE:
            layer_labels |= read_layer_labels(file) if "layers" in rule.pattern else {}
            continue
        else:
            skip_reason = None
            roles |= {name: rule.role} if rule else {}
        if skip_reason:
            report.add_note(name, skip_reason)
        else:
            files[name] = file
    array_files, text_files = _select_readable_files(files, corrections, report)
    if array_files:
        # Imported lazily, because SciPy is slow to load.
        from linkage.io.datasets.matrices import parse_arrays

        return parse_arrays(array_files, list(text_files.values()), corrections, report)
    corrections.check_role_names(names)
    return parse_loose_files(
        text_files, family, layer_labels, replace(corrections, roles=roles), report, progress
    )


def _select_readable_files(
    files: dict[str, InputFile], corrections: Corrections, report: ReportBuilder
) -> tuple[list[InputFile], dict[str, InputFile]]:
    """Return the array files and the tables of pairs beside them, or else no arrays and all other data."""
    contents = {name: detect_format(file).content for name, file in files.items()}
    arrays = [name for name, content in contents.items() if content == Content.ARRAYS]
    texts = [name for name, content in contents.items() if content in (Content.TABLE, Content.GRAPH)]
    hints = {
        name: {corrections.get_role(name)[1]} - {""} or get_role_hints(name.rpartition("/")[2])
        for name in files
    }
    pair_names = [name for name in files if hints[name] and hints[name] <= set(PAIR_ROLES)]
    has_readable_pairs = any(name in arrays + texts for name in pair_names)
    for name in [name for name in files if name not in arrays + texts]:
        # Published data often has a pickled copy. It is an error only if the dataset needs that file.
        if (not arrays and len(texts) < 2) or (name in pair_names and not has_readable_pairs):
            detect_format(files[name]).read(files[name])
    if not (arrays or texts):
        raise InputError(
            "No dataset was found. It holds source/ and target/, edge lists, graphs or matrices."
        )
    if arrays and len(set(texts) - set(pair_names)) < 2:
        texts = [name for name in texts if name in pair_names]
    else:
        arrays = []
    for name in files:
        if name not in arrays + texts:
            is_pickle = detect_format(files[name]).name == "pickle"
            report.add_note(
                name, "not read, since it is a pickle" if is_pickle else "not read in this layout"
            )
    return [files[name] for name in arrays], {name: files[name] for name in texts}
