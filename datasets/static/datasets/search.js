/** Implements search-as-you-type. Each result links to the inspector. */
import { buildQuery, getJson } from "../linky/api.js";
import { createElement, getLabel, isShortcut, setChildren } from "../linky/dom.js";
import { readUrlParams } from "../linky/view-state.js";

const RESULTS_PER_SIDE = 7;
const searchBox = document.querySelector("[data-search]");
const input = searchBox.querySelector("input");
const resultList = searchBox.querySelector("[role=listbox]");
let pendingSearch = Promise.resolve();

function showResults(...content) {
  setChildren(resultList, content);
  resultList.hidden = !resultList.childElementCount;
  input.setAttribute("aria-expanded", !resultList.hidden);
  selectOption(0);
}

function selectOption(index) {
  const options = [...resultList.querySelectorAll("a")];
  const selected = options.at(index % options.length);
  for (const option of options) option.setAttribute("aria-selected", option === selected);
  input.setAttribute("aria-activedescendant", selected?.id ?? "");
  selected?.scrollIntoView({ block: "nearest" });
}

function renderOption(identity, index) {
  const view = { ...readUrlParams(), source: null, target: null, candidate: null, [identity.side]: identity.id };
  const details = [identity.username && identity.name, getLabel(identity) !== identity.id && `id ${identity.id}`];
  return createElement(
    "a",
    { id: `result-${index}`, role: "option", tabindex: -1, href: `${searchBox.dataset.inspector}?${buildQuery(view)}` },
    createElement("span", { class: `side ${identity.side}` }, identity.side),
    createElement("bdi", { class: "strong" }, getLabel(identity)),
    createElement("bdi", { class: "muted" }, details.filter(Boolean).join(" · ")),
  );
}

/** Returns the top matches of each side in rank order, so that a large network cannot fill the whole list. */
async function fetchMatches(query) {
  const { results: matches, count } = await getJson(searchBox.dataset.search, { q: query, page_size: 50 });
  const visibleMatches = new Set();
  for (const side of ["source", "target"]) {
    let sideMatches = matches.filter((identity) => identity.side === side);
    if (!sideMatches.length && count > matches.length) {
      sideMatches = (await getJson(searchBox.dataset.search, { q: query, side, page_size: RESULTS_PER_SIDE })).results;
      matches.push(...sideMatches);
    }
    sideMatches.slice(0, RESULTS_PER_SIDE).forEach((identity) => visibleMatches.add(identity));
  }
  return matches.filter((identity) => visibleMatches.has(identity));
}

async function runSearch() {
  const query = input.value.trim();
  if (!query) return showResults();
  const renderStatus = (text) => createElement("p", { class: "empty", role: "status" }, text);
  if (resultList.hidden) showResults(renderStatus("Searching…"));
  const content = await fetchMatches(query).then(
    (matches) => (matches.length ? matches.map(renderOption) : renderStatus("No identity matches.")),
    (error) => renderStatus(error.message),
  );
  if (query === input.value.trim() && document.activeElement === input) showResults(content);
}

for (const type of ["input", "focus"]) input.addEventListener(type, () => (pendingSearch = runSearch()));
input.addEventListener("blur", () => showResults());
input.addEventListener("keydown", async (event) => {
  const getSelectedOption = () => resultList.querySelector("[aria-selected=true]");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    selectOption([...resultList.children].indexOf(getSelectedOption()) + step);
  } else if (event.key === "Enter") {
    await pendingSearch;
    getSelectedOption()?.click();
  } else if (event.key === "Escape") input.blur();
});
// Keep the focus on the input. Otherwise the list closes on blur, before the click event fires.
resultList.addEventListener("mousedown", (event) => event.preventDefault());
resultList.addEventListener("click", () => setTimeout(() => {
  input.value = "";
  input.blur();
}));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || !isShortcut(event)) return;
  event.preventDefault();
  input.focus();
  input.select();
});
