/**
 * Loads and draws the view that the URL specifies, and translates clicks and key presses into new URLs.
 * #pair has data-drawn, with the source's id, only while the URL's pair is completely painted.
 */
import { createElement, isShortcut, preserveFocus, renderError, setChildren } from "../linky/dom.js";
import { showNotice } from "../linky/notices.js";
import { replaceUrl } from "../linky/view-state.js";
import { NONE, buildViewUrl, drawSolutionSelects, findSolution, getComparableSolutions, getCurrentView, setup, storePublicationMode, toNullableId } from "./url-state.js";
import { hideTooltip, isSingleColumn } from "./tooltip.js";
import { buildRowUrl, drawList, isListCurrent, loadList } from "./list.js";
import { getWhenEvidenceReady } from "./evidence-api.js";
import { drawPair } from "./pair.js";
import { anonymizeResponse } from "./anonymization.js";
import { renderProfile } from "../datasets/profile.js";

const pairContainer = document.getElementById("pair");
const listContainer = document.getElementById("side-list");
const solutionSelect = document.getElementById("solution");
const versusSelect = document.getElementById("versus");
const publishSwitch = document.getElementById("publish");
let latestRequestId = 0;
let list = { rows: [] };
let truthVersion;
let displayedSource;
let pendingDraw = Promise.resolve();
let pendingAction = Promise.resolve();

function navigateTo(url) {
  if (new URL(url, location).href !== location.href) history.pushState(null, "", url);
  return requestDraw();
}

const redrawList = () => preserveFocus(() => drawList(listContainer, list, getCurrentView(), goToPage, displayedSource));

/** Draws the URL's view once the current draw has ended. Views that are left before then are never requested. */
function requestDraw() {
  const requestId = ++latestRequestId;
  pairContainer.setAttribute("aria-busy", "true");
  delete pairContainer.dataset.drawn;
  if (isListCurrent(list, getCurrentView())) redrawList();
  pendingDraw = pendingDraw.then(() => requestId === latestRequestId && drawView(requestId)).catch(reportError);
  return pendingDraw;
}

async function loadPair({ source, candidate, split, links, top, solution, versus, publish }, requestId) {
  const params = { source, candidate, split, links, top, solution: toNullableId(solution), versus: toNullableId(versus), printable: publish };
  const pair = await getWhenEvidenceReady(`${setup.api}pair/`, params, () => requestId === latestRequestId);
  return publish ? anonymizeResponse(pair) : pair;
}

function renderEmptyState(view) {
  const [headline, hint] = list.target
    ? ["No source lists this target", "Choose another solution, or search for a source."]
    : ["There is no pair in this list", `${findSolution(view.solution) ? "Choose another list, or search" : "Search"} for an identity above, to see it beside its candidates.`];
  return createElement("div", { class: "card" }, list.target && renderProfile(list.target), createElement("p", { class: "empty" }, createElement("strong", {}, headline), hint));
}

async function markWhenPainted(requestId, source, evidence) {
  await Promise.allSettled([evidence, ...[...pairContainer.querySelectorAll("img")].map((image) => image.decode())]);
  // A timer that is set within a frame runs once that frame is painted.
  requestAnimationFrame(() => setTimeout(() => requestId === latestRequestId && (pairContainer.dataset.drawn = source)));
}

async function drawView(requestId) {
  let view = getCurrentView();
  drawSolutionSelects(view);
  publishSwitch.checked = Boolean(view.publish);
  storePublicationMode(view.publish);
  try {
    let [loadedList, pair] = await Promise.all([isListCurrent(list, view) ? list : loadList(view), view.source && loadPair(view, requestId)]);
    if (loadedList === list && pair?.truth_version !== truthVersion) loadedList = await loadList(view);
    if (requestId !== latestRequestId) return;
    const initialRow = !view.source && loadedList.rows[0];
    replaceUrl(initialRow ? buildRowUrl(initialRow) : buildViewUrl({ list: loadedList.list ?? view.list }));
    view = getCurrentView();
    if (initialRow) pair = await loadPair(view, requestId);
    if (requestId !== latestRequestId) return;
    list = loadedList;
    hideTooltip();
    truthVersion = pair?.truth_version;
    displayedSource = pair?.source.identity;
    preserveFocus(() => {
      if (pair) markWhenPainted(requestId, view.source, drawPair(pairContainer, pair, view, navigateTo, requestDraw));
      else setChildren(pairContainer, renderEmptyState(view));
    });
    redrawList();
  } catch (error) {
    if (requestId !== latestRequestId) return;
    error.recovery ??= { label: "Open the first pair", attributes: { href: location.pathname } };
    setChildren(pairContainer, renderError(error));
    if (error.status === undefined) throw error;
  } finally {
    if (requestId === latestRequestId) pairContainer.setAttribute("aria-busy", "false");
  }
}

async function goToPage(page) {
  list = await loadList(getCurrentView(), page);
  redrawList();
}

async function stepThroughList(step) {
  if (!isListCurrent(list, getCurrentView())) await pendingDraw;
  const index = list.rows.findIndex((row) => row.identity.id === getCurrentView().source);
  let row = index < 0 ? list.rows[0] : list.rows[index + step];
  if (!row && (step > 0 ? list.next : list.previous)) {
    await goToPage(list.page + step);
    row = list.rows.at(step > 0 ? 0 : -1);
  }
  if (row) navigateTo(buildRowUrl(row));
}

async function stepThroughCandidates(step) {
  await pendingDraw;
  document.querySelector("#candidates [aria-current]")?.[step > 0 ? "nextElementSibling" : "previousElementSibling"]?.click();
}

/** Selects `solution` for the current source. Selecting the versus solution swaps the two. */
function selectSolution(solution) {
  const view = getCurrentView();
  const split = [NONE, undefined, view.split].includes(findSolution(solution)?.trained_on) ? view.split : null;
  const isSwap = solution === view.versus && solution !== NONE;
  const requestedVersus = isSwap ? view.solution : view.versus;
  const versus = getComparableSolutions({ solution, split }).some(({ id }) => id === requestedVersus) ? requestedVersus : NONE;
  const swappedList = { "only-this": "only-other", "only-other": "only-this" }[view.list];
  const retainedList = versus === NONE || view.versus === NONE ? null : (isSwap && swappedList) || view.list;
  navigateTo(buildViewUrl({ solution, versus, split, list: retainedList, slice: split === view.split ? view.slice : null, candidate: view.target, top: null }));
}

const KEY_ACTIONS = {
  j: () => stepThroughList(1),
  k: () => stepThroughList(-1),
  ArrowRight: () => stepThroughCandidates(1),
  ArrowLeft: () => stepThroughCandidates(-1),
  t: () => pendingDraw.then(() => document.getElementById("show-true")?.click()),
  s: () => getCurrentView().versus !== NONE && selectSolution(getCurrentView().versus),
};

/** Runs the action of `key` after those of earlier keys, so that no fast key press is lost. */
function queueKeyAction(key) {
  pendingAction = pendingAction.then(KEY_ACTIONS[key]).catch((error) => showNotice(renderError(error)));
}

document.addEventListener("keydown", (event) => {
  if (!KEY_ACTIONS[event.key] || !isShortcut(event)) return;
  event.preventDefault();
  queueKeyAction(event.key);
});
document.addEventListener("click", (event) => {
  if (event.target.dataset.key) queueKeyAction(event.target.dataset.key);
  const link = event.target.closest("a[href]");
  if (link?.pathname !== location.pathname || link.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.closest("ol") && isSingleColumn()) scrollTo(0, 0);
  navigateTo(link.href);
});
solutionSelect.addEventListener("change", () => selectSolution(solutionSelect.value));
versusSelect.addEventListener("change", () => navigateTo(buildViewUrl({ versus: versusSelect.value, list: null })));
// A focused select would consume the shortcut keys, so blur it after pointer input. Keyboard users retain the focus.
for (const select of [solutionSelect, versusSelect]) {
  select.addEventListener("pointerdown", () => select.addEventListener("change", () => select.blur(), { once: true }));
}
publishSwitch.addEventListener("change", () => {
  storePublicationMode(publishSwitch.checked);
  // Clear all names while the anonymized view loads.
  setChildren(pairContainer, createElement("progress", { "aria-label": "Loading" }));
  setChildren(listContainer);
  navigateTo(buildViewUrl({ publish: publishSwitch.checked ? "true" : null }));
});
addEventListener("popstate", requestDraw);
requestDraw();
