/** Draws the degree distributions of both networks on logarithmic axes. */
import { createPlot, drawSeries } from "../linky/charts.js";
import { readEmbeddedJson } from "../linky/dom.js";

const getNonzeroDegrees = (network) => network.degrees.filter(([degree]) => degree > 0);

function createDegreeChart(networks) {
  const points = networks.flatMap(getNonzeroDegrees);
  const isPowerOfTen = (tick) => Number.isInteger(Math.log10(tick));
  const [x, y] = ["distinct neighbours, in either direction", "identities"].map((label, dimension) => ({
    label,
    scale: d3.scaleLog().domain([0.85, Math.max(10, d3.max(points, (point) => point[dimension]) * 1.2)]),
    ticks: (axis) => axis.tickValues(axis.scale().ticks().filter(isPowerOfTen)).tickFormat(d3.format(",")),
  }));
  const countIsolatedNodes = (network) => network.identities - d3.sum(getNonzeroDegrees(network), ([, count]) => count);
  const names = networks.map((network) => `${network.name} (${countIsolatedNodes(network).toLocaleString("en")} with none)`);
  const svg = createPlot("Degree distributions of both networks", x, y, names);
  networks.forEach((network, series) =>
    drawSeries(svg, series, getNonzeroDegrees(network).map(([degree, count]) => [x.scale(degree), y.scale(count)]), { line: false }),
  );
  return svg.node();
}

document.getElementById("degrees")?.append(createDegreeChart(readEmbeddedJson("networks")));
