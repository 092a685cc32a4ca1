/** Sorts a [data-sortable] table and tracks its row checkboxes. The URL holds both, as `sort` and `selected`. */
import { readUrlParams, setUrlParams } from "./view-state.js";

const getCheckboxes = () => [...document.querySelectorAll("[data-sortable] [type=checkbox]")];

function sortTable(header, isDescending) {
  const table = header.closest("table");
  for (const headerCell of table.tHead.querySelectorAll("th")) headerCell.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");

  const getCell = (row) => row.cells[header.cellIndex];
  const compareRows = header.matches(".number")
    ? (left, right) => getCell(left)?.dataset.value - getCell(right)?.dataset.value
    : (left, right) => getCell(left).dataset.value.localeCompare(getCell(right).dataset.value, "en", { numeric: true });
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((left, right) => (isDescending ? -1 : 1) * compareRows(left, right)));
}

function applyUrlState() {
  const { sort = "", selected = "" } = readUrlParams();
  const header = [...document.querySelectorAll("[data-sortable] th")].find(({ textContent }) => textContent === sort.replace(/^-/, ""));
  if (header) sortTable(header, sort.startsWith("-"));
  for (const checkbox of getCheckboxes()) checkbox.checked = selected.includes(checkbox.value);
}

export function registerTableHandlers() {
  applyUrlState();
  document.addEventListener("refreshed", applyUrlState);
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-sortable] th button")) return;
    const header = target.parentElement;
    const previousOrder = header.getAttribute("aria-sort");
    // At first, numbers are sorted in descending order and text in ascending order.
    const isDescending = previousOrder ? previousOrder === "ascending" : header.matches(".number");
    setUrlParams({ sort: `${isDescending ? "-" : ""}${header.textContent}` });
    applyUrlState();
  });
  document.addEventListener("change", ({ target }) => {
    if (!getCheckboxes().includes(target)) return;
    setUrlParams({ selected: getCheckboxes().filter(({ checked }) => checked).map(({ value }) => value).join(",") });
  });
}
