/** Displays a solution as a binary classifier: precision, recall and F1 by threshold, and calibration. */
import { buildQuery, getJson } from "../linky/api.js";
import { addFootnote, createPlot, drawCaption, drawSeries } from "../linky/charts.js";
import { createElement, formatCount, renderChartCard, renderError, setChildren } from "../linky/dom.js";
import { bindFormToUrl } from "./url-form.js";

const section = document.getElementById("decisions");
const form = section.querySelector("form");
const container = section.querySelector("output");
const createUnitAxis = (label) => ({ label, scale: d3.scaleLinear() });
const formatMetric = (value) => value?.toFixed(3) ?? "–";
let latestRequestId = 0;

function renderThresholdChart({ curve, chosen: selected }, footnoteText) {
  const x = { label: "threshold", scale: d3.scaleLinear().domain(d3.extent(curve, ({ threshold }) => threshold)).nice() };
  const y = createUnitAxis("metric value");
  const svg = createPlot("Precision, recall and F1 over the threshold", x, y, ["precision", "recall", "F1"]);
  ["precision", "recall", "f1"].forEach((metric, series) => {
    const toPixels = (point) => [x.scale(point.threshold), y.scale(point[metric])];
    drawSeries(svg, series, curve.map(toPixels), { marks: false });
    if (selected?.[metric] != null) drawSeries(svg, series, [toPixels(selected)]);
  });
  return renderChartCard("decision-curve", "Over the threshold", addFootnote(svg, footnoteText), "A stricter threshold links fewer pairs, trading recall for precision. The marks are at the chosen one.");
}

function renderCalibrationChart({ bins, error }, footnoteText) {
  const x = createUnitAxis("score");
  const y = createUnitAxis("fraction of true positives");
  const svg = createPlot("Calibration", x, y);
  svg.append("path").attr("class", "guide").attr("d", `M${x.scale(0)},${y.scale(0)}L${x.scale(1)},${y.scale(1)}`);
  drawSeries(svg, 0, bins.map((bin) => [x.scale(bin.score), ...[bin.true, ...bin.interval].map(y.scale)]));
  drawCaption(svg, `calibration error ${formatMetric(error)}`, x.scale(0.03), y.scale(0.94));
  return renderChartCard("calibration", "Calibration", addFootnote(svg, footnoteText), "Scores are probabilities where the marks lie on the diagonal. Whiskers are 95% intervals.");
}

function renderSummary({ chosen: selected, best, linked, rejected }, params) {
  if (!selected) return createElement("p", { class: "empty" }, "No pair is linked at this threshold.");
  const isBest = !params.threshold && best !== null;
  const metrics = {
    // A rounded threshold would exclude the pair at the boundary.
    [isBest ? "threshold of the best F1" : "threshold"]: String(selected.threshold),
    precision: formatMetric(selected.precision),
    recall: formatMetric(selected.recall),
    F1: formatMetric(selected.f1),
    "true positives": selected.true.toLocaleString("en"),
    "false positives": selected.false.toLocaleString("en"),
    unlabelled: selected.unknown.toLocaleString("en"),
  };
  const downloadUrl = `${section.dataset.url}download/?${buildQuery({ ...params, threshold: selected.threshold })}`;
  return [
    createElement("dl", { class: "figures" }, Object.entries(metrics).map(([name, value]) => createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)))),
    createElement(
      "p",
      { class: "muted" },
      "This section scores the solution's links against the test pairs. Unlabelled links are those that the truth cannot verify, and do not count toward precision. ",
      isBest && "The threshold was selected on the test pairs, so its F1 is optimistic. ",
      rejected > 0 && `The false positives include ${formatCount(rejected, "rejected pair")}, which the download omits. `,
      createElement("a", { href: downloadUrl }, `Download ${formatCount(linked, "linked pair")}`),
    ),
  ];
}

async function drawDecisions() {
  const requestId = ++latestRequestId;
  const params = Object.fromEntries(new FormData(form));
  const content = await getJson(section.dataset.url, params).then(
    (response) => {
      const rule = form.elements.rule.selectedOptions[0].text;
      const footnoteText = `${section.dataset.about}: split ${response.split}, truth version ${response.truth_version}, ${response.test_pairs} test pairs; ${rule}.`;
      const charts = [response.curve.length > 0 && renderThresholdChart(response, footnoteText), response.calibration && renderCalibrationChart(response.calibration, footnoteText)];
      return [renderSummary(response, params), createElement("div", { class: "columns" }, charts)];
    },
    renderError,
  );
  if (requestId === latestRequestId) setChildren(container, content);
}

bindFormToUrl(form);
form.addEventListener("change", drawDecisions);
form.addEventListener("submit", (event) => event.preventDefault());
drawDecisions();
