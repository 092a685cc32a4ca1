"""Render the static HTML page that shows all of an experiment's plots and tables."""

from collections.abc import Iterable, Mapping
from html import escape

from linkage.results.table_formats import ResultTable, render_html

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Experiment results</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330;
  max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5d9e0; }
h3 a { font-size: 0.8em; font-weight: normal; margin-left: 0.5em; }
img { zoom: 1.4; max-width: 100%; }
section { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; margin-bottom: 1.5rem; font-variant-numeric: tabular-nums; }
caption { color: #566072; font-size: 0.85em; text-align: left; padding-bottom: 0.4rem; }
th, td { padding: 0.25rem 0.6rem; border-bottom: 1px solid #d5d9e0; text-align: left; }
td + td { white-space: nowrap; }
sup { line-height: 0; }
pre { background: #f3f5f8; padding: 1rem; overflow-x: auto; }
</style>
<h1>Experiment results</h1>
<p><a href="results.csv">results.csv</a> has one row for each run, <a href="tables.tex">tables.tex</a> is a
LaTeX document with all tables, and <a href="manifest.json">manifest.json</a>
has the settings, versions and checksums.</p>"""


def render_page(
    file_text: str, tables: Mapping[str, list[ResultTable]], plot_names: Iterable[str], notes: list[str]
) -> str:
    """Return the page with the plots, the `tables`, the `notes` on runs without results, and the file."""
    parts = [_HEAD]
    if notes:
        parts += [
            "<h2>Runs without results</h2><ul>",
            *(f"<li>{escape(note)}</li>" for note in notes),
            "</ul>",
        ]
    parts.append("<h2>Plots</h2><p>Error bars are one standard deviation over the runs.</p>")
    for name in plot_names:
        parts.append(_render_header(name, f"plots/{name}", {"PDF": "pdf", "SVG": "svg"}))
        parts.append(f'<img src="plots/{name}.svg" alt="Plot: {name}">')
    parts.append("<h2>Tables</h2>")
    for name, members in tables.items():
        parts.append(_render_header(name, f"tables/{name}", {"LaTeX": "tex", "Markdown": "md"}))
        parts += [f"<section>{render_html(table)}</section>" for table in members]
    parts.append(f"<h2>Experiment file</h2><pre>{escape(file_text)}</pre></html>\n")
    return "\n".join(parts)


def _render_header(name: str, path: str, suffixes: Mapping[str, str]) -> str:
    links = "".join(f'<a href="{path}.{suffix}">{label}</a>' for label, suffix in suffixes.items())
    return f"<h3>{name}{links}</h3>"
