/** Displays the review queue one pair at a time, with its competing candidates and keyboard shortcuts for decisions. */
import { buildQuery, getJson, sendRequest } from "../linky/api.js";
import { createElement, getLabel, isShortcut, renderError, setChildren } from "../linky/dom.js";
import { setUrlParams } from "../linky/view-state.js";
import { renderProfile } from "./profile.js";
import { renderEvidence } from "./review-evidence.js";

const ORIGIN_DESCRIPTIONS = {
  bio: "One profile mentions the other.",
  curator: "A curator proposed this pair.",
  inspector: "This pair was proposed in the inspector.",
  solution: "A solution proposed this pair.",
  "review-queue": "A solution is uncertain about this pair.",
};
const reviewPanel = document.getElementById("review");
const container = document.getElementById("proposal");
const evidenceContainer = document.getElementById("review-evidence");
const reasonInput = document.getElementById("reason");
const statusLine = document.getElementById("news");
const urls = reviewPanel.dataset;
const query = new URLSearchParams(location.search);
const undoStack = [];
let item = { position: Math.max(1, Number.parseInt(query.get("position")) || 1) };
let target = null;

const isProposedTarget = () => target.id === item.pair.target;

function renderEmptyQueue() {
  const createLink = (href, text) => createElement("a", { href }, text);
  const nextStep = query.has("solution")
    ? [createLink(`${urls.solutions}${encodeURIComponent(query.get("solution"))}/`, "Return to the solution"), query.has("audit") ? " to see the measured precision." : " to retrain it."]
    : [createLink(urls.dashboard, "Look through the bios"), ", or propose pairs from a solution's page or the inspector."];
  return createElement("p", { class: "empty" }, createElement("strong", {}, "No pair is waiting for review"), nextStep);
}

function renderCandidates() {
  const renderButton = (candidate, index) =>
    createElement(
      "button",
      { "aria-pressed": String(candidate.target.id === target.id), onclick: () => handleKey(String(index + 1)) },
      createElement("kbd", {}, index + 1), " ", createElement("bdi", {}, getLabel(candidate.target)), " ",
      createElement("span", { class: "muted", title: item.unit }, Number(candidate.score.toPrecision(3))),
    );
  return createElement("div", { class: "actions", id: "candidates", role: "group", "aria-label": "Candidates" }, createElement("span", { class: "muted" }, `Candidates, by ${item.unit}`), item.candidates.map(renderButton));
}

function drawItem() {
  const { pair } = item;
  const url = `${urls.inspector}?${buildQuery({ source: pair.source, candidate: target.id, solution: item.solution ?? "none" })}`;
  const renderSide = (identity) => createElement("div", { class: `box ${identity.side}` }, createElement("p", { class: "side" }, urls[`${identity.side}Name`]), renderProfile(identity));
  const description = item.is_audit ? "Part of a precision audit, so its score is hidden." : `${ORIGIN_DESCRIPTIONS[pair.origin] ?? `Origin: ${pair.origin}.`} ${pair.reason}`;
  setChildren(
    container,
    createElement("p", {}, createElement("strong", { id: "position" }, `${item.position} of ${item.count}`), ` · ${description} `,
      createElement("a", { href: url, target: "_blank" }, "See its words and neighbours")),
    pair.in_conflict && createElement("p", { class: "error" }, "⚠ One of these two is in another pair as well."),
    item.candidates.length > 0 && renderCandidates(),
    createElement("div", { class: "columns" }, renderSide(pair.source_profile), renderSide(target)),
  );
  setChildren(evidenceContainer, renderEvidence(urls.evidence, pair.source, target.id));
}

async function loadItem(position = item.position) {
  item = await getJson(urls.queue, { position: Math.max(position, 1), status: query.get("status"), audit: query.get("audit") });
  setUrlParams({ position: item.position > 1 ? item.position : null });
  reasonInput.value = "";
  target = item.pair?.target_profile;
  if (item.pair) return drawItem();
  setChildren(container, renderEmptyQueue());
  setChildren(evidenceContainer);
}

function selectCandidate(index) {
  if (!item.candidates?.[index]) return;
  target = item.candidates[index].target;
  drawItem();
}

/** Sets the `status` of the displayed pair. Confirming a competitor also rejects the proposed pair. */
async function submitDecision(status) {
  const { pair } = item;
  if (!pair) return;
  if (status === "unsure") target = pair.target_profile;
  const reason = reasonInput.value || (isProposedTarget() ? pair.reason : "");
  const pairs = [{ source: pair.source, target: target.id, status, reason }];
  if (status === "confirmed" && !isProposedTarget()) pairs.push({ source: pair.source, target: pair.target, status: "rejected" });
  const { truth_version: version, changed } = await sendRequest("POST", urls.truth, { pairs, base_version: item.truth_version });
  if (changed) undoStack.push({ version, position: item.position });
  statusLine.textContent = `Version ${version}: ${status} ${getLabel(pair.source_profile)} and ${getLabel(target)}.`;
  await loadItem(item.position + Number(status === pair.status));
}

async function undoLastDecision() {
  const lastDecision = undoStack.pop();
  if (!lastDecision) return;
  await sendRequest("POST", `${urls.truth}versions/${lastDecision.version}/revert/`, { base_version: lastDecision.version });
  statusLine.textContent = `Reverted version ${lastDecision.version}.`;
  await loadItem(lastDecision.position);
}

const KEY_ACTIONS = {
  c: () => submitDecision("confirmed"),
  r: () => submitDecision("rejected"),
  s: () => submitDecision("unsure"),
  j: () => loadItem(item.position + 1),
  k: () => loadItem(item.position - 1),
  u: undoLastDecision,
  w: () => reasonInput.focus(),
  ...Object.fromEntries([1, 2, 3, 4, 5].map((number) => [number, () => selectCandidate(number - 1)])),
};

/** Runs `action` with the panel marked busy, so that a key press cannot decide a pair before it is displayed. */
async function runAction(action) {
  reviewPanel.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    setChildren(statusLine, renderError(error));
    if (error.code === "stale_edit") await loadItem();
    else container.querySelector("progress")?.remove();
  } finally {
    reviewPanel.setAttribute("aria-busy", "false");
  }
}

function handleKey(key) {
  if (reviewPanel.getAttribute("aria-busy") === "true") return;
  statusLine.querySelector(".error")?.remove();
  runAction(KEY_ACTIONS[key]);
}

document.addEventListener("keydown", (event) => {
  if (event.target === reasonInput && ["Escape", "Enter"].includes(event.key)) reasonInput.blur();
  if (!KEY_ACTIONS[event.key] || !isShortcut(event) || event.repeat) return;
  event.preventDefault();
  handleKey(event.key);
});
for (const button of reviewPanel.querySelectorAll("[data-key]")) button.addEventListener("click", () => handleKey(button.dataset.key));
runAction(loadItem);
