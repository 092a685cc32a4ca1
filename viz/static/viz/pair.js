/** Draws the source beside a candidate, in three rows: profiles, words and neighbours. */
import { sendRequest } from "../linky/api.js";
import { createElement, formatCount, renderError, renderMutedText, setChildren } from "../linky/dom.js";
import { buildViewUrl, findSolution, setup } from "./url-state.js";
import { createWordCloud } from "./word-cloud.js";
import { createEgoNetwork } from "./ego.js";
import { renderEvidenceRow } from "./evidence.js";
import { registerRingHandlers } from "./tooltip.js";
import { renderProfile } from "../datasets/profile.js";
import { renderCandidateTabs, renderContributions, renderOutcome, renderRankComparison } from "./candidates.js";

const SIDES = ["source", "target"];
const datasetHasPart = (part) => SIDES.some((side) => setup.networks[side][part] > 0);

const getChartWidth = () => document.getElementById("pair").clientWidth / 2 - 40;

function renderRow(id, header, sideContents) {
  const sides = SIDES.map((side, index) => createElement("div", { class: `half ${side}` }, sideContents[index]));
  return createElement("section", { id, class: "card" }, header && createElement("header", {}, header), createElement("div", { class: "halves" }, sides));
}

function renderFigure(name, caption, chart, legend) {
  const saveButton = createElement("button", { class: "quiet", "data-save-svg": true }, "Save SVG");
  return createElement("figure", { "data-chart": name, "data-legend": legend }, chart, createElement("figcaption", { class: "muted" }, caption, saveButton));
}

function renderSideHeader(side, label) {
  const { name } = setup.networks[side];
  return createElement("h2", { class: "side" }, name.toLowerCase() === side ? label : `${label} · ${name}`);
}

function renderProposeButton(pair, solution, redraw) {
  if (!setup.mayChange || !pair.shown || pair.shown.status) return null;
  const body = { source: pair.source.identity.id, target: pair.shown.identity.id, solution: solution?.id };
  const onclick = ({ target }) =>
    sendRequest("POST", `${setup.api}pair/propose/`, body).then(redraw, (error) => target.replaceWith(renderError(error)));
  return createElement("button", { id: "propose", class: "quiet", onclick }, "Propose as a true pair");
}

function renderProfilesRow(pair, solution, view, redraw) {
  const sideContents = [
    [createElement("div", {}, renderSideHeader("source", "source"), renderRankComparison(pair, view)), renderProfile(pair.source.identity)],
    [
      createElement(
        "div",
        {},
        createElement("header", {}, renderSideHeader("target", "candidate"), renderProposeButton(pair, solution, redraw)),
        renderCandidateTabs(pair, solution, Number(view.top ?? 3)),
      ),
      pair.target ? renderProfile(pair.target.identity, renderContributions(pair.shown, solution)) : renderMutedText("There is no candidate to show."),
    ],
  ];
  return renderRow("profiles", null, sideContents);
}

function renderWordsRow(panels, view) {
  const [sourceWords, targetWords] = panels.map((panel) => new Set(panel?.words.map(({ word }) => word)));
  const shared = new Set([...sourceWords].filter((word) => targetWords.has(word)));
  const sideContents = panels.map((panel, index) => {
    if (!panel?.words.length) return panel && renderMutedText(panel.posts ? `No words${view.publish ? " that are safe to print" : ""}.` : "No posts.");
    const sampleText = panel.posts_read < panel.posts ? `the latest ${panel.posts_read.toLocaleString("en")} of ` : "";
    const caption = `From ${sampleText}${formatCount(panel.posts, "post")} on ${setup.networks[SIDES[index]].name}`;
    const legend = `${caption}. Larger words are more frequent. Underlined words are in both clouds.`;
    return renderFigure(`${SIDES[index]}-words`, caption, createWordCloud(panel.words, shared, getChartWidth()), legend);
  });
  const legend = sourceWords.size > 0 && targetWords.size > 0 && renderMutedText(`${formatCount(shared.size, "word")} in both clouds${shared.size ? ", underlined" : ""}`);
  return renderRow("words", [createElement("h2", {}, "Words"), legend], sideContents);
}

function renderLinksSwitch(view, solution) {
  const renderOption = (links, text) =>
    createElement("a", { href: buildViewUrl({ links }), "aria-current": (view.links ?? "truth") === links && "true" }, text);
  return createElement("span", { class: "switch" }, renderOption("truth", "the truth"), renderOption("solution", solution.name));
}

function renderNeighboursRow(panels, solution, view, navigateTo) {
  const maxNeighbourCount = d3.max(panels, (panel) => panel?.neighbours.length);
  const rings = panels.map((panel) => (panel?.neighbours.length ? createEgoNetwork(panel, maxNeighbourCount, getChartWidth()) : null));
  registerRingHandlers(rings, navigateTo);
  const sideContents = panels.map((panel, index) => {
    if (!rings[index]) return panel && renderMutedText("No neighbours.");
    const counts = `${formatCount(panel.neighbours.length + panel.left_out, "neighbour")} on ${setup.networks[SIDES[index]].name}, ${panel.linked.toLocaleString("en")} linked`;
    const truncationNote = panel.left_out ? `. The linked and the best-connected are drawn; ${panel.left_out.toLocaleString("en")} are left out.` : "";
    const linkOrigin = solution && view.links === "solution" ? solution.name : "the truth";
    const legend = `${counts}. A green diamond is linked to a neighbour on the other network by ${linkOrigin}. Lines are edges among the neighbours, and grey bands are communities.`;
    return renderFigure(`${SIDES[index]}-neighbours`, counts + truncationNote, rings[index], legend);
  });
  const legend = createElement(
    "div",
    { class: "muted" },
    createElement("span", { class: "linked-to" }, "◆ linked"),
    " to a neighbour on the other network, by ",
    solution ? renderLinksSwitch(view, solution) : "the truth",
  );
  return renderRow("neighbours", [createElement("h2", {}, "Neighbours"), rings.every(Boolean) && legend], sideContents);
}

/** Draws `pair` into `container`, and returns a promise that resolves when the evidence is rendered too. */
export function drawPair(container, pair, view, navigateTo, redraw) {
  // Request the evidence first, so that the server computes it while the charts are drawn.
  const [evidence, evidenceRendered] = pair.target ? renderEvidenceRow(pair, `${setup.name}, truth version ${pair.truth_version}.`, view.publish) : [];
  const solution = findSolution(view.solution);
  const panels = [pair.source, pair.target];
  const hasPart = { posts: panels.some((panel) => panel?.posts), edges: panels.some((panel) => panel?.neighbours.length) };
  const missingParts = Object.keys(hasPart).filter((part) => !hasPart[part]);
  const subject = missingParts.some(datasetHasPart) ? (pair.target ? "These two have" : "This source has") : "This dataset has";
  setChildren(
    container,
    renderOutcome(pair, solution),
    renderProfilesRow(pair, solution, view, redraw),
    hasPart.posts && renderWordsRow(panels, view),
    hasPart.edges && renderNeighboursRow(panels, solution, view, navigateTo),
    evidence,
    missingParts.length > 0 && renderMutedText(`${subject} no ${missingParts.join(" and no ")}.`),
  );
  return evidenceRendered;
}
