/** Displays a solution's links at a target precision, and what each round of review gained. */
import { buildQuery, getJson } from "../linky/api.js";
import { addFootnote, createPlot, drawSeries } from "../linky/charts.js";
import { createElement, formatCount, renderChartCard, renderError, setChildren } from "../linky/dom.js";
import { readUrlParams } from "../linky/view-state.js";
import { bindFormToUrl } from "./url-form.js";

const section = document.getElementById("links");
const form = document.getElementById("precision-form");
const formatInteger = d3.format(",.0f");
const countConfirmed = (links) => links.known + links.reviewed;
let latestRequestId = 0;

function renderLinks(links, params) {
  const values = {
    predicted: formatInteger(links.predicted),
    known: formatInteger(links.known),
    reviewed: formatInteger(links.reviewed),
    "expected precision": links.expected_precision?.toFixed(3) ?? "–",
    "expected wrong links": formatInteger(links.expected_wrong),
    "expected missed links": formatInteger(links.expected_missed),
  };
  const downloadUrl = `${section.dataset.url}download/?${buildQuery(params)}`;
  return [
    createElement("dl", { class: "figures" }, Object.entries(values).map(([name, value]) => createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)))),
    createElement(
      "p",
      { class: "muted" },
      links.calibration_pairs ? `The scores were calibrated on ${formatCount(links.calibration_pairs, "held-out pair")}. ` : "The estimates rely on the method's own calibration. ",
      links.reviewed > 0 && "Reviewed pairs are those that the method could find, so more links are probably missed. ",
      "Known links are confirmed pairs of the truth, reviewed links were confirmed in a review of predictions, and predicted links are new. ",
      "The expected precision and counts cover only identities with no confirmed pair. The precision is an average over the predicted links, not the probability of any one link.",
    ),
    createElement("p", {}, createElement("a", { class: "button primary", href: downloadUrl }, `Download ${formatCount(links.predicted + countConfirmed(links), "link")}`)),
  ];
}

function renderRoundsChart(rounds, precision) {
  const series = {
    "confirmed pairs": countConfirmed,
    "confirmed and predicted links": (links) => countConfirmed(links) + links.predicted,
  };
  const x = { label: "round", scale: d3.scalePoint(rounds.map(({ round }) => round), [0, 1]).padding(0.3), ticks: (axis) => axis };
  const maxLinks = d3.max(rounds, ({ links }) => countConfirmed(links) + links.predicted);
  const y = { label: "links", scale: d3.scaleLinear().domain([0, maxLinks]).nice() };
  const svg = createPlot("Links after each round", x, y, Object.keys(series));
  Object.values(series).forEach((getCount, index) => drawSeries(svg, index, rounds.map(({ round, links }) => [x.scale(round), y.scale(getCount(links))])));
  const footnoteText = `${section.dataset.about}: links at an expected precision of ${precision}, under each round's truth version.`;
  return renderChartCard("rounds", "Gain by round", addFootnote(svg, footnoteText), "Each round trained on the pairs that were confirmed by then.");
}

function renderRoundsTable(rounds) {
  const columns = {
    Reviews: (round) => formatInteger(round.reviews),
    "Training pairs": (round) => formatInteger(round.training_pairs),
    Predicted: (round) => (round.links ? formatInteger(round.links.predicted) : "–"),
    "Held-out Prec@1": (round) => round.held_out_precision_at_1?.toFixed(3) ?? "–",
  };
  const header = createElement("tr", {}, createElement("th", {}, "Round"), Object.keys(columns).map((name) => createElement("th", { class: "number" }, name)));
  const rows = rounds.map((round) =>
    createElement("tr", {}, createElement("td", {}, createElement("a", { href: `../${round.solution}/` }, `Round ${round.round}`)), Object.values(columns).map((format) => createElement("td", { class: "number" }, format(round)))),
  );
  return createElement(
    "div",
    { class: "stack" },
    createElement("table", {}, createElement("thead", {}, header), createElement("tbody", {}, rows)),
    createElement("p", { class: "muted" }, "Each round holds out different pairs, so its Prec@1 is not comparable with another round's."),
  );
}

function renderRounds({ results: rounds }, { precision }) {
  if (rounds.length < 2) return null;
  const calibratedRounds = rounds.filter(({ links }) => links);
  return createElement("div", { class: "columns" }, calibratedRounds.length > 0 && renderRoundsChart(calibratedRounds, precision), renderRoundsTable(rounds));
}

async function drawLinks() {
  const requestId = ++latestRequestId;
  const params = { precision: form.elements.precision.value || form.elements.precision.defaultValue };
  const renderFailure = (error) => (error.status === 400 ? createElement("p", { class: "notice", role: "status" }, error.message) : renderError(error));
  const [links, rounds] = await Promise.all([
    getJson(section.dataset.url, params).then((response) => renderLinks(response, params), renderFailure),
    section.dataset.rounds && getJson(section.dataset.rounds, params).then((response) => renderRounds(response, params), () => null),
  ]);
  if (requestId !== latestRequestId) return;
  setChildren(document.getElementById("link-summary"), links);
  setChildren(document.getElementById("rounds"), rounds);
  const auditForm = document.getElementById("audit-form");
  if (!auditForm) return;
  auditForm.elements.precision.value = params.precision;
  auditForm.hidden = !Array.isArray(links);
}

bindFormToUrl(form);
form.addEventListener("change", drawLinks);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("calibrate")?.addEventListener("click", () => form.dispatchEvent(new Event("change")));
// Calibration reads all of the rankings, so it waits for a request.
if (!document.getElementById("calibrate") || section.dataset.rounds || readUrlParams().precision) drawLinks();
