/** Draws rows of horizontal bars on [0, 1], with error bars. A row with an `href` is a link. */
import { WIDTH, createChart, drawCaption, drawLegend, fitChartWidth, formatPercent, getSeriesClass, truncateText } from "../linky/charts.js";

const BAR_HEIGHT = 11;
const CAPTION_HEIGHT = 15;
const CHARACTER_WIDTH = 6.6;
const MIN_BAR_WIDTH = 240;

/**
 * Creates a bar chart with the axis titles `xLabel` and `yLabel`. Each of `rows` has a `label`, a `note`, and `bars` of
 * {value, interval}: one for each of `names`, or a single one. In a narrow chart, the label and the note lie above the bars.
 */
export function createBarChart(title, rows, { xLabel, yLabel, names = [], maxWidth = WIDTH, labelWidth = 130, noteWidth = 70, from = 0, format = formatPercent }) {
  const width = fitChartWidth(maxWidth);
  const isStacked = width - labelWidth - noteWidth < MIN_BAR_WIDTH;
  const wrapsNote = isStacked && labelWidth + noteWidth > width;
  const svg = createChart(title, 0, width);
  const top = drawLegend(svg, names, width) + CAPTION_HEIGHT;
  const barOffset = isStacked ? CAPTION_HEIGHT * (wrapsNote ? 2 : 1) : 0;
  const rowHeight = barOffset + BAR_HEIGHT * Math.max(names.length, 1) + 11;
  const bottom = top + rowHeight * rows.length;
  const x = d3.scaleLinear([0, 1], isStacked ? [12, width - 16] : [labelWidth, width - noteWidth]);
  svg.attr("viewBox", [0, 0, width, bottom + 40]).attr("role", rows.some(({ href }) => href) ? "group" : "img");
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${bottom})`).call(d3.axisBottom(x).ticks(4).tickFormat(format).tickSizeOuter(0));
  drawCaption(svg, truncateText(yLabel, width / CHARACTER_WIDTH), 0, top - 6).classed("axis-title", true);
  drawCaption(svg, xLabel, x(0.5), bottom + 34, "middle").classed("axis-title", true);
  if (from) svg.append("path").attr("class", "guide").attr("d", `M${x(from)},${top}V${bottom}`);

  rows.forEach(({ label, note, bars, href, hint }, index) => {
    const row = svg.append(href ? "a" : "g").attr("href", href ?? null).attr("class", "bar-row").attr("transform", `translate(0,${top + index * rowHeight})`);
    row.append("title").text(hint ?? label);
    row.append("rect").attr("class", "band").attr("width", width).attr("height", rowHeight - 2);
    if (isStacked) {
      drawCaption(row, truncateText(label, (wrapsNote ? width : width - noteWidth) / CHARACTER_WIDTH), x(0), 13);
      drawCaption(row, note, x(wrapsNote ? 0 : 1), barOffset - 2, wrapsNote ? "start" : "end").classed("note", wrapsNote);
    } else {
      drawCaption(row, truncateText(label, labelWidth / CHARACTER_WIDTH), labelWidth - 8, rowHeight / 2 + 3, "end");
      drawCaption(row, note, width - noteWidth + 8, rowHeight / 2 + 3);
    }
    bars.forEach(({ value, interval }, series) => {
      const y = barOffset + 4 + series * BAR_HEIGHT;
      const bar = row.append("g").attr("class", getSeriesClass(series));
      bar.append("rect").attr("x", x(Math.min(from, value))).attr("y", y).attr("width", Math.max(1, Math.abs(x(value) - x(from)))).attr("height", BAR_HEIGHT - 1);
      if (interval) bar.append("path").attr("class", "whisker over").attr("d", `M${x(interval[0])},${y + BAR_HEIGHT / 2 - 0.5}H${x(interval[1])}`);
    });
  });
  return svg;
}
