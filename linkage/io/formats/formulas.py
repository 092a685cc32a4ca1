"""Prevent a spreadsheet from evaluating the text of an exported CSV file as formulas."""

import re

import polars as pl

# The name of an empty column that marks a file whose leading apostrophes were added by `guard_formulas`.
GUARD_COLUMN = "formulas_guarded"
# Text that already starts with apostrophes gets one more, so that the guard is exactly reversible.
_FORMULA = r"'*\s*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def guard_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` with an apostrophe before each cell and column name that would be a formula."""
    names = _guard_cells(pl.Series(frame.columns))
    # Columns are renamed first, because polars would treat a name such as ^a.*$ as a pattern.
    guarded = pl.DataFrame(
        (_guard_cells(column.alias("cell")) if column.dtype == pl.String else column).alias(name)
        for column, name in zip(frame, names, strict=True)
    )
    if guarded.equals(frame):
        return frame
    return guarded.with_columns(pl.lit(None, pl.String).alias(GUARD_COLUMN))


def unguard_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` without the apostrophes that `guard_formulas` added to its cells."""
    return pl.DataFrame(
        column.alias("cell").str.replace(f"^'({_FORMULA})", "${1}").alias(column.name)
        if column.dtype == pl.String
        else column
        for column in frame
    )


def unguard_text(text: str) -> str:
    """Return `text` without the apostrophe that `guard_formulas` added."""
    return re.sub(f"^'(?={_FORMULA})", "", text)


def _guard_cells(cells: pl.Series) -> pl.Series:
    is_formula = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells) if is_formula.any() else cells
