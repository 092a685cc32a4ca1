/** Provides the shared chart components: two axes, a legend, and a footnote that names the data source. */
import { wrapText } from "./dom.js";

// The horizontal space that the page's gutters and a card's padding take on a phone.
const PAGE_PADDING = 60;
/** Returns `maxWidth`, or the available width if that is less, so that text is not scaled down on a phone. */
export const fitChartWidth = (maxWidth) => Math.max(320, Math.min(maxWidth, innerWidth - PAGE_PADDING));
export const WIDTH = fitChartWidth(560);
const LEFT_MARGIN = 56;
const RIGHT_MARGIN = 14;
const BOTTOM_MARGIN = 42;
const LINE_HEIGHT = 13;
const SYMBOLS = [d3.symbolCircle, d3.symbolTriangle, d3.symbolSquare, d3.symbolDiamond, d3.symbolCross, d3.symbolWye];

export const formatPercent = d3.format(".0%");
const getSymbolPath = (series) => d3.symbol(SYMBOLS[series % SYMBOLS.length], 42)();
export const getSeriesClass = (series) => `series series-${series % SYMBOLS.length}`;

export function truncateText(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? `${characters.slice(0, Math.floor(maxLength) - 1).join("")}…` : text;
}

export function createChart(title, height, width = WIDTH) {
  const svg = d3.create("svg").attr("class", "chart").attr("viewBox", [0, 0, width, height]);
  return svg.attr("role", "img").attr("aria-label", title);
}

export function drawCaption(parent, text, x, y, anchor = "start") {
  return parent.append("text").attr("class", "caption").attr("x", x).attr("y", y).attr("text-anchor", anchor).text(text);
}

/** Appends `text` below the chart as wrapped lines, and returns the SVG node. */
export function addFootnote(svg, text) {
  const [left, top, width, height] = svg.attr("viewBox").split(",").map(Number);
  const lines = wrapText(text, width / 5.2);
  lines.forEach((line, index) => drawCaption(svg, line, left, top + height + LINE_HEIGHT * (index + 1)).classed("footnote", true));
  return svg.attr("viewBox", [left, top, width, height + LINE_HEIGHT * lines.length + 5]).node();
}

/** Draws `names` as legend rows at the top of `svg`, and returns their height. */
export function drawLegend(svg, names, width = WIDTH) {
  let x = 8;
  let y = 12;
  names.forEach((name, series) => {
    const text = truncateText(name, width / 7);
    const entryWidth = 30 + 6.4 * text.length;
    if (x > 8 && x + entryWidth > width) {
      x = 8;
      y += 17;
    }
    svg.append("path").attr("class", getSeriesClass(series)).attr("d", getSymbolPath(series)).attr("transform", `translate(${x},${y - 4})`);
    drawCaption(svg, text, x + 10, y);
    x += entryWidth;
  });
  return names.length ? y + 12 : 8;
}

/** Creates a chart with two axes. `x` and `y` each have a `label`, a `scale` and an optional `ticks` function that configures the axis. */
export function createPlot(title, x, y, names = []) {
  const svg = createChart(title, 0);
  const top = drawLegend(svg, names);
  const bottom = top + 230;
  svg.attr("viewBox", [0, 0, WIDTH, bottom + BOTTOM_MARGIN]);
  x.scale.range([LEFT_MARGIN, WIDTH - RIGHT_MARGIN]);
  y.scale.range([bottom, top]);
  const drawAxis = (axisOptions, createAxis, transform) =>
    svg.append("g").attr("class", "axis").attr("transform", transform).call((axisOptions.ticks ?? ((axis) => axis.ticks(6)))(createAxis(axisOptions.scale)));
  drawAxis(x, d3.axisBottom, `translate(0,${bottom})`);
  drawAxis(y, d3.axisLeft, `translate(${LEFT_MARGIN},0)`);
  drawCaption(svg, x.label, (LEFT_MARGIN + WIDTH) / 2, bottom + BOTTOM_MARGIN - 6, "middle").classed("axis-title", true);
  drawCaption(svg, y.label, -(top + bottom) / 2, 12, "middle").classed("axis-title", true).attr("transform", "rotate(-90)");
  return svg;
}

/** Draws one series. Each of `points` is [x, y] in pixels, or [x, y, low, high] to add an error bar. */
export function drawSeries(svg, series, points, { line = true, marks = true } = {}) {
  const group = svg.append("g").attr("class", getSeriesClass(series));
  if (line) group.append("path").attr("class", "line").attr("d", d3.line()(points));
  for (const [x, y, low, high] of marks ? points : []) {
    if (low !== undefined) group.append("path").attr("class", "whisker").attr("d", `M${x},${low}V${high}`);
    group.append("path").attr("d", getSymbolPath(series)).attr("transform", `translate(${x},${y})`);
  }
}
