/** Loads and draws the sidebar: test sources grouped by outcome, or the sources that rank one target. */
import { getJson } from "../linky/api.js";
import { createElement, formatCount, getLabel, renderError, setChildren } from "../linky/dom.js";
import { showNotice } from "../linky/notices.js";
import { buildSourceUrl, buildViewUrl, findSolution, setup, toNullableId } from "./url-state.js";
import { getWhenEvidenceReady } from "./evidence-api.js";
import { anonymizeResponse } from "./anonymization.js";
import { STATUSES, createScoreFormatter, formatRank, renderOutcomeBadge } from "./candidates.js";

const PAGE_SIZE = 50;

function getListTitle(name, view) {
  const [solution, versus] = [view.solution, view.versus].map(findSolution);
  const titles = {
    "only-this": `Only ${solution.name} is correct`,
    "only-other": `Only ${versus?.name} is correct`,
    "both-right": "Both are correct",
    "both-wrong": "Neither is correct",
    tied: "Tied for rank 1",
    wrong: "Wrong or tied",
    right: "Correct",
    all: "All test sources",
  };
  return titles[name];
}

async function loadOutcomes(view, page) {
  const params = { solution: toNullableId(view.solution), versus: toNullableId(view.versus), split: view.split, list: view.list, slice: view.slice };
  const response = await getWhenEvidenceReady(`${setup.api}outcomes/`, { ...params, source: view.source, page: page ?? 1, page_size: PAGE_SIZE });
  if (!page && view.source && response.position === null && response.list !== "all") {
    const completeList = await loadOutcomes({ ...view, list: "all" });
    if (completeList.position !== null) return completeList;
  }
  const sourcePage = Math.floor(response.position / PAGE_SIZE) + 1;
  if (!page && sourcePage > 1) return loadOutcomes(view, sourcePage);
  const rows = response.results.map((row) => ({
    identity: row.source,
    changes: { list: response.list },
    badges: [
      renderOutcomeBadge(row.outcome, row.rank, findSolution(view.solution)),
      renderOutcomeBadge(row.versus_outcome, row.versus_rank, findSolution(view.versus)),
    ],
  }));
  return { ...response, page: page ?? 1, rows };
}

async function loadRankers(view, page = 1) {
  const params = { solution: toNullableId(view.solution), versus: toNullableId(view.versus), split: view.split, target: view.target };
  const response = await getJson(`${setup.api}rankers/`, { ...params, page, page_size: PAGE_SIZE });
  const formatScore = createScoreFormatter(response.results);
  const rows = response.results.map((row) => ({
    identity: row.identity,
    changes: { target: view.target, candidate: view.target },
    badges: [
      row.status && createElement("span", { class: `badge ${STATUSES[row.status][0]}`, title: STATUSES[row.status][1] }, STATUSES[row.status][1][0]),
      createElement("span", { class: "muted" }, row.rank ? `${formatRank(row)} · ${formatScore(row.score)}` : "not listed"),
    ],
  }));
  return { ...response, page, rows };
}

const buildCacheKey = (view, name) => JSON.stringify([view.solution, view.versus, view.split, view.slice, view.target, view.publish, name]);

/** Returns whether the previously loaded `list` is the one that `view` would load. */
export const isListCurrent = (list, view) => list.cacheKey === buildCacheKey(view, view.list) && list.rows.some((row) => row.identity.id === view.source);

/** Loads `page` of the list for `view`. By default, loads the list and the page that contain `view.source`. */
export async function loadList(view, page) {
  const list = await (view.target ? loadRankers : loadOutcomes)(view, page);
  list.cacheKey = buildCacheKey(view, list.list ?? view.list);
  return view.publish ? anonymizeResponse(list) : list;
}

export const buildRowUrl = (row) => buildSourceUrl(row.identity.id, row.changes);

function renderListHeader(list, view) {
  if (list.target) {
    const verb = findSolution(view.solution) ? "that rank" : "paired with";
    return createElement(
      "div",
      { class: "rankers" },
      createElement("h2", {}, `Sources ${verb} `, createElement("bdi", {}, getLabel(list.target))),
      createElement("a", { href: buildViewUrl({ target: null }) }, "Back to the test sources"),
    );
  }
  if (!findSolution(view.solution)) return createElement("h2", {}, "Sources with a true match");
  const renderListLink = ([name, count]) =>
    createElement(
      "a",
      { href: buildSourceUrl(null, { list: name }), "aria-current": name === list.list && "true", "data-list": name },
      createElement("strong", {}, count.toLocaleString("en")),
      getListTitle(name, view),
    );
  return createElement("nav", { class: "lists", "aria-label": "Lists" }, Object.entries(list.counts).map(renderListLink));
}

function renderColumnHeadings(list, view) {
  const names = [view.solution, view.versus].map(findSolution).filter(Boolean).map(({ name }) => name);
  if (!names.length) return null;
  const heading = list.target ? "Rank and score of this target" : `Rank of the true match in ${names.join(" | ")}`;
  return createElement("p", { class: "list-headings muted" }, createElement("span", {}, "Source"), createElement("span", {}, heading));
}

/** Draws `list`. If it lacks `source`, the identity on screen, that is shown above the list. */
export function drawList(container, list, view, goToPage, source) {
  const isUnlisted = source?.id === view.source && source && !list.rows.some((row) => row.identity.id === source.id);
  const renderItem = (row) =>
    createElement(
      "li",
      {},
      createElement(
        "a",
        { href: buildRowUrl(row), "aria-current": row.identity.id === view.source && "true", "data-id": row.identity.id },
        createElement("bdi", {}, getLabel(row.identity)),
        row.badges,
      ),
    );
  const renderPageButton = (text, step, isEnabled) =>
    createElement("button", { class: "quiet", disabled: !isEnabled, onclick: () => goToPage(list.page + step).catch((error) => showNotice(renderError(error))) }, text);
  const offset = (list.page - 1) * PAGE_SIZE;
  const scrollTop = container.querySelector("ol")?.scrollTop;
  setChildren(
    container,
    list.slice && createElement("p", { id: "slice", class: "notice" }, view.publish ? "One slice only." : `Only pairs ${list.slice}.`, " ", createElement("a", { href: buildViewUrl({ slice: null }) }, "Show all")),
    renderListHeader(list, view),
    isUnlisted && createElement("p", { class: "unlisted", "aria-current": "true" }, createElement("bdi", { class: "strong" }, getLabel(source)), " is on screen, but not in the rows below."),
    list.count > 0 && renderColumnHeadings(list, view),
    list.count ? createElement("ol", {}, list.rows.map(renderItem)) : createElement("p", { class: "empty" }, "No source is in this list."),
    list.count > 0 && !list.target && findSolution(view.solution) && createElement("p", { class: "list-legend muted" }, "✓ correct · ≈ tied · ✗ wrong · – not listed"),
    list.count > PAGE_SIZE &&
      createElement(
        "div",
        { class: "pager muted" },
        renderPageButton("‹ Previous", -1, list.previous),
        `${offset + 1}–${offset + list.rows.length} of ${formatCount(list.count, "source")}`,
        renderPageButton("Next ›", 1, list.next),
      ),
  );
  container.querySelector("ol")?.scrollTo(0, scrollTop ?? 0);
  const current = container.querySelector("ol [aria-current]");
  const scrollContainer = current?.closest("ol");
  // scrollIntoView would also scroll the page.
  if (current) scrollContainer.scrollTop = Math.min(current.offsetTop, Math.max(scrollContainer.scrollTop, current.offsetTop + current.offsetHeight - scrollContainer.clientHeight));
}
