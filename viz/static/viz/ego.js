/** Draws an ego network as a ring of neighbours, with the edges among them bundled by community. */
import { truncateText } from "../linky/charts.js";
import { getLabel } from "../linky/dom.js";

const MAX_SIZE = 580;
const CHARACTER_WIDTH = 8.6;
const buildEdgePath = d3.lineRadial().curve(d3.curveBundle.beta(0.8)).radius((node) => node.y).angle((node) => node.x);

/** Creates the ring of `panel`. `maxNeighbourCount` is the maximum over both sides, so that both rings have the same scale. */
export function createEgoNetwork(panel, maxNeighbourCount, availableWidth) {
  const size = Math.min(MAX_SIZE, Math.max(400, availableWidth));
  const labelWidth = size / 4.9;
  const radius = Math.min(size / 2 - labelWidth, 50 + maxNeighbourCount * 4.5);
  const root = d3.hierarchy(d3.group(panel.neighbours, (neighbour) => neighbour.community));
  d3.cluster().size([2 * Math.PI, radius]).separation((left, right) => (left.parent === right.parent ? 1 : 1.8))(root);
  const leaves = root.leaves();
  if (leaves.length === 1) root.each((node) => (node.x = Math.PI / 2));
  const step = (2 * Math.PI) / (leaves.length + 0.8 * root.children.length);
  const fontSize = Math.min(12, step * (radius + 12));

  const halfHeight = Math.max(radius + 12, d3.max(leaves, ({ x }) => Math.abs(Math.cos(x))) * (radius + labelWidth) + 6);
  const svg = d3.create("svg").attr("class", "chart ego").attr("viewBox", [-size / 2, -halfHeight, size, 2 * halfHeight]);
  svg.attr("role", "group").attr("aria-label", `Neighbours of ${getLabel(panel.identity)}`);

  svg.append("circle").attr("class", "ring").attr("r", radius);
  const buildCommunityArc = d3.arc().innerRadius(radius - 7).outerRadius(radius + 7).cornerRadius(7)
    .startAngle(({ children }) => children[0].x - Math.min(step / 2, 0.15))
    .endAngle(({ children }) => children.at(-1).x + Math.min(step / 2, 0.15));
  svg.append("g").selectAll().data(root.children).join("path").attr("class", "community").attr("d", buildCommunityArc);

  const endpoints = panel.edges.map((edge) => edge.map((index) => leaves[index]));
  svg.append("g").attr("stroke-opacity", Math.max(0.12, Math.min(0.75, 6 / Math.sqrt(endpoints.length + 1))))
    .selectAll().data(endpoints).join("path").attr("class", "edge")
    .attr("data-ends", (pair) => JSON.stringify(pair.map((leaf) => leaf.data.identity.id)))
    .attr("d", ([left, right]) => buildEdgePath(left.path(right)));

  const getVisibleLabel = (identity) => truncateText(getLabel(identity), labelWidth / CHARACTER_WIDTH);
  // Voice control needs the visible text in the accessible name, and a screen reader needs the full name.
  const getAccessibleName = ({ identity, is_linked: isLinked }) =>
    [...new Set([getVisibleLabel(identity), getLabel(identity)]), ...(isLinked ? ["linked"] : [])].join(", ");
  const nodes = svg.append("g").selectAll().data(leaves).join("g").attr("class", "neighbour")
    .classed("linked", ({ data }) => data.is_linked)
    .attr("data-id", ({ data }) => data.identity.id)
    .attr("role", "link").attr("tabindex", ({ data }) => (data.is_linked ? 0 : -1))
    .attr("aria-label", ({ data }) => getAccessibleName(data))
    .attr("transform", ({ x }) => `rotate(${(x * 180) / Math.PI - 90}) translate(${radius},0)`);
  nodes.append("rect").attr("class", "reach").attr("x", -8).attr("y", -fontSize / 2).attr("width", labelWidth).attr("height", fontSize);
  nodes.append("circle").attr("class", "halo").attr("r", 9);
  nodes.append("path").attr("class", "mark")
    .attr("d", ({ data }) => (data.is_linked ? d3.symbol(d3.symbolDiamond2, fontSize * 7) : d3.symbol(d3.symbolCircle, fontSize * 2.6))());
  const isOnLeft = ({ x }) => x > Math.PI;
  nodes.append("text").attr("font-size", fontSize).attr("dy", "0.33em")
    .attr("x", (leaf) => (isOnLeft(leaf) ? -12 : 12))
    .attr("text-anchor", (leaf) => (isOnLeft(leaf) ? "end" : "start"))
    .attr("transform", (leaf) => (isOnLeft(leaf) ? "rotate(180)" : null))
    .text(({ data }) => getVisibleLabel(data.identity));
  return svg.node();
}
