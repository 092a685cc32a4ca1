"""Convert the text cells of a table to numbers, lists, choices and times."""

import polars as pl

from linkage.exceptions import quote_value
from linkage.io.tables.table import ParsedTable

_UTC_DATETIME = pl.Datetime("us", "UTC")
_CLOCK_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y")
_TIMESTAMP_FORMATS = (
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M%#z",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%d %H:%M%#z",
    "%a %b %d %H:%M:%S %z %Y",
    "%a, %d %b %Y %H:%M:%S %z",
)
_NUMERIC_DATE = r"^(\d{1,2})[/-](\d{1,2})[/-](\d{4})"
_QUOTED_ITEM = r"""'[^']*'|"[^"]*\""""
# A list of strings as Python or JSON prints it.
_LIST_LITERAL = rf"^\[\s*(u?({_QUOTED_ITEM})\s*,?\s*)*\]$"


def evaluate_in_parallel(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Apply `expression` to `column` in the streaming engine, which alone splits a column among cores."""
    return column.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


def parse_numbers(table: ParsedTable, column: str, *, required: bool = True) -> pl.Series:
    """Return `column` as finite floats. An empty cell is an error if `required`."""
    text = table.frame[column]
    values = evaluate_in_parallel(text, pl.first().cast(pl.Float64, strict=False))
    if values.null_count() > text.null_count():
        values = _replace_decimal_commas(table, column).cast(pl.Float64, strict=False)
    is_invalid = ~values.is_finite().fill_null(False)
    if row := table.find_row(is_invalid if required else is_invalid & text.is_not_null()):
        if row[column] is None:
            table.raise_row_error(row, f"the cell '{column}' is empty.")
        table.raise_row_error(row, f"the {column} {quote_value(row[column])} is not a finite number.")
    return values


def _replace_decimal_commas(table: ParsedTable, column: str) -> pl.Series:
    text = table.frame[column].str.replace("−", "-", literal=True)
    has_comma = text.str.contains(",", literal=True)
    could_be_thousands = text.filter(has_comma).str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+$").all()
    has_point = text.str.contains(".", literal=True).any()
    if (could_be_thousands or has_point) and (row := table.find_row(has_comma)):
        table.raise_row_error(
            row,
            f"the comma in the {column} {quote_value(row[column])} could mark decimals or thousands. "
            "Write the numbers with a decimal point only.",
        )
    return text.str.replace(",", ".", literal=True)


def parse_lists(column: pl.Series) -> pl.Series:
    """Return `column` as lists. A cell is either a|b or a list literal such as ['a', '#b']."""
    cell = pl.first()
    items = cell.str.split("|")
    if column.str.starts_with("[").any():
        unquoted = pl.element().str.replace(r"(?s)^.#?(.*).$", "${1}")
        literal_items = cell.str.extract_all(_QUOTED_ITEM).list.eval(unquoted)
        if column.str.contains(r"^\[[^\[\]|]*\]$").all() and column.str.contains(r",|\[\]").any():
            # Twitter's published archives write [a, b].
            items = cell.str.strip_chars("[]").str.split(",")
        items = pl.when(cell.str.contains(_LIST_LITERAL)).then(literal_items).otherwise(items)
    stripped = items.list.eval(pl.element().str.strip_chars()).list.filter(pl.element() != "")
    return column.to_frame().select(stripped).to_series()


def parse_choices(table: ParsedTable, column: str, choices: dict[str, str]) -> pl.Series:
    """Map each cell of `column` through `choices`, ignoring case. Empty cells stay null."""
    text = table.frame[column]
    values = text.str.to_lowercase().replace_strict(choices, default=None, return_dtype=pl.String)
    if row := table.find_row(values.is_null() & text.is_not_null()):
        allowed = ", ".join(dict.fromkeys(choices.values()))
        table.raise_row_error(row, f"the {column} {quote_value(row[column])} is not one of {allowed}.")
    return values


def parse_times(table: ParsedTable, column: str, date_order: str | None = None) -> pl.Series:
    """Return `column` as times in UTC, which is also the zone of a time without one."""
    text = evaluate_in_parallel(
        table.frame[column], pl.first().str.strip_suffix(" UTC").str.strip_suffix(" GMT")
    )
    times = _parse_unix_times(text)
    times = _fill_times(times, text, [*_TIMESTAMP_FORMATS, *_add_clock_formats(_DATE_FORMATS)])
    if times.null_count() > text.null_count():
        times = _fill_times(times, text, _select_numeric_date_formats(table, column, date_order))
    if row := table.find_row(times.is_null() & text.is_not_null()):
        table.raise_row_error(
            row, f"the {column} {quote_value(row[column])} is not a date. Write it as 2024-03-31 14:05."
        )
    return times


def _add_clock_formats(date_formats: tuple[str, ...]) -> list[str]:
    suffixes = (*(f" {clock}" for clock in _CLOCK_FORMATS), "")
    return [date_format + suffix for date_format in date_formats for suffix in suffixes]


def _fill_times(times: pl.Series, text: pl.Series, time_formats: list[str]) -> pl.Series:
    """Fill the nulls of `times` by parsing `text` with each of `time_formats` in turn."""
    for time_format in time_formats:
        if times.null_count() == text.null_count():
            break
        parsed = evaluate_in_parallel(
            text.set(times.is_not_null(), None),
            pl.first().str.to_datetime(time_format, time_unit="us", time_zone="UTC", strict=False),
        )
        # %Y also accepts a two-digit year, which it would place in the first century.
        times = times.fill_null(parsed.set(~parsed.dt.year().is_between(1000, 9999), None))
    return times


def _parse_unix_times(text: pl.Series) -> pl.Series:
    number = pl.first().cast(pl.Float64, strict=False)
    is_seconds = number.is_between(1e8, 1e10)
    # The range starts in 1979, so that 202403221405 is not read as milliseconds in 1976.
    is_milliseconds = number.is_between(3e11, 1e13)
    microseconds = pl.when(is_seconds).then(number * 1e6).when(is_milliseconds).then(number * 1e3)
    return evaluate_in_parallel(text, microseconds.round().cast(pl.Int64).cast(_UTC_DATETIME))


def _select_numeric_date_formats(table: ParsedTable, column: str, date_order: str | None) -> list[str]:
    """Return the formats for dates such as 01/02/2024, from `date_order` or from a day above 12."""
    first = table.frame[column].str.extract(_NUMERIC_DATE, 1).cast(pl.Int8)
    second = table.frame[column].str.extract(_NUMERIC_DATE, 2).cast(pl.Int8)
    is_day_first = (first > 12).any()
    if date_order:
        is_day_first = date_order == "day-first"
    elif is_day_first == (second > 12).any() and (row := table.find_row(first != second)):
        table.raise_row_error(
            row,
            f"in {quote_value(row[column])} either number could be the month. Write dates as 2024-03-31, "
            "or select the date order (--dates day-first or month-first).",
        )
    dotted_format = "%m.%d.%Y" if date_order == "month-first" else "%d.%m.%Y"
    other_formats = ("%d/%m/%Y", "%d-%m-%Y") if is_day_first else ("%m/%d/%Y", "%m-%d-%Y")
    return _add_clock_formats((dotted_format, *other_formats))
