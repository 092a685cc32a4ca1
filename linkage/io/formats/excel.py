"""Read an Excel workbook that has one non-empty sheet."""

import csv
import io
import re
import warnings
import zipfile
from typing import Any

from linkage import limits
from linkage.exceptions import InputError, quote_value
from linkage.io.formats.csv import parse_csv
from linkage.io.formats.input_file import InputFile
from linkage.io.tables.raw import RawTable

MAX_SHEET_ROWS = 1_048_576
# Excel stores 15 significant digits.
_MIN_ROUNDED_NUMBER = 10**15
# openpyxl does not decode Excel's escape sequences. A carriage return before a raw line feed is a line end.
_ESCAPE_SEQUENCE = re.compile(r"(?:\r|_x000D_)\n|_x(000A|000D|005F)_")
_TOO_LARGE_MESSAGE = "the workbook is too large. Save it as CSV."


def read_workbook(file: InputFile) -> RawTable:
    """Read the sheet as CSV text, so that titles and headers are detected in the same way."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.XML_BYTES:
            raise InputError(_TOO_LARGE_MESSAGE, file.name)
    try:
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            values = load_workbook(stream, read_only=True, data_only=True)
            formulas = load_workbook(stream, read_only=True, data_only=False)
            sheets = {
                sheet.title: text
                for sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True)
                if (text := _convert_sheet(sheet, formula_sheet, file.name)).strip()
            }
    except InputError:
        raise
    # openpyxl propagates whatever its parsers raise.
    except Exception:
        raise InputError("the workbook is damaged. Save it again, or as CSV.", file.name) from None
    if len(sheets) > 1:
        names = ", ".join(map(quote_value, sheets))
        raise InputError(f"a workbook must have one non-empty sheet, got {names}.", file.name)
    text = next(iter(sheets.values()), "")
    return parse_csv(text.encode(), file)


def _convert_sheet(sheet: Any, formula_sheet: Any, file: str) -> str:
    """Return `sheet` as CSV. A formula without a cached result, as pandas writes for =1+1, stays text."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    # The dimensions that a sheet declares are often wrong.
    sheet.reset_dimensions()
    formula_sheet.reset_dimensions()
    cell_count = 0
    for row_number, (row, formulas) in enumerate(
        zip(sheet.iter_rows(), formula_sheet.values, strict=True), 1
    ):
        cell_count += len(row)
        if row_number > MAX_SHEET_ROWS or cell_count > limits.SHEET_CELLS or output.tell() > limits.XML_BYTES:
            raise InputError(_TOO_LARGE_MESSAGE, file)
        cells = [
            _format_cell(formula if cell.value is None and cell.data_type == "n" else cell.value)
            for cell, formula in zip(row, formulas, strict=True)
        ]
        writer.writerow(cells if any(cells) else [])
    return output.getvalue()


def _format_cell(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= _MIN_ROUNDED_NUMBER:
        # Scientific notation is rejected as an id, but still parses as a number.
        return f"{value:.16E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None:
        return ""
    return _ESCAPE_SEQUENCE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "\n", str(value))


def escape_cell_text(text: str) -> str:
    """Escape each CR and CRLF in `text`, and any text that looks like one of Excel's escape sequences."""
    pattern = r"\r|(?<=\r)\n|_(?=x[0-9A-Fa-f]{4}[_\r])"
    return re.sub(pattern, lambda match: f"_x{ord(match[0]):04X}_", text)
