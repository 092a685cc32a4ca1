/** Renders a dataset's difficulty, and the confident predictions that contradict its truth. */
import { getJson, sendRequest } from "../linky/api.js";
import { createElement, formatCount, getLabel, renderCard, renderError, renderMutedText } from "../linky/dom.js";
import { anonymizeResponse } from "./anonymization.js";
import { getWhenEvidenceReady } from "./evidence-api.js";
import { buildInspectorUrl, setup } from "./url-state.js";

function renderDisagreementRow({ source, target, true_target: trueTarget, solutions, origin_id: solution, is_proposed: isProposed }) {
  const href = buildInspectorUrl({ solution, versus: null, source: source.id, candidate: target.id });
  const prediction = [getLabel(target), " ", isProposed && createElement("span", { class: "badge warn" }, "awaits review")];
  const cells = [createElement("a", { href }, getLabel(source)), prediction, getLabel(trueTarget), solutions];
  return createElement("tr", {}, cells.map((cell) => createElement("td", {}, cell)));
}

async function loadDisagreements(view, split) {
  const url = `${setup.api}disagreements/`;
  const response = await getJson(url, { split, page_size: 8 });
  const { count, proposed: proposedCount, results } = view.publish ? anonymizeResponse(response) : response;
  const onclick = ({ target }) =>
    sendRequest("POST", url, { split })
      .then(() => loadDisagreements(view, split))
      .then((updatedCard) => card.replaceWith(updatedCard), (error) => target.after(renderError(error)));
  const headerCells = ["Source", "Predicted match", "True match", "Solutions that predict it"].map((text) => createElement("th", {}, text));
  const card = renderCard(
    "disagreements",
    `Confident disagreements with the truth: ${count.toLocaleString("en")}`,
    renderMutedText("In these pairs, a solution's best candidate has a score at which it is nearly always correct, but the truth has another match. Some may be errors in the truth."),
    count > 0 && createElement("table", {}, createElement("thead", {}, createElement("tr", {}, headerCells)), createElement("tbody", {}, results.map(renderDisagreementRow))),
    count > results.length && renderMutedText(`The first ${results.length} are listed.`),
    proposedCount > 0 && createElement("p", { class: "notice", role: "status" }, `${formatCount(proposedCount, "pair")} of these ${proposedCount === 1 ? "is" : "are"} in the curators' queue.`),
    count > proposedCount && setup.mayChange && createElement("div", {}, createElement("button", { onclick }, `Send ${count > 1 ? "all" : "it"} to the curators' queue`)),
  );
  return card;
}

export async function loadDifficulty(view, split) {
  const { total, kinds: categories, ceiling: oraclePrecision } = await getWhenEvidenceReady(`${setup.api}difficulty/`, { split });
  if (!total) return createElement("p", { class: "card empty" }, createElement("strong", {}, "There are no test pairs"), "Confirm some pairs under Curate truth, to see how difficult they are.");
  const renderStatistic = (label, value) => createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, value));
  const statistics = categories.map(({ slice, label, sources }) =>
    renderStatistic(label, createElement("a", { href: buildInspectorUrl({ slice, list: "all" }) }, d3.format(".1%")(sources / total))),
  );
  const hasOracle = oraclePrecision !== null;
  const difficultyCard = renderCard(
    "difficulty",
    "Difficulty of the test pairs",
    createElement("dl", { class: "figures" }, statistics, hasOracle && renderStatistic("Oracle Prec@1", oraclePrecision.toFixed(3))),
    renderMutedText(
      `Percentages are of the ${formatCount(total, "test source")}. A pair has no signal if even its strongest similarity is below the 95th percentile of non-matching pairs. `,
      hasOracle && "Oracle Prec@1 uses the best solution of this split for each source. A tie among n candidates counts as 1/n.",
    ),
  );
  return createElement("div", { class: "columns" }, difficultyCard, hasOracle && (await loadDisagreements(view, split)));
}
