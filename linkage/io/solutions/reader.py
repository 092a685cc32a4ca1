"""Read a solution from a file, a directory, or an object in memory."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from linkage.dataset import SIDES, Dataset
from linkage.exceptions import InputError
from linkage.io.datasets.builder import get_ids
from linkage.io.datasets.in_memory import wrap_object
from linkage.io.filesystem import is_documentation_file, list_files, skip_wrapper_directories
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import Content, detect_format, open_table
from linkage.io.formats.zip import unpacked
from linkage.io.ids import PAIR_SIDES, ErasedIdFinder, IdsBySide, drop_erased_rows, find_no_erased_ids
from linkage.io.options import SolutionOptions
from linkage.io.report import ReportBuilder
from linkage.io.solutions.axes import AxisMapper
from linkage.io.solutions.training import SIDECAR_SUFFIX, read_sidecar, read_training_record
from linkage.io.solutions.validation import validate_solution
from linkage.io.tables import schemas
from linkage.io.tables.raw import RawTable
from linkage.parse_report import ParseReport
from linkage.solution import Solution

# Two embeddings and two arrays of ids.
_MAX_FILES = 4


def read_solution(path: Path | str, dataset: Dataset, **options: Any) -> Solution:
    """Read a solution, and validate it against `dataset`.

    Parameters
    ----------
    path : Path or str
        A table, a score matrix, or a file, zip or directory with two embeddings. Its training record is read
        from PATH.training.json, from such a file in the zip, or from the array `training_fingerprint`.
    dataset : Dataset
        The dataset whose ids the solution uses.
    **options
        lower_is_better : bool
            Whether the scores are distances.
        columns : mapping of str to str
            The name or number of a table's `source`, `target`, `score`, `distance` or `rank` column.
        order : {"ids", "ids-from-1", "dataset"}
            How array indices map to ids, unless the file has `source_ids` and `target_ids`.
        rows : {"source", "target"}
            The side of a matrix's rows.
        cells : {"scores", "ranks", "indices"}
            What a matrix contains.
        variable : str
            The matrix among several variables, or the source's embedding.
        similarity : {"cosine", "dot", "euclidean"}
            How embeddings are compared.

    Returns
    -------
    Solution

    Raises
    ------
    InputError
        If the file is invalid or ambiguous, or contains an unknown id.
    """
    solution = parse_solution_file(
        Path(path), str(path), get_ids(dataset.networks), SolutionOptions(**options)
    )
    return replace(solution, training=read_sidecar(Path(path)) or solution.training)


def parse_solution_file(
    path: Path,
    file: str,
    ids: IdsBySide,
    options: SolutionOptions,
    find_erased: ErasedIdFinder = find_no_erased_ids,
) -> Solution:
    """Read the solution at `path`, which messages call `file`, leaving out erased identities."""
    axes = _create_axis_mapper(file, ids, options, find_erased)
    input_file = InputFile(path, file, options.columns)
    if not path.is_dir() and detect_format(input_file).content not in (Content.ARCHIVE, Content.ARRAYS):
        return _parse_table(open_table(input_file), axes, options)
    with unpacked(path, file) as directory:
        root = skip_wrapper_directories(directory)
        paths = list_files(root)
        sidecar_paths = [member for member in paths if member.name.endswith(SIDECAR_SUFFIX)]
        if len(sidecar_paths) > 1:
            raise InputError(f"a solution has one training record, got {len(sidecar_paths)}.", file)
        solution = _parse_members(
            root, [member for member in paths if member not in sidecar_paths], axes, options
        )
        return (
            replace(solution, training=read_training_record(sidecar_paths[0])) if sidecar_paths else solution
        )


def _parse_members(root: Path, paths: list[Path], axes: AxisMapper, options: SolutionOptions) -> Solution:
    """Read the solution in the files `paths` of the directory `root`."""
    paths = [member for member in paths if len(paths) == 1 or not is_documentation_file(member)]
    if not 0 < len(paths) <= _MAX_FILES:
        raise InputError("a solution is one table, one score matrix, or two embeddings.", axes.file)
    files = [InputFile(member, member.relative_to(root).as_posix()) for member in paths]
    if len(files) == 1 and detect_format(files[0]).content != Content.ARRAYS:
        return _parse_table(open_table(replace(files[0], columns=options.columns)), axes, options)
    # Imported lazily, because SciPy is slow to load.
    from linkage.io.solutions.variables import parse_array_files

    return _attach_report(*parse_array_files(files, axes, options), axes.report)


def solution_from(given: Any, dataset: Dataset, **options: Any) -> Solution:
    """Build a solution from an object in memory, and validate it against `dataset`.

    Parameters
    ----------
    given : data frame, matrix, or tuple
        A table of candidates, a dense or sparse score matrix, or the source's and the target's embeddings.
    dataset : Dataset
        The dataset whose ids the solution uses.
    **options
        The options of `read_solution`.

    Returns
    -------
    Solution

    Raises
    ------
    InputError
        If the object is invalid or ambiguous, or contains an unknown id.
    """
    from scipy import sparse

    from linkage.io.solutions.variables import parse_variables

    solution_options = SolutionOptions(**options)
    axes = _create_axis_mapper(
        "the solution", get_ids(dataset.networks), solution_options, find_no_erased_ids
    )
    if hasattr(given, "columns"):
        return _parse_table(wrap_object(given, axes.file, solution_options.columns), axes, solution_options)
    arrays = dict(zip(SIDES, given, strict=True)) if isinstance(given, tuple) else {"scores": given}
    variables = {
        name: sparse.coo_array(array.tocsr()) if sparse.issparse(array) else np.asarray(array)
        for name, array in arrays.items()
    }
    return _attach_report(*parse_variables(variables, axes, solution_options, {}), axes.report)


def _create_axis_mapper(
    file: str, ids: IdsBySide, options: SolutionOptions, find_erased: ErasedIdFinder
) -> AxisMapper:
    if ids["target"].is_empty():
        raise InputError("The dataset has only one network, so there is nothing to link.")
    return AxisMapper(file, ids, options.order, find_erased)


def _parse_table(raw: RawTable, axes: AxisMapper, options: SolutionOptions) -> Solution:
    is_unlabelled = not raw.has_header and len(raw.column_names) == 3 and not raw.overrides
    if is_unlabelled and schemas.match_all(r"\d+(\.0*)?")([row[2] for row in raw.sample]):
        raw.raise_column_error(
            "the file has no header, and its third column could be a rank or a score. Add a header such as "
            "source,target,rank, or select the column (--column rank=3, or score=3)."
        )
    table = raw.read(schemas.SOLUTION)
    axes.report.add_table(table, "solution")
    axes.report.check_column_overrides(options.columns)
    remaining = drop_erased_rows(table, PAIR_SIDES, axes.ids, axes.find_erased, axes.report)
    is_complete = remaining.frame.height == table.frame.height
    solution = validate_solution(
        remaining, axes.ids, lower_is_better=options.lower_is_better, is_complete=is_complete
    )
    return _attach_report(solution, "a table", axes.report)


def _attach_report(solution: Solution, layout: str, report: ReportBuilder) -> Solution:
    return replace(solution, notes=tuple(report.notes), reading=ParseReport(layout, tuple(report.files)))
