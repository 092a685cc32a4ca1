/** Highlights a hovered neighbour's edges and its counterparts, and shows their profiles in a tooltip. */
import { createElement, formatCount, setChildren } from "../linky/dom.js";
import { buildSourceUrl } from "./url-state.js";
import { renderProfile } from "../datasets/profile.js";

const tooltip = document.getElementById("hover-card");

export function hideTooltip() {
  d3.selectAll(".ego .hot, .ego .twin, .ego .adjacent").classed("hot twin adjacent", false);
  tooltip.hidden = true;
}

function showTooltip(node, leaf, ring, oppositeRing) {
  hideTooltip();
  const { identity, twins: counterpartIds, degree } = leaf.data;
  const edges = d3.select(ring).selectAll(".edge").filter((endpoints) => endpoints.includes(leaf)).classed("hot", true).raise();
  const adjacent = new Set(edges.data().flat());
  d3.select(ring).selectAll(".neighbour").classed("adjacent", (neighbour) => neighbour !== leaf && adjacent.has(neighbour));
  d3.select(node).classed("hot", true);
  const counterparts = d3.select(oppositeRing).selectAll(".neighbour").filter(({ data }) => counterpartIds.includes(data.identity.id));
  counterparts.classed("twin", true);

  setChildren(
    tooltip,
    renderProfile(identity, createElement("p", { class: "facts" }, `${formatCount(degree, "neighbour")}, ${edges.size()} of them drawn here`)),
    counterparts.data().slice(0, 2).map(({ data }) => [createElement("p", { class: "linked-to" }, "◆ linked to"), renderProfile(data.identity)]),
  );
  tooltip.hidden = false;
  positionTooltip(ring.getBoundingClientRect());
}

/** Returns whether the window is so narrow that the side list lies below the pair. */
export const isSingleColumn = () => document.querySelector(".inspector > aside").offsetLeft === document.getElementById("pair").offsetLeft;

/** Positions the tooltip over the side list or, in a single column, above or below `ringBounds`, so that it covers no ring. */
function positionTooltip(ringBounds) {
  const sidebarBounds = document.querySelector(".inspector > aside").getBoundingClientRect();
  Object.assign(tooltip.style, { left: `${sidebarBounds.left}px`, width: `${sidebarBounds.width}px`, maxHeight: "" });
  let top = Math.max(0, Math.min(ringBounds.top, innerHeight - tooltip.offsetHeight - 8));
  if (isSingleColumn()) {
    const spaceBelow = innerHeight - ringBounds.bottom;
    tooltip.style.maxHeight = `${Math.max(ringBounds.top, spaceBelow)}px`;
    top = ringBounds.top > spaceBelow ? ringBounds.top - tooltip.offsetHeight : ringBounds.bottom;
  }
  tooltip.style.top = `${top}px`;
}

function buildNeighbourUrl({ identity, twins: counterpartIds }) {
  if (identity.side === "source") return buildSourceUrl(identity.id, { candidate: counterpartIds[0] });
  return counterpartIds.length ? buildSourceUrl(counterpartIds[0], { candidate: identity.id }) : buildSourceUrl(null, { target: identity.id });
}

export function registerRingHandlers(rings, navigateTo) {
  rings.forEach((ring, index) => {
    d3.select(ring ?? null).selectAll(".neighbour")
      .on("pointerenter focus", (event, leaf) => showTooltip(event.currentTarget, leaf, ring, rings[1 - index] ?? null))
      .on("pointerleave blur", hideTooltip)
      .on("click keydown", (event, leaf) => {
        if (event.type === "click" || event.key === "Enter") navigateTo(buildNeighbourUrl(leaf.data));
      });
  });
}
