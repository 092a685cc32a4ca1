/** Renders the inspector's evidence for the pair under review. */
import { createElement, setChildren } from "../linky/dom.js";
import { describeSimilarity } from "./similarity.js";
import { getWhenEvidenceReady } from "../viz/evidence-api.js";

function renderSignal({ title, meaning, similarity, percentile }) {
  const note = describeSimilarity({ similarity, percentile });
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row", title: meaning }, title),
    createElement("td", {}, percentile !== null && createElement("meter", { value: percentile, "aria-label": `Percentile of ${title}` })),
    createElement("td", {}, note),
  );
}

/** Returns a placeholder immediately, and fills it when `url` has the evidence for the ids `source` and `target`. */
export function renderEvidence(url, source, target) {
  const node = createElement("div", { class: "stack" }, createElement("progress", { "aria-label": "Measuring the evidence" }));
  const showEvidence = (evidence) =>
    setChildren(node, evidence?.signals.length > 0 && [
      createElement("h3", {}, "Evidence"),
      createElement("table", {}, createElement("tbody", {}, evidence.signals.map(renderSignal))),
      createElement("p", { class: "muted" }, "A bar is the fraction of random non-matches that are less similar than this pair."),
    ]);
  getWhenEvidenceReady(url, { source, target }, () => node.isConnected).then(showEvidence, (error) => setChildren(node, createElement("p", { class: "muted" }, error.message)));
  return node;
}
