import { createElement, wrapText } from "./dom.js";

const STYLE_PROPERTIES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "opacity",
  "font-family", "font-size", "font-weight", "text-anchor", "text-decoration-line",
];
const LEGEND_LINE_HEIGHT = 15;

/** Returns a copy of `chart` with its computed styles inlined as attributes, and with `legend` as text below it. */
export function cloneChart(chart, legend) {
  const clone = chart.cloneNode(true);
  // Export with the light colour scheme, regardless of the user's theme.
  chart.style.colorScheme = "light";
  const clonedNodes = clone.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((node, index) => {
    // These attributes contain identity ids, which a published figure must not include.
    for (const { name } of [...node.attributes]) if (/^(data-|href$)/.test(name)) clonedNodes[index].removeAttribute(name);
    const style = getComputedStyle(node);
    for (const property of STYLE_PROPERTIES) clonedNodes[index].setAttribute(property.replace(/n-line$/, "n"), style.getPropertyValue(property));
  });
  chart.style.colorScheme = "";
  const { x, y, width, height } = chart.viewBox.baseVal;
  const lines = wrapText(legend ?? "", width / 5.8);
  const legendGroup = d3.select(clone).append("g").attr("font-family", "sans-serif").attr("font-size", 11).attr("fill", "#5a6476");
  lines.forEach((line, index) => legendGroup.append("text").attr("x", x + 4).attr("y", y + height + LEGEND_LINE_HEIGHT * (index + 1)).text(line));
  clone.setAttribute("viewBox", [x, y, width, height + (lines.length && LEGEND_LINE_HEIGHT * (lines.length + 0.5))]);
  return clone;
}

/** Downloads the standalone element `svg` as `name`.svg, on a white background. */
export function downloadSvg(svg, name) {
  const { x, y, width, height } = svg.viewBox.baseVal;
  d3.select(svg).attr("width", width).attr("height", height)
    .insert("rect", ":first-child").attr("x", x).attr("y", y).attr("width", width).attr("height", height).attr("fill", "white");
  // A name may contain control characters, which are invalid in XML.
  const text = new XMLSerializer().serializeToString(svg).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f]/g, "");
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  createElement("a", { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export const saveSvg = (chart, name, legend) => downloadSvg(cloneChart(chart, legend), name);
