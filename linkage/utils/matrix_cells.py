"""Convert between a numeric matrix and a column of text cells, one per row.

A dense row is "0.5|0|2". A sparse row lists its non-zero entries as `column:value` and ends with the width:
"1:0.5|3:2 of 3". Columns are numbered from 1, a value of 1 is omitted, and a zero row is null.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from linkage.utils.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_SPARSE_WIDTH = 1_000_000

_ENTRY_PATTERN = r"[1-9][0-9]{0,6}(?::[^|: ]+)?"
_SPARSE_PATTERN = rf"^{_ENTRY_PATTERN}(?:\|{_ENTRY_PATTERN})* of [1-9][0-9]{{0,6}}$"


def format_numbers(numbers: pl.Expr) -> pl.Expr:
    """Return `numbers` as text, with no fractional part for integers."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def format_sparse_cells(matrix: Any) -> pl.Series:
    """Return one sparse cell per row of `matrix`, which is a SciPy sparse array."""
    matrix = matrix.tocsr().sorted_indices().tocoo()
    row_count, width = matrix.shape
    entries = pl.DataFrame({"row": matrix.row, "column": matrix.col + 1, "value": matrix.data.astype(float)})
    value = pl.when(pl.col("value") != 1).then(format_numbers(pl.col("value")))
    rows = entries.group_by("row").agg(
        cell=pl.concat_str("column", value, separator=":", ignore_nulls=True).str.join("|")
    )
    rows = rows.sort("row")
    cells = pl.repeat(None, row_count, dtype=pl.String, eager=True)
    return cells.scatter(rows["row"], rows["cell"] + f" of {width}")


def parse_sparse_cells(cells: pl.Series) -> csr_array | None:
    """Return the matrix of `cells`, or None unless they are sparse cells of one width."""
    from scipy.sparse import csr_array

    if not cells.count() or not cells.str.contains(_SPARSE_PATTERN).all():
        return None
    parts = cells.str.split_exact(" of ", 1).struct.rename_fields(["entry", "width"]).struct.unnest()
    widths = parts["width"].drop_nulls().unique().cast(pl.Int32)
    entries = parts.with_row_index("row").drop_nulls()
    entries = entries.select("row", pl.col("entry").str.split("|")).explode("entry")
    fields = entries["entry"].str.split_exact(":", 1)
    columns = fields.struct[0].cast(pl.Int32) - 1
    values = fields.struct[1].fill_null("1").cast(pl.Float32, strict=False)
    if len(widths) > 1 or widths[0] > MAX_SPARSE_WIDTH or (columns >= widths[0]).any() or values.has_nulls():
        return None
    coordinates = (entries["row"].to_numpy().astype(np.int32), columns.to_numpy())
    return csr_array((values.to_numpy(), coordinates), (len(cells), widths[0]))


def parse_dense_cells(cells: pl.Series) -> Array | None:
    """Return the matrix of `cells`, or None unless they are numeric lists of one length. Null is NaN."""
    lists = cells.str.split("|")
    widths = lists.list.len().drop_nulls().unique()
    if len(widths) != 1:
        return None
    numbers = lists.cast(pl.List(pl.Float32), strict=False)
    if numbers.explode().count() != lists.explode().count():
        return None
    return numbers.list.to_array(widths[0]).to_numpy()
