import { readUrlParams, setUrlParams } from "../linky/view-state.js";

/** Fills `form` from the query string, and stores its values there whenever they change. */
export function bindFormToUrl(form) {
  for (const [name, value] of Object.entries(readUrlParams())) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  for (const select of form.querySelectorAll("select")) select.selectedIndex = Math.max(select.selectedIndex, 0);
  form.addEventListener("change", () => setUrlParams(Object.fromEntries(new FormData(form))));
}
