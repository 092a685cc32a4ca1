/** Draws the charts that an analysis report specifies. */
import { addFootnote } from "../../linky/charts.js";
import { createElement, readEmbeddedJson, renderChartCard, setChildren } from "../../linky/dom.js";
import { createBarChart, createHeatMap, createLineChart, createScatterPlot } from "./chart-types.js";

const CHART_FACTORIES = { bars: createBarChart, heat: createHeatMap, lines: createLineChart, points: createScatterPlot };
const basis = document.getElementById("basis").textContent.replace(/\s+/g, " ").trim();

function renderCard(chart) {
  const drawChart = (series) => addFootnote(CHART_FACTORIES[chart.kind](chart, series), [...chart.definitions.map((entry) => entry.join(": ")), basis].join(" "));
  const name = chart.title.toLowerCase().replace(/\W+/g, "-");
  const container = createElement("div", chart.kind === "heat" ? { class: "scrolls heat-map", tabindex: 0, role: "group", "aria-label": chart.title } : {}, drawChart(chart.points[0][2]));
  if (chart.kind !== "heat") return createElement("section", { class: "card" }, renderChartCard(name, chart.title, container, chart.reading));
  const options = [...new Set(chart.points.map((point) => point[2]))];
  const onchange = ({ target }) => setChildren(container, drawChart(options[target.selectedIndex]));
  const seriesSelect = createElement("select", { onchange }, options.map((series) => createElement("option", {}, String(series))));
  const content = [createElement("label", { class: "check" }, `Show ${chart.series}`, seriesSelect), container];
  return createElement("section", { class: "card wide" }, renderChartCard(name, chart.title, content, chart.reading));
}

setChildren(document.getElementById("charts"), readEmbeddedJson("chart-data").filter((chart) => chart.points.length).map(renderCard));
