/** Creates an element. Strings in `children` become text nodes, so that user input is never parsed as markup. */
export function createElement(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, ...children);
}

export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const renderCard = (id, title, ...content) => createElement("section", { id, class: "card" }, createElement("h2", {}, title), content);

export const renderMutedText = (...content) => createElement("p", { class: "muted" }, content);

/** Returns an alert with the message of `error` and, if the error has a `recovery`, a link to it. */
export function renderError({ message, recovery }) {
  return createElement("p", { class: "error", role: "alert" }, message, recovery && [" ", createElement("a", recovery.attributes, recovery.label)]);
}

/** Returns a card with `title`, `chart`, `description` and a button that saves the chart as `name`.svg. */
export function renderChartCard(name, title, chart, description) {
  const saveButton = createElement("button", { class: "quiet", "data-save-svg": true }, "Save SVG");
  const header = createElement("header", { class: "actions spread" }, createElement("h2", {}, title), saveButton);
  return createElement("div", { class: "chart-card", "data-chart": name }, header, chart, createElement("p", { class: "muted" }, description));
}

export const getLabel = (identity) => identity.username || identity.name || identity.id;

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Splits `text` into lines of at most `maxLength` characters, at spaces where possible. */
export function wrapText(text, maxLength) {
  const limit = Math.floor(maxLength);
  return text.match(new RegExp(`\\S.{0,${limit - 1}}(?=\\s|$)|\\S{1,${limit}}`, "gu")) ?? [];
}

export const readEmbeddedJson = (id) => JSON.parse(document.getElementById(id).textContent);

/** Returns whether the key `event` is a shortcut: it has no modifier, and its target is not a text input. */
export function isShortcut(event) {
  const isTyping = event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select");
  return !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey;
}

/** Runs `redraw`, and moves the keyboard focus to the element that replaced the focused one. */
export function preserveFocus(redraw) {
  const focused = document.activeElement;
  const region = focused.matches(":focus-visible") && focused.closest("[data-live], [data-redrawn]");
  redraw();
  const currentRegion = region && !focused.isConnected && document.getElementById(region.id);
  if (!currentRegion) return;
  const getFocusKey = (node) => node.dataset.list ?? node.dataset.id ?? node.ariaLabel ?? node.getAttribute("name") ?? node.textContent;
  const replacement = [...currentRegion.querySelectorAll(focused.localName)].find((node) => getFocusKey(node) === getFocusKey(focused));
  if (!replacement) currentRegion.tabIndex = -1;
  (replacement ?? currentRegion).focus({ preventScroll: true });
}
