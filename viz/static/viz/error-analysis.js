/** Draws the error analysis of one or two solutions: the findings first, and the charts in collapsed sections. */
import { addFootnote } from "../linky/charts.js";
import { createElement, renderCard, renderChartCard, renderError, renderMutedText, setChildren } from "../linky/dom.js";
import { replaceUrl } from "../linky/view-state.js";
import { NONE, buildInspectorUrl, buildViewUrl, drawSolutionSelects, findSolution, getComparableSolutions, getCurrentView, setup, storePublicationMode, toNullableId } from "./url-state.js";
import { createBarChart } from "./bars.js";
import { loadDifficulty } from "./difficulty.js";
import { getWhenEvidenceReady } from "./evidence-api.js";

const OUTCOMES = Object.entries({ right: "correct", tied: "tied", wrong: "wrong" });
const MAX_LISTED_DIFFERENCES = 3;
const view = getCurrentView();
const [solution, versus] = [view.solution, view.versus].map(findSolution);
const names = [solution, versus].filter(Boolean).map(({ name }) => name);
const { split } = view;
const buildSliceUrl = (row) => buildInspectorUrl({ slice: `${row.trait}:${row.slice}`, list: "all" });
const capitalize = (text) => text[0].toUpperCase() + text.slice(1);
const renderCountCell = (count, changes) => createElement("td", { class: "number" }, createElement("a", { href: buildInspectorUrl(changes) }, count.toLocaleString("en")));

function renderAgreement({ counts, agreement }) {
  const renderRow = ([outcome, label], row) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, label),
      versus
        ? OUTCOMES.map(([versusOutcome], column) => renderCountCell(agreement[row][column], { slice: `${outcome}-${versusOutcome}`, list: "all" }))
        : renderCountCell(counts[outcome] - (outcome === "wrong" ? counts.tied : 0), { slice: outcome, list: "all" }),
    );
  const renderHeaderRow = (corner, cells) => createElement("tr", {}, corner, cells);
  const headers = versus ? OUTCOMES.map(([, label]) => label) : ["test sources"];
  const headerRows = [
    versus && renderHeaderRow(createElement("td"), createElement("th", { scope: "colgroup", colspan: OUTCOMES.length }, versus.name)),
    renderHeaderRow(createElement("th", {}, solution.name), headers.map((text) => createElement("th", { class: "number" }, text))),
  ];
  return renderCard(
    "agreement",
    "Test sources by outcome",
    createElement("table", {}, createElement("thead", {}, headerRows), createElement("tbody", {}, OUTCOMES.map(renderRow))),
    renderMutedText("Correct: the true match alone ranks first. Tied: it shares rank 1, and a tie among n candidates counts as 1/n, in Prec@1 and in the test. Each count opens its pairs."),
  );
}

function renderFindings({ precisions, p, test, associations, differing = [], about }) {
  const scores = names.map((name, index) => `${name} has Prec@1 ${precisions[index].toFixed(3)}`).join(", and ");
  const significance = versus && ` The difference is ${p < 0.05 ? "" : "not "}significant (${test}, ${p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`}).`;
  const renderDifference = (row) => createElement("li", { class: row.is_real ? "" : "muted" }, row.sentence, " ", createElement("a", { href: buildSliceUrl(row) }, "Show these pairs"));
  return renderCard(
    "findings",
    "Findings",
    createElement("p", { class: "strong" }, `${scores}.`, significance),
    createElement("ul", {}, associations.map(({ sentence }) => createElement("li", {}, sentence)), differing.slice(0, MAX_LISTED_DIFFERENCES).map(renderDifference)),
    renderMutedText("Prec@1 is the fraction of test sources whose best candidate is the true match. ", differing.length > 0 && "The subsets listed are those on which the solutions differ most, with p Holm-corrected over all subsets. ", about),
  );
}

function renderAssociationChart({ name, signals }, footnoteText) {
  const rows = signals.map(({ title, chance: auc, interval }) => ({ label: title, note: auc.toFixed(2), bars: [{ value: auc, interval }] }));
  const options = { xLabel: "AUC, with its 95% interval", yLabel: "Signal", names: [name], from: 0.5, format: d3.format(".1f") };
  const chart = addFootnote(createBarChart(`Signals associated with the success of ${name}`, rows, options), footnoteText);
  const description = "The AUC is the probability that a correctly linked pair is more similar than a missed one; ties are omitted. 0.5 means no association, and an association need not be the cause.";
  return createElement("section", { class: "association" }, renderChartCard("association", name, chart, description));
}

function renderSliceChart({ title, rows }, footnoteText) {
  const bars = rows.map((row) => ({
    label: row.label,
    note: `n = ${row.sources.toLocaleString("en")}`,
    bars: [row.solution, row.versus].filter(Boolean),
    href: buildSliceUrl(row),
    hint: `${row.label}: ${[row.solution, row.versus].filter(Boolean).map(({ value }) => value.toFixed(3)).join(" and ")}`,
  }));
  const options = { xLabel: "Prec@1, with its 95% interval", yLabel: capitalize(title), names, format: d3.format(".1f") };
  const chart = addFootnote(createBarChart(`Prec@1 by ${title}`, bars, options), footnoteText);
  return createElement("section", { class: "slice" }, renderChartCard("slice", capitalize(title), chart, "n is the number of test sources. Each bar opens its pairs."));
}

function renderChartSection(title, charts) {
  const summary = createElement("summary", {}, `${title} (${charts.length} chart${charts.length === 1 ? "" : "s"})`);
  return charts.length > 0 && createElement("details", { class: "card chart-section" }, summary, createElement("div", { class: "columns" }, charts));
}

async function loadErrorAnalysis() {
  if (!solution) return createElement("p", { class: "card empty" }, createElement("strong", {}, "No solution to explain"), setup.solutions.length ? "Choose one above" : createElement("a", { href: setup.leaderboard }, "Add a solution"), " to see where it is correct and where it is wrong.");
  const response = await getWhenEvidenceReady(`${setup.api}why/`, { solution: solution.id, versus: toNullableId(view.versus), split: view.split, printable: view.publish });
  const renderSliceCharts = (isSimilarity) =>
    response.slices.filter(({ trait, rows }) => rows.length > 1 && trait.endsWith(" similarity") === isSimilarity).map((item) => renderSliceChart(item, response.about));
  return [
    createElement("div", { class: "columns findings-row" }, renderFindings(response), renderAgreement(response)),
    renderChartSection("Signals associated with success", response.associations.filter(({ signals }) => signals.length).map((item) => renderAssociationChart(item, response.about))),
    renderChartSection("Prec@1 by the similarity of the true pair", renderSliceCharts(true)),
    renderChartSection("Prec@1 by degree, activity and attributes", renderSliceCharts(false)),
  ];
}

replaceUrl(buildViewUrl({}));
storePublicationMode(view.publish);
const publishSwitch = document.getElementById("publish");
publishSwitch.checked = Boolean(view.publish);
publishSwitch.addEventListener("change", () => {
  storePublicationMode(publishSwitch.checked);
  location.assign(buildViewUrl({ publish: publishSwitch.checked ? "true" : null }));
});
drawSolutionSelects(view);
const splitSelect = document.getElementById("split");
setChildren(splitSelect, setup.splits.map((name) => createElement("option", { value: name, selected: name === split }, name === NONE ? "No training" : name)));
splitSelect.parentElement.hidden = setup.splits.length < 2;
splitSelect.addEventListener("change", () => location.assign(buildViewUrl({ split: splitSelect.value })));
document.getElementById("solution").addEventListener("change", ({ target: { value } }) => {
  const requestedVersus = value === view.versus ? view.solution : view.versus;
  const retainedSplit = findSolution(value)?.trained_on === NONE ? view.split : null;
  const isComparable = getComparableSolutions({ solution: value, split: retainedSplit }).some(({ id }) => id === requestedVersus);
  location.assign(buildViewUrl({ solution: value, versus: isComparable ? requestedVersus : NONE, split: retainedSplit }));
});
document.getElementById("versus").addEventListener("change", ({ target }) => location.assign(buildViewUrl({ versus: target.value })));

for (const [id, loadSection] of Object.entries({ reasons: loadErrorAnalysis, hardness: () => loadDifficulty(view, split) })) {
  const container = document.getElementById(id);
  setChildren(container, await loadSection().catch(renderError));
  container.setAttribute("aria-busy", "false");
}
