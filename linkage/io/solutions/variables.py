"""Select the score matrix, or the two embeddings, among a solution's arrays and tables."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl
from scipy import sparse

from linkage.dataset import SIDES
from linkage.exceptions import InputError, quote_value
from linkage.io.file_names import find_first_by_name, split_words
from linkage.io.formats.arrays import Variables, is_matrix
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.registry import Content, detect_format
from linkage.io.options import SolutionOptions, check_choice
from linkage.io.solutions.axes import AxisMapper, convert_id_array
from linkage.io.solutions.embeddings import read_embeddings
from linkage.io.solutions.matrices import compare_embeddings, convert_matrix
from linkage.io.solutions.training import FINGERPRINT_VARIABLE, extract_fingerprint
from linkage.parse_report import FileReport
from linkage.solution import Solution

_DISTANCE_WORDS = {"dist", "dists", "distance", "distances", "cost", "costs"}


def parse_array_files(
    files: list[InputFile], axes: AxisMapper, options: SolutionOptions
) -> tuple[Solution, str]:
    """Return the solution in `files`, which are arrays or tables of embeddings, and its layout."""
    table_files = [file for file in files if detect_format(file).content != Content.ARRAYS]
    embeddings = read_embeddings(table_files, axes.report)
    variables: Variables = {}
    for file in files:
        loaded = (
            {file.name: embeddings[file.name][1]}
            if file.name in embeddings
            else detect_format(file).read(file)
        )
        if len(loaded) == 1 and loaded.keys() & variables.keys():
            raise InputError("another file has the same name. Rename one.", file.name)
        variables |= loaded
    return parse_variables(variables, axes, options, {name: ids for name, (ids, _) in embeddings.items()})


def parse_variables(
    variables: Variables, axes: AxisMapper, options: SolutionOptions, row_ids: Mapping[str, pl.Series]
) -> tuple[Solution, str]:
    """Return the solution in `variables` and its layout. `row_ids` has the ids of those that were tables."""
    id_names = {side: name for side in SIDES if (name := f"{side}_ids") in variables}
    axes = replace(
        axes, listed_ids={side: convert_id_array(variables[name], name) for side, name in id_names.items()}
    )
    names = [
        name
        for name, value in variables.items()
        if is_matrix(value) and value.shape != (1, 1) and name not in id_names.values()
    ]
    check_choice(options.variable, (None, *names), "variable")
    if _are_embeddings(names, variables, axes, is_declared=bool(row_ids) or sorted(names) == list(SIDES)):
        names = _order_embeddings(names, variables, row_ids, axes, options)
        listed_ids = {side: row_ids[name] for side, name in zip(SIDES, names, strict=True) if name in row_ids}
        axes = replace(axes, listed_ids=axes.listed_ids | listed_ids)
        solution = compare_embeddings(variables[names[0]], variables[names[1]], axes, options)
        roles = {name: f"{side}/embeddings" for name, side in zip(names, SIDES, strict=True)}
        layout = "two embeddings"
    elif not row_ids and (options.variable or len(names) == 1):
        name = options.variable or names[0]
        if _DISTANCE_WORDS.intersection(split_words(name)) and not (options.lower_is_better or options.cells):
            raise InputError(
                f"the name {quote_value(name)} suggests distances. Select whether lower values are better "
                "(--lower-is-better) or the cells are scores (--cells scores).",
                axes.file,
            )
        solution = convert_matrix(variables[name], axes, options)
        roles = {name: "scores"}
        layout = "a score matrix"
    else:
        raise InputError(
            "expected one score matrix, or two embeddings of one width, got: "
            f"{', '.join(map(quote_value, names[:10])) or 'none'}. Select the matrix's variable (--variable "
            "NAME).",
            axes.file,
        )
    axes.report.files += [FileReport(name, role, variables[name].shape[0]) for name, role in roles.items()]
    for name in sorted(variables.keys() - {*roles, *id_names.values(), FINGERPRINT_VARIABLE}):
        axes.report.add_note(name, "not read")
    return replace(solution, training=extract_fingerprint(variables)), layout


def _are_embeddings(names: list[str], variables: Variables, axes: AxisMapper, *, is_declared: bool) -> bool:
    """Return whether `names` are two dense matrices of one width, which is not the size of a network."""
    if len(names) != 2 or any(sparse.issparse(variables[name]) for name in names):
        return False
    widths = {variables[name].shape[1] for name in names}
    return len(widths) == 1 and (is_declared or widths.isdisjoint(map(axes.get_axis_length, SIDES)))


def _order_embeddings(
    names: list[str],
    variables: Variables,
    row_ids: Mapping[str, pl.Series],
    axes: AxisMapper,
    options: SolutionOptions,
) -> list[str]:
    """Return `names` with the source's embedding first."""

    def fits_side(name: str, side: str) -> bool:
        if name in row_ids:
            return bool(row_ids[name].is_in(axes.ids[side].implode()).all())
        return bool(variables[name].shape[0] == axes.get_axis_length(side))

    fitting = [order[0] for order in (names, names[::-1]) if all(map(fits_side, order, SIDES, strict=True))]
    if not (first := options.variable or (fitting[0] if len(fitting) == 1 else find_first_by_name(names))):
        raise InputError(
            f"either {quote_value(names[0])} or {quote_value(names[1])} could be the source's. Call them "
            "source and target, or select the source's variable (--variable NAME).",
            axes.file,
        )
    return sorted(names, key=lambda name: name != first)
