/** Keeps a page's state in its URL, and carries the state that a dataset's pages share through tabs and GET forms. */
import { buildQuery } from "./api.js";

const SHARED_PARAMS = [
  "split", "solution", "versus", "solutions", "selected", "sort", "publish", "metric",
  "truth_version", "direction", "candidates", "ties", "k", "auc", "with_suggested",
];

/** Returns the URL's query as an object. The values of a repeated parameter are joined with commas. */
export function readUrlParams() {
  const params = new URLSearchParams(location.search);
  return Object.fromEntries([...params.keys()].map((name) => [name, params.getAll(name).join(",")]).filter(([, value]) => value));
}

const getSharedEntries = () => Object.entries(readUrlParams()).filter(([name]) => SHARED_PARAMS.includes(name));

/** Adds the shared state to each link in [data-keeps-state]. A link's query takes priority. */
function updateLinks() {
  for (const link of document.querySelectorAll("[data-keeps-state]:not(form) a, a[data-keeps-state]")) {
    link.dataset.ownQuery ??= link.search;
    link.search = buildQuery(Object.fromEntries([...getSharedEntries(), ...new URLSearchParams(link.dataset.ownQuery)]));
  }
}

export function replaceUrl(url) {
  history.replaceState(null, "", url);
  updateLinks();
}

/** Merges `changes` into the URL's query, without a history entry. A null value removes its parameter. */
export const setUrlParams = (changes) => replaceUrl(`${location.pathname}?${buildQuery({ ...readUrlParams(), ...changes })}${location.hash}`);

// The split that the server chose is written to the URL, since a job's end could change that choice.
const pinnedSplit = document.querySelector("[data-split]")?.dataset.split;
if (pinnedSplit) setUrlParams({ split: pinnedSplit });
updateLinks();
document.addEventListener("refreshed", updateLinks);
document.addEventListener("formdata", ({ target: form, formData }) => {
  if (!form.matches("[data-keeps-state]")) return;
  for (const [name, value] of Object.entries(readUrlParams())) if (!form.elements[name]) formData.set(name, value);
});
