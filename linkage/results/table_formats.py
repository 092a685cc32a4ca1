"""Result tables, and their rendering as Markdown, CSV, LaTeX and HTML."""

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from linkage.io.formats.formulas import guard_formulas

DIGITS = 3


@dataclass(frozen=True)
class Cell:
    """One value of a result table, with its uncertainty and footnote symbols."""

    value: float
    interval: tuple[float, float] | None = None
    # The standard deviation over runs.
    spread: float | None = None
    # Footnote symbols, which are rendered as a superscript and explained in the caption.
    marks: str = ""
    is_lower_bound: bool = False
    digits: int = DIGITS
    # Whether the value is a time or a size, which is never marked as the best.
    is_cost: bool = False
    # Text that is shown instead of the value, such as "failed".
    placeholder: str = ""

    @property
    def is_score(self) -> bool:
        """Whether the cell has a value of which the maximum is the best."""
        return not (self.is_cost or self.placeholder)


@dataclass(frozen=True)
class ResultTable:
    """A captioned table of named rows."""

    caption: str
    # The header of the row names, followed by one header per column of cells.
    column_names: list[str]
    rows: list[tuple[str, list[Cell | None]]] = field(default_factory=list)

    def is_best(self, column: int, cell: Cell | None) -> bool:
        """Return whether `cell` is the maximum of several values in `column`, at the displayed precision."""
        entries = [cells[column] for _, cells in self.rows]
        values = [round(entry.value, DIGITS) for entry in entries if entry and entry.is_score]
        return bool(cell and cell.is_score and len(values) > 1 and round(cell.value, DIGITS) == max(values))

    def render(self, format_name: str) -> str:
        """Return the table as text. `format_name` is "latex", "markdown" or "csv"."""
        return RENDERERS[format_name](self)


@dataclass(frozen=True)
class _MarkupStyle:
    escape: Callable[[str], str]
    bold: str
    superscript: str
    at_least: str
    plus_minus: str
    missing: str

    def format_rows(self, table: ResultTable) -> list[list[str]]:
        """Return the markup of each cell of `table`, starting with the header row."""
        rows = [list(map(self.escape, table.column_names))]
        for name, cells in table.rows:
            texts = [
                self._format_cell(cell, table.is_best(column, cell)) for column, cell in enumerate(cells)
            ]
            rows.append([self.escape(name), *texts])
        return rows

    def _format_cell(self, cell: Cell | None, is_best: bool) -> str:
        if cell is None:
            return self.missing
        if cell.placeholder:
            return self.escape(cell.placeholder)
        text = f"{cell.value:,.{cell.digits}f}"
        if is_best:
            text = self.bold % text
        if cell.is_lower_bound:
            text = self.at_least + text
        if cell.spread is not None:
            text += f" {self.plus_minus} {cell.spread:,.{cell.digits}f}"
        if cell.marks:
            text += self.superscript % self.escape(cell.marks)
        if cell.interval:
            text += f" [{cell.interval[0]:.{DIGITS}f}, {cell.interval[1]:.{DIGITS}f}]"
        return text


def _flatten_text(text: str) -> str:
    return "".join(character for character in " ".join(text.split()) if character.isprintable())


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _flatten_text(text))


def render_markdown(table: ResultTable) -> str:
    """Return `table` as a Markdown table, followed by its caption."""
    style = _MarkupStyle(_escape_markdown, "**%s**", "<sup>%s</sup>", "≥ ", "±", "–")
    header, *body = style.format_rows(table)
    rows = [header, ["---", *["---:"] * (len(header) - 1)], *body]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{_escape_markdown(table.caption)}\n"


def render_html(table: ResultTable) -> str:
    """Return `table` as an HTML table element."""
    style = _MarkupStyle(html.escape, "<strong>%s</strong>", "<sup>%s</sup>", "≥ ", "±", "–")
    header, *body = style.format_rows(table)
    rows = [f"<tr><th>{'</th><th>'.join(header)}</th></tr>"]
    rows += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body]
    return "\n".join([f"<table><caption>{html.escape(table.caption)}</caption>", *rows, "</table>"])


_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    # A bracket or star after \\ would be parsed as its argument, and backticks would form a ligature.
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "≥": r"$\geq$", "±": r"$\pm$",
    "†": r"\dag{}", "‡": r"\ddag{}", "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}",
    "’": "'", "–": "--", "§": r"\S{}",
}  # fmt: skip
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True)
)


def _escape_latex_character(character: str) -> str:
    base, *accents = list(unicodedata.normalize("NFD", character))
    if character in _LATEX_ESCAPES or character.isascii():
        return _LATEX_ESCAPES.get(character, character)
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accents[0]]}{{{base}}}"
    # pdfLaTeX fails on other scripts, so it gets the code point. XeLaTeX and LuaLaTeX get the character.
    return rf"\ifdefined\Umathcode {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def _escape_latex(text: str) -> str:
    characters = unicodedata.normalize("NFC", _flatten_text(text))
    return re.sub("-(?=-)", "-{}", "".join(map(_escape_latex_character, characters)))


def _format_latex_intervals(cells: list[Cell | None]) -> list[str]:
    """Return a separate row for the intervals of `cells`, if any. Inline, they would overflow the page."""
    intervals = [cell.interval if cell else None for cell in cells]
    if not any(intervals):
        return []
    texts = [
        "--".join(f"{bound:.{DIGITS}f}".removeprefix("0") for bound in interval or ())
        for interval in intervals
    ]
    return ["".join(rf" & {{\scriptsize {text}}}" for text in texts) + r" \\"]


def render_latex(table: ResultTable) -> str:
    """Return `table` as a LaTeX table environment that uses booktabs."""
    style = _MarkupStyle(_escape_latex, r"\textbf{%s}", r"\textsuperscript{%s}", r"$\geq$", r"$\pm$", "--")
    value_rows = [
        (name, [cell and replace(cell, interval=None) for cell in cells]) for name, cells in table.rows
    ]
    header, *rows = (" & ".join(row) + r" \\" for row in style.format_rows(replace(table, rows=value_rows)))
    body = [
        line
        for row, (_, cells) in zip(rows, table.rows, strict=True)
        for line in (row, *_format_latex_intervals(cells))
    ]
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape_latex(table.caption)}}}\smallskip",
        rf"\begin{{tabular}}{{{'l' * len(table.column_names)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def render_csv(table: ResultTable) -> str:
    """Return `table` as CSV, with one row per cell and values at full precision."""
    rows = [
        (name, column_name, cell.value, *(cell.interval or (None, None)), cell.spread, cell.marks or None,
         cell.is_lower_bound, table.caption)
        for name, cells in table.rows
        for column_name, cell in zip(table.column_names[1:], cells, strict=True)
        if cell and not cell.placeholder
    ]  # fmt: skip
    schema = {
        **dict.fromkeys(("row", "column"), pl.String),
        **dict.fromkeys(("value", "low", "high", "spread"), pl.Float64),
        "marks": pl.String,
        "lower_bound": pl.Boolean,
        "about": pl.String,
    }
    return guard_formulas(pl.DataFrame(rows, schema, orient="row")).write_csv()


RENDERERS: dict[str, Callable[[ResultTable], str]] = {
    "latex": render_latex,
    "markdown": render_markdown,
    "csv": render_csv,
}
