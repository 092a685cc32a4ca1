/** Plots each method's mean metric against the training fraction. */
import { addFootnote, createPlot, drawSeries, formatPercent } from "../linky/charts.js";
import { readEmbeddedJson } from "../linky/dom.js";

function drawCurve() {
  const container = document.getElementById("curve");
  if (!container) return;
  const { points, caption } = readEmbeddedJson("curve-data");
  const methods = d3.groups(points, ({ label }) => label);
  const [minFraction, maxFraction] = d3.extent(points, ({ share }) => share);
  const x = {
    label: "training share",
    scale: d3.scaleLinear().domain([Math.max(0, minFraction - 0.03), maxFraction + 0.03]),
    ticks: (axis) => axis.tickValues(new Set(points.map(({ share }) => share))).tickFormat(formatPercent),
  };
  const y = { label: container.dataset.metric, scale: d3.scaleLinear().domain([0, d3.max(points, (point) => point.value + point.spread) || 1]).nice() };
  const legend = methods.map(([label, methodPoints]) => (methodPoints.some((point) => point.is_lower_bound) ? `≥ ${label}` : label));
  const svg = createPlot("Accuracy against training share", x, y, legend);
  methods.forEach(([, methodPoints], series) => {
    const toPixels = ({ share, value, spread }) => [x.scale(share), ...[value, value - spread, value + spread].map(y.scale)];
    drawSeries(svg, series, d3.sort(methodPoints, ({ share }) => share).map(toPixels));
  });
  container.replaceChildren(addFootnote(svg, caption));
}

drawCurve();
document.addEventListener("refreshed", drawCurve);
