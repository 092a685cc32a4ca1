"""Plot an experiment's first metric against the training fraction, the noise and the time.

Importing this module loads matplotlib.
"""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from linkage.experiments.tables import Summary
from linkage.results.runs import SECONDS, RunGroup, get_value_label
from linkage.results.table_formats import Cell

_MAX_PANEL_COLUMNS = 3
_MIN_PLOTTED_SECONDS = 0.001
# The Okabe-Ito palette, without its yellow. Markers and dashes distinguish the lines in greyscale print.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<>*hp"
_LINE_STYLES = ("-", "--", "-.", ":")
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    # Names are text, even with a dollar sign.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers reject Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "linky",
}
# Without a date, equal results give equal files.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class _Plot:
    x_label: str
    # The points by panel title and method label.
    points: dict[str, dict[str, list[tuple[float, Cell]]]]
    is_time: bool = False


def render_plots(summary: Summary) -> Iterator[tuple[str, bytes]]:
    """Yield the file name and the content of each plot that has data, as PDF and as SVG."""
    metric = summary.experiment.metrics[0]
    labels = [variant.label for variant in summary.experiment.variants]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, plot in _collect_plots(summary, metric).items():
            if not plot.points:
                continue
            figure = _draw_figure(plot, get_value_label(metric), labels)
            for file_format, metadata in _METADATA.items():
                buffer = io.BytesIO()
                figure.savefig(buffer, format=file_format, metadata=metadata)
                # The layout is the slowest step, and is the same for both formats.
                figure.set_layout_engine(None)
                yield f"{name}.{file_format}", buffer.getvalue()


def _collect_plots(summary: Summary, metric: str) -> dict[str, _Plot]:
    def collect_points(entries: Iterable[tuple[str, float, RunGroup]]) -> dict[str, Any]:
        points: dict[str, Any] = defaultdict(lambda: defaultdict(list))
        for title, x, group in entries:
            if (cell := group.compute_cell(metric)).is_score:
                points[title][group.label].append((x, cell))
        return points

    clean = [(panel.title, group) for panel in summary.panels for group in panel.clean_groups]
    fraction_points = collect_points((group.dataset, 100 * group.share, group) for _, group in clean)
    plots = {"training-fraction": _Plot("Training pairs (%)", fraction_points)}
    for noise in summary.experiment.noise:
        noise_points = collect_points(
            (panel.title, 100 * level, group)
            for panel in summary.panels
            for level, groups in panel.select_noise(noise).items()
            for group in groups
        )
        plots[f"noise-{noise}"] = _Plot(f"Noise in {noise.replace('_', ' ')} (%)", noise_points)
    time_points = collect_points(
        (title, max(group.compute_cell(SECONDS).value, _MIN_PLOTTED_SECONDS), group) for title, group in clean
    )
    return plots | {"time": _Plot("Seconds", time_points, is_time=True)}


def _get_line_style(index: int, plot: _Plot) -> dict[str, Any]:
    return {
        "color": _COLORS[index % len(_COLORS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": "none" if plot.is_time else _LINE_STYLES[index % len(_LINE_STYLES)],
        # Hollow, so that markers at the same point stay visible.
        "fillstyle": "none",
        "markersize": 5,
        "linewidth": 1.1,
    }


def _draw_figure(plot: _Plot, y_label: str, labels: list[str]) -> Figure:
    panel_count = len(plot.points)
    column_count = 2 if panel_count == 4 else min(panel_count, _MAX_PANEL_COLUMNS)
    row_count = ceil(panel_count / column_count)
    # The widths of one and of two columns of a paper, in inches.
    width = 3.4 if column_count == 1 else 7.0
    plotted_labels = [label for label in labels if any(label in series for series in plot.points.values())]
    entry_width = 0.6 + 0.06 * max(map(len, plotted_labels))
    legend_columns = max(1, min(len(plotted_labels), int(width / entry_width)))
    height = 2.1 * row_count + 0.18 * ceil(len(plotted_labels) / legend_columns) + 0.1
    figure = Figure((max(width, entry_width), height), layout="constrained")
    for index, (title, series) in enumerate(plot.points.items()):
        axes = figure.add_subplot(row_count, column_count, index + 1, title=title, xlabel=plot.x_label)
        axes.set_ylabel("" if index % column_count else y_label)
        _draw_panel(axes, plot, series, labels)
    handles = [Line2D([], [], **_get_line_style(labels.index(label), plot)) for label in plotted_labels]
    figure.legend(handles, plotted_labels, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _draw_panel(
    axes: Axes, plot: _Plot, series: dict[str, list[tuple[float, Cell]]], labels: list[str]
) -> None:
    for label, points in series.items():
        x_values, cells = zip(*sorted(points, key=lambda point: point[0]), strict=True)
        spreads = [cell.spread or 0 for cell in cells]
        style = _get_line_style(labels.index(label), plot)
        axes.errorbar(x_values, [cell.value for cell in cells], spreads, elinewidth=0.7, **style)
    all_x = sorted({x for points in series.values() for x, _ in points})
    if plot.is_time:
        axes.set_xscale("log")
        axes.set_xlim(all_x[0] / 2, all_x[-1] * 2)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if all_x[-1] > 50 * all_x[0] else (1, 3)))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(which="minor", bottom=False)
    else:
        axes.set_xticks(all_x)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 3):g}"))
