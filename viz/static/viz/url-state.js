/** Reads and writes the inspector's state, all of which is stored in the URL's query string. */
import { buildQuery } from "../linky/api.js";
import { createElement, readEmbeddedJson, setChildren } from "../linky/dom.js";
import { readUrlParams } from "../linky/view-state.js";

export const setup = readEmbeddedJson("setup");
export const NONE = "none";
const PUBLICATION_KEY = `publish:${setup.api}`;

export const findSolution = (id) => setup.solutions.find((solution) => solution.id === id);

/** Returns the solutions that can be evaluated on the same split as `view.solution`. */
export function getComparableSolutions(view) {
  const selected = findSolution(view.solution);
  const split = view.split ?? (selected?.trained_on === NONE ? null : selected?.trained_on);
  return selected ? setup.solutions.filter((candidate) => candidate !== selected && (!split || [NONE, split].includes(candidate.trained_on))) : [];
}

/** Returns the URL's state, with defaults. A solution that trained on another split than the URL's is replaced. */
export function getCurrentView() {
  const view = readUrlParams();
  const fitsSplit = (solution) => !view.split || [NONE, view.split].includes(solution.trained_on);
  const selectDefaultSolution = (solutions) => (solutions.find(({ id }) => view.solutions?.includes(id)) ?? solutions[0])?.id ?? NONE;
  const selectSolution = (id, solutions) => (id === NONE || solutions.includes(findSolution(id)) ? id : selectDefaultSolution(solutions));
  view.solution = selectSolution(view.solution, setup.solutions.filter(fitsSplit));
  view.versus = selectSolution(view.versus, getComparableSolutions(view));
  view.split ??= [view.solution, view.versus].map((id) => findSolution(id)?.trained_on).find((split) => split && split !== NONE);
  if (sessionStorage.getItem(PUBLICATION_KEY)) view.publish = "true";
  return view;
}

/** Stores the publication mode for this browser tab, so that it stays on after a link that lacks `publish`. */
export const storePublicationMode = (isEnabled) => sessionStorage.setItem(PUBLICATION_KEY, isEnabled ? "true" : "");

/** Populates the solution and versus selects for `view`. */
export function drawSolutionSelects(view) {
  const solutionSelect = document.getElementById("solution");
  const versusSelect = document.getElementById("versus");
  const createOptionRenderer = (selected) => ({ id, name }) => createElement("option", { value: id, selected: id === selected }, name);
  setChildren(solutionSelect, [...setup.solutions, { id: NONE, name: "None (ground truth only)" }].map(createOptionRenderer(view.solution)));
  setChildren(versusSelect, [...getComparableSolutions(view), { id: NONE, name: "No other solution" }].map(createOptionRenderer(view.versus)));
  versusSelect.parentElement.hidden = versusSelect.length === 1;
}

export const buildViewUrl = (changes) => `${location.pathname}?${buildQuery({ ...getCurrentView(), ...changes })}`;

export const buildInspectorUrl = (changes) => `${setup.inspector}?${buildQuery({ ...getCurrentView(), ...changes })}`;

/** Returns the URL of `source` with its top candidate, unless `changes` selects another. */
export const buildSourceUrl = (source, changes = {}) => buildViewUrl({ source, candidate: null, target: null, top: null, ...changes });

export const toNullableId = (id) => (id === NONE ? null : id);
