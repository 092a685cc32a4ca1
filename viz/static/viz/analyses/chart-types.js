/** Creates each type of analysis chart. A point is [x, y, series], or [x, y, series, shade] in a heat map. */
import { createChart, createPlot, drawCaption, drawSeries, getSeriesClass, truncateText } from "../../linky/charts.js";

const MAX_NAMED_SERIES = 6;
const groupBySeries = (chart) => d3.groups(chart.points, (point) => String(point[2]));
const getColumn = (chart, index) => chart.points.map((point) => point[index]);
const createZeroBasedAxis = (chart) => ({
  label: chart.y,
  scale: d3.scaleLinear([Math.min(0, d3.min(getColumn(chart, 1))), d3.max(getColumn(chart, 1)) || 1], [0, 1]).nice(),
});
const createExtentAxis = (chart, index, label) => ({ label, scale: d3.scaleLinear(d3.extent(getColumn(chart, index)), [0, 1]).nice() });

export function createLineChart(chart) {
  const x = createExtentAxis(chart, 0, chart.x);
  const y = createZeroBasedAxis(chart);
  const groups = groupBySeries(chart);
  const svg = createPlot(chart.title, x, y, groups.map(([name]) => name));
  groups.forEach(([, seriesPoints], series) => {
    drawSeries(svg, series, seriesPoints.map((point) => [x.scale(point[0]), y.scale(point[1])]), { marks: seriesPoints.length <= 20 });
  });
  return svg;
}

export function createScatterPlot(chart) {
  const x = createExtentAxis(chart, 0, chart.x);
  const y = createExtentAxis(chart, 1, chart.y);
  const groups = d3.sort(groupBySeries(chart), ([, seriesPoints]) => -seriesPoints.length);
  const names = groups.slice(0, MAX_NAMED_SERIES).map(([name]) => `${chart.series} ${name}`);
  if (groups.length > MAX_NAMED_SERIES) names[MAX_NAMED_SERIES - 1] = "the rest";
  const svg = createPlot(chart.title, x, y, names);
  groups.forEach(([, seriesPoints], series) => {
    const group = svg.append("g").attr("class", getSeriesClass(Math.min(series, MAX_NAMED_SERIES - 1)));
    for (const point of seriesPoints) group.append("circle").attr("cx", x.scale(point[0])).attr("cy", y.scale(point[1])).attr("r", 2);
  });
  return svg;
}

export function createBarChart(chart) {
  const x = { label: chart.x, scale: d3.scaleBand(new Set(getColumn(chart, 0)), [0, 1]).padding(0.2) };
  const y = createZeroBasedAxis(chart);
  const groups = groupBySeries(chart);
  y.scale.domain(y.scale.domain().map((bound) => bound * 1.08));
  const svg = createPlot(chart.title, x, y, groups.map(([name]) => name));
  const width = x.scale.bandwidth() / groups.length;
  groups.forEach(([, seriesPoints], series) => {
    for (const [name, value] of seriesPoints) {
      const left = x.scale(name) + series * width;
      const [top, bottom] = d3.extent([0, value], y.scale);
      svg.append("rect").attr("class", getSeriesClass(series)).attr("x", left).attr("y", top).attr("width", width - 2).attr("height", bottom - top);
      drawCaption(svg, value.toFixed(groups.length > 2 ? 2 : 3), left + width / 2 - 1, top - 4, "middle").classed("footnote", true);
    }
  });
  return svg;
}

/** Creates the heat map of `series`. Each column is the first day of an interval, and all series share the columns. */
export function createHeatMap(chart, series) {
  const width = 1120;
  const left = 290;
  const top = 24;
  const rowHeight = 22;
  const seriesPoints = chart.points.filter((point) => point[2] === series);
  const days = d3.sort(new Set(getColumn(chart, 0).map(Date.parse)));
  const step = d3.min(d3.pairs(days, (previous, next) => next - previous)) ?? 864e5;
  const x = d3.scaleUtc([days[0], days.at(-1) + step], [left, width - 24]);
  const rows = [...new Set(seriesPoints.map((point) => point[1]))];
  const bottom = top + rowHeight * rows.length;
  const maxValue = d3.max(seriesPoints, (point) => point[3]);
  const svg = createChart(chart.title, bottom + 44, width);
  drawCaption(svg, `${chart.series} ${series}: the darkest cell has ${chart.shade} ${maxValue.toPrecision(2)}`, left, 14);
  drawCaption(svg, chart.y, left - 8, 14, "end").classed("axis-title", true);
  drawCaption(svg, chart.x, (left + width) / 2, bottom + 36, "middle").classed("axis-title", true);
  const drawCell = (className, from, to, index) =>
    svg.append("rect").attr("class", className).attr("x", x(from)).attr("y", top + rowHeight * index).attr("width", x(to) - x(from)).attr("height", rowHeight - 2);
  rows.forEach((name, index) => {
    drawCaption(svg, truncateText(name, 44), left - 8, top + rowHeight * index + 14, "end");
    drawCell("heat-ground", ...x.domain(), index);
  });
  for (const [day, name, , shade] of seriesPoints) drawCell("heat", Date.parse(day), Date.parse(day) + step, rows.indexOf(name)).attr("fill-opacity", shade / maxValue);
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${bottom})`).call(d3.axisBottom(x).ticks(8, "%-d %b %Y"));
  return svg;
}
